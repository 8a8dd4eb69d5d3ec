// A detector's boxes, drawn over the picture.

import type { BoxesTask, Manifest, Result } from "wgconv";
import { type ClassScore, labelOf, listScores } from "./classes";
import { detections, LEAST_SCORE } from "./detections";
import { noteResult, paint, resultCanvas } from "./dom";
import { asJson, type Saved } from "./saving";

const LISTED = 8;
const GOLDEN_ANGLE = 137.5;

const boxColour = (index: number) => `oklch(0.8 0.17 ${150 + index * GOLDEN_ANGLE})`;

/** What is saved has the left, top, right and bottom of each box in the picture's pixels. */
export function showBoxes(
  manifest: Manifest,
  task: BoxesTask,
  outputs: Result[],
  image: ImageBitmap,
): Saved {
  const pixels = [image.width, image.height];
  const found = detections(task, outputs, seenSides(manifest, image)).map(({ box, ...rest }) => ({
    ...rest,
    label: labelOf(manifest, rest.index),
    box: box.map((share, i) => Math.round(Math.min(Math.max(share, 0), 1) * pixels[i % 2])),
  }));
  const context = paint(resultCanvas, image);
  for (const one of found.toReversed()) drawBox(context, one);
  const count = found.length === 1 ? "1 box" : `${found.length} boxes`;
  noteResult(`${count} with a score of ${100 * LEAST_SCORE}% or more`);
  listScores(found.slice(0, LISTED), boxColour);
  return asJson("boxes", found);
}

/** The width and height of the exported shape nearest to the picture's, as the player chooses. */
function seenSides({ inputs: [{ picture, shapes }] }: Manifest, image: ImageBitmap): number[] {
  const [rows, columns] = picture?.axes ?? [];
  const misfit = ([width, height]: number[]) =>
    Math.hypot(Math.log(width / image.width), Math.log(height / image.height));
  return shapes.map((one) => [one[columns], one[rows]]).sort((a, b) => misfit(a) - misfit(b))[0];
}

function drawBox(context: CanvasRenderingContext2D, found: ClassScore & { box: number[] }): void {
  const { canvas } = context;
  const [left, top, right, bottom] = found.box;
  // A pixel of the screen, in those of the canvas.
  const unit = Math.max(canvas.width / canvas.clientWidth, canvas.height / canvas.clientHeight);
  context.lineWidth = 2 * unit;
  context.strokeStyle = context.fillStyle = boxColour(found.index);
  context.strokeRect(left, top, right - left, bottom - top);

  const text = ` ${found.label} ${Math.round(100 * found.score)}% `;
  context.font = `600 ${12 * unit}px system-ui, sans-serif`;
  const [width, height] = [context.measureText(text).width, 17 * unit];
  const [x, y] = [Math.min(left - unit, canvas.width - width), Math.max(top - height, 0)];
  context.fillRect(x, y, width, height);
  context.fillStyle = "black";
  context.fillText(text, x, y + 13 * unit);
}
