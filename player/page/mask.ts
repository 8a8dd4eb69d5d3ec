// A mask, drawn over the picture.

import type { Manifest, Result } from "wgconv";
import { listScores, topClasses } from "./classes";
import { contextOf, noteResult, paint, resultCanvas } from "./dom";
import { asPng, type Saved } from "./saving";

/** What is saved is the mask alone, at the picture's size. */
export function showMask(manifest: Manifest, output: Result, image: ImageBitmap): Saved {
  const { classes, height, width } = bestClasses(manifest, output);
  const pixels = new ImageData(width, height);
  const shares: number[] = Array(256).fill(0);
  const colours = shares.map((_, index) => maskColour(index));
  for (const [at, index] of classes.entries()) {
    pixels.data.set(colours[index], 4 * at);
    shares[index] += 1 / classes.length;
  }
  const [small, mask] = [pixels, image].map(({ width, height }) =>
    Object.assign(document.createElement("canvas"), { width, height }),
  );
  contextOf(small).putImageData(pixels, 0, 0);
  contextOf(mask).imageSmoothingEnabled = false;
  contextOf(mask).drawImage(small, 0, 0, mask.width, mask.height);
  const context = paint(resultCanvas, image);
  context.globalAlpha = 0.6;
  context.drawImage(mask, 0, 0);
  noteResult(`a mask of ${width}×${height}`);
  const present = topClasses(manifest, shares).filter(({ score }) => score > 0);
  listScores(present, (index) => `rgb(${colours[index].slice(0, 3)})`);
  return asPng("mask", mask);
}

/** The class of each pixel, from a score for each class, for one class, or the class itself. */
function bestClasses({ inputs }: Manifest, { data, shape, dtype }: Result) {
  const sizes = shape.filter((size) => size !== 1);
  const [rows, , channels] = inputs[0].picture?.axes ?? [];
  const isLast = channels > rows;
  const [count] = sizes.length > 2 ? sizes.splice(isLast ? 2 : 0, 1) : [1];
  const [height, width] = sizes;
  const [pixelStep, classStep] = isLast ? [count, 1] : [1, height * width];
  const threshold = data.every((value) => value >= 0 && value <= 1) ? 0.5 : 0;
  const classes = new Uint8Array(height * width).map((_, pixel) => {
    const score = (index: number) => data[pixel * pixelStep + index * classStep];
    if (count === 1) return Number(dtype === "float32" ? score(0) > threshold : score(0));
    let best = 0;
    for (let index = 1; index < count; index++) if (score(index) > score(best)) best = index;
    return best;
  });
  return { classes, height, width };
}

/** Pascal VOC's: the index's bits are dealt out to red, green and blue, from the top down. */
function maskColour(index: number): number[] {
  const level = (channel: number) =>
    [0, 1, 2].reduce((sum, turn) => sum + (((index >> (3 * turn + channel)) & 1) << (7 - turn)), 0);
  return [level(0), level(1), level(2), 255];
}
