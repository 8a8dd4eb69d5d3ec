// The choice of the plan that takes a call's inputs.

import type { Manifest, Port, Shape } from "wgconv";
import { type Snapshot, wrongInput } from "./inputs";
import { byteLength, itemBytes, product, roundUp, sameShape, sides, withSides } from "./shapes";
import { coverWithWindows, type Route } from "./tiling";

/** An array needs a plan for its very shape, and a picture takes the nearest. */
export function route(manifest: Manifest, given: Snapshot[]): Route {
  const { inputs, outputs, tiling } = manifest;
  let plans = [...outputs[0].shapes.keys()];
  for (const [i, port] of inputs.entries()) {
    const { image } = given[i];
    const exact = plans.filter((plan) => fits(port, port.shapes[plan], given[i]));
    const asked = image ? [image.height, image.width] : sides(port, given[i].shape ?? []);
    const asTiles = withSides(port, port.shapes[0], asked);
    if (exact.length) {
      plans = exact;
    } else if (tiling && asked.every(Number.isInteger) && fits(port, asTiles, given[i])) {
      return coverWithWindows(manifest, tiling, asTiles);
    } else if (image) {
      const misfit = (plan: number) =>
        Math.hypot(...sides(port, port.shapes[plan]).map((n, axis) => Math.log(n / asked[axis])));
      plans.sort((a, b) => misfit(a) - misfit(b));
    } else {
      const shapes = plans.map((plan) => port.shapes[plan]);
      throw wrongShape(port, shapes, given[i], !!tiling);
    }
  }
  const [plan] = plans;
  for (const [i, port] of inputs.entries()) {
    const isClear = plans.every((other) => sameShape(port.shapes[other], port.shapes[plan]));
    if (!isClear && !given[i].image) {
      throw wrongInput(port, "{ data, shape }, since several shapes have that many elements");
    }
  }
  const shapes = [...inputs, ...outputs].map((port) => port.shapes[plan]);
  return { plan, shapes, windows: [{ views: [], further: [] }] };
}

function fits(port: Port, wanted: Shape, { bytes, buffer, image, shape }: Snapshot): boolean {
  if (image) return sameShape(sides(port, wanted), [image.height, image.width]);
  if (shape && !sameShape(shape, wanted)) return false;
  const size = byteLength(port.dtype, wanted);
  if (!buffer) return bytes?.length === size;
  // A buffer may be longer than its tensor, unless its size has to tell the shape.
  return shape || port.shapes.length === 1 ? buffer.size >= size : buffer.size === roundUp(size, 4);
}

function wrongShape(port: Port, shapes: Shape[], given: Snapshot, tiled: boolean): TypeError {
  const wanted = shapes.map((shape) => `[${shape}] (${product(shape)} elements)`).join(" or ");
  const other = tiled ? ", or { data, shape } for another height and width" : "";
  const size = given.buffer?.size ?? given.bytes?.length ?? 0;
  const count = size / itemBytes(port.dtype);
  const got = `${given.shape ? `shape [${given.shape}] with ` : ""}${count} elements`;
  return wrongInput(port, `shape ${wanted}${other}; got ${got}`);
}
