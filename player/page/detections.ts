// From a detector's raw outputs to the objects that it found.
//
// No model file says how its boxes are written, but among hundreds of them the numbers do.

import type { BoxesTask, Result } from "wgconv";
import { areLogits, largest, sigmoid, softmax } from "./classes";

export const LEAST_SCORE = 0.3;
const MOST_OVERLAP = 0.5;
const MOST_DETECTIONS = 300;

/** Left, top, right and bottom, as shares of the picture's width and height. */
export type Corners = number[];

export interface Detection {
  index: number;
  score: number;
  box: Corners;
}

/** `sides` are the width and the height that the model saw. The best come first. */
export function detections(task: BoxesTask, outputs: Result[], sides: number[]): Detection[] {
  const rows = candidates(outputs[task.output], task.axis);
  const boxes = corners(rows, sides);
  const found = bestClasses(task, outputs, rows).map((best, i) => ({ ...best, box: boxes[i] }));
  const kept: Detection[] = [];
  for (const one of found.filter((x) => x.score >= LEAST_SCORE).sort((a, b) => b.score - a.score)) {
    const repeats = ({ index, box }: Detection) =>
      index === one.index && overlap(box, one.box) > MOST_OVERLAP;
    if (!kept.some(repeats) && kept.push(one) === MOST_DETECTIONS) break;
  }
  return kept;
}

/** A row of numbers for each position along an axis, which is 1 or 2. */
function candidates({ data, shape }: Result, axis: number): number[][] {
  const [count, length] = [shape[axis], shape[3 - axis]];
  const [down, across] = axis === 1 ? [length, 1] : [1, count];
  return Array.from({ length: count }, (_, row) =>
    Array.from({ length }, (_, column) => Number(data[row * down + column * across])),
  );
}

/** Each row begins with two corners, or with a centre and a size; in pixels, or in shares. */
function corners(rows: number[][], sides: number[]): Corners[] {
  // A model that does its own suppression fills its other rows with one number.
  const used = rows.filter((row) => new Set(row.slice(0, 4)).size > 1);
  const most = (test: (row: number[]) => boolean) => used.filter(test).length >= 0.9 * used.length;
  if (!most(([, , x, y]) => x >= 0 && y >= 0)) {
    throw new Error("The model gives offsets from anchors, which this page cannot make boxes of.");
  }
  const areCorners = most(([left, top, right, bottom]) => left <= right && top <= bottom);
  const areShares = most((row) => largest(row.slice(0, 4)) < 2);
  return rows.map(([x, y, u, v]) => {
    const box = areCorners ? [x, y, u, v] : [x - u / 2, y - v / 2, x + u / 2, y + v / 2];
    return areShares ? box : box.map((at, i) => at / sides[i % 2]);
  });
}

function bestClasses({ scores, classes }: BoxesTask, outputs: Result[], rows: number[][]) {
  if (scores === "best") return rows.map(([, , , , score, index]) => ({ index, score }));
  let table: number[][];
  if (typeof scores === "number") {
    const output = outputs[scores];
    table = ofObjects(probabilities(candidates(output, output.shape.indexOf(rows.length, 1))));
  } else if (scores === "objectness") {
    table = rows.map((row) => row.slice(5, 5 + classes).map((score) => score * row[4]));
  } else {
    table = rows.map((row) => row.slice(4, 4 + classes));
  }
  return table.map((row) => ({ index: row.indexOf(largest(row)), score: largest(row) }));
}

/** Most candidates are nothing. Logits for a sigmoid say so by all being negative. */
function probabilities(table: number[][]): number[][] {
  if (!table.some(areLogits)) return table;
  const compete = table.filter((row) => largest(row) > 0).length > table.length / 2;
  return table.map((row) => (compete ? softmax(row) : row.map(sigmoid)));
}

/** Without the first or the last class, if that stands for nothing, as most candidates do. */
function ofObjects(table: number[][]): number[][] {
  const background = [0, -1].find(
    (column) => table.filter((row) => (row.at(column) ?? 0) > 0.5).length > table.length / 2,
  );
  return background === undefined ? table : table.map((row) => row.with(background, 0));
}

/** Intersection over union. */
function overlap(a: Corners, b: Corners): number {
  const area = ([left, top, right, bottom]: Corners) =>
    Math.max(right - left, 0) * Math.max(bottom - top, 0);
  const shared = area(a.map((at, i) => (i < 2 ? Math.max : Math.min)(at, b[i])));
  return shared / (area(a) + area(b) - shared);
}
