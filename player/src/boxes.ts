// Boxes within row-major tensors, and the copying of one.

import type { Operand, Shape } from "wgconv";
import { clamp, product } from "./shapes";

/** A plan's part of a larger tensor. Its position 0 is at `origin`; `from` up to `to` count. */
export interface View {
  origin: Shape;
  from: Shape;
  to: Shape;
}

/** The first position of a box, in a tensor of some shape. */
export interface Corner {
  shape: Shape;
  start: Shape;
}

/** A box, with its corner in a whole value and in a step's tile of that. */
export interface Box {
  size: Shape;
  inValue: Corner;
  inTile: Corner;
}

/** What the tile that begins at `start` shares with a view of a tensor of `shape`. */
export function overlap({ tile }: Operand, start: Shape, shape: Shape, view?: View): Box {
  const first = start.map((at, axis) => Math.max(at, view?.from[axis] ?? 0));
  const ends = start.map((at, axis) => Math.min(at + tile[axis], view?.to[axis] ?? Infinity));
  return {
    size: ends.map((end, axis) => Math.max(end - first[axis], 0)),
    inValue: { shape, start: first.map((at, axis) => at + (view?.origin[axis] ?? 0)) },
    inTile: { shape: tile, start: first.map((at, axis) => at - start[axis]) },
  };
}

export type Copy = (from: number, to: number, count: number) => void;

/** Call `copy` for each run of bytes in a box. Past its end, the source repeats its edge. */
export function eachRun(
  itemBytes: number,
  from: Corner,
  to: Corner,
  size: Shape,
  copy: Copy,
): void {
  const isWhole = (axis: number) =>
    [from, to].every(({ shape, start }) => shape[axis] === size[axis] && !start[axis]);
  const lastCut = size.findLastIndex((_, axis) => !isWhole(axis));
  const unit = itemBytes * product(size.slice(lastCut + 1));

  const visit = (axis: number, outerSource: number, outerTarget: number): void => {
    if (axis > lastCut) {
      copy(outerSource * unit, outerTarget * unit, unit);
      return;
    }
    const source = outerSource * from.shape[axis] + from.start[axis];
    const target = outerTarget * to.shape[axis] + to.start[axis];
    const inside = from.shape[axis] - from.start[axis];
    const run = axis === lastCut ? clamp(inside, 0, size[axis]) : 0;
    if (run) copy(source * unit, target * unit, run * unit);
    for (let i = run; i < size[axis]; i++) {
      visit(axis + 1, source + Math.min(i, inside - 1), target + i);
    }
  };
  visit(0, 0, 0);
}
