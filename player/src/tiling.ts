// Covers a picture of any size with overlapping windows, each of which one plan computes.
//
// A window never reaches past the picture, so where it ends with the picture, the layers pad it as
// they would the whole. Elsewhere the outputs that its edges reach are left to a neighbour.

import type { Manifest, Shape, TileAxis, Tiling } from "wgconv";
import type { View } from "./boxes";
import { wrongInput } from "./inputs";
import { clamp, sameShape, sides, withSides } from "./shapes";

/** How a call is computed. */
export interface Route {
  plan: number;
  /** Those of the inputs, then of the outputs. */
  shapes: Shape[];
  /** For each run of the plan: its part of each of those, and the numbers that it takes besides. */
  windows: { views: View[]; further: number[] }[];
}

/** A window along one axis. */
interface Span {
  input: { origin: number; to: number };
  output: { origin: number; from: number; to: number };
}

export function coverWithWindows(manifest: Manifest, tiling: Tiling, shape: Shape): Route {
  const [input] = manifest.inputs;
  const [output] = manifest.outputs;
  const tile = sides(input, input.shapes[0]);
  const result = sides(output, output.shapes[0]);
  const picture = sides(input, shape);
  if (tiling.axes.some(({ least }, axis) => picture[axis] < least)) {
    const [rows, columns] = tiling.axes;
    throw wrongInput(input, `a picture of at least ${columns.least}×${rows.least} pixels`);
  }
  const [rows, columns] = tiling.axes.map((axis, i) => spans(axis, tile[i], result[i], picture[i]));
  const filled = [rows, columns].map(([first]) => first.input.to);
  const padded = sameShape(filled, tile)
    ? undefined
    : tiling.padded.find((plan) => plan.sides.every((most, axis) => most >= filled[axis]));
  const further = padded?.sides.map(
    (most, axis) => (most - filled[axis]) / tiling.axes[axis].period + padded.room,
  );

  const windows = rows.flatMap((y) =>
    columns.map((x) => {
      const [zeros, outputZeros] = [shape, output.shapes[0]].map((like) => like.map(() => 0));
      const views = [
        {
          origin: withSides(input, zeros, [y.input.origin, x.input.origin]),
          from: zeros,
          to: withSides(input, shape, filled),
        },
        {
          origin: withSides(output, outputZeros, [y.output.origin, x.output.origin]),
          from: withSides(output, outputZeros, [y.output.from, x.output.from]),
          to: withSides(output, output.shapes[0], [y.output.to, x.output.to]),
        },
      ];
      return { views, further: further ?? [] };
    }),
  );
  const ends = [rows, columns].map((all) => {
    const { origin, to } = all[all.length - 1].output;
    return origin + to;
  });
  const shapes = [shape, withSides(output, output.shapes[0], ends)];
  return { plan: padded?.plan ?? 0, shapes, windows };
}

/** A side that the period does not fit is made longer, and the output is cut to match. */
function spans({ period, step, exact }: TileAxis, tile: number, result: number, side: number) {
  const beyond = Math.ceil((side - tile) / period);
  const end = result + Math.floor(((side - tile) * step) / period);
  const filled = tile + Math.min(beyond, 0) * period;
  const all: Span[] = [];
  for (let periods = 0, done = 0; done < end; periods += (exact[1] - exact[0]) / step) {
    const at = clamp(beyond, 0, periods);
    const origin = at * step;
    const to = Math.min(at < beyond ? exact[1] : result, end - origin);
    all.push({
      input: { origin: at * period, to: filled },
      output: { origin, from: done - origin, to },
    });
    done = origin + to;
  }
  return all;
}
