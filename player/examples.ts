// Uses of the player that must type-check, and that must not. `npm run lint` reads this; nothing runs it.

import type { Model, TypedArray } from "wgconv";

export async function resultsHaveTheTypesOfTheirDestinations(model: Model, x: HTMLVideoElement) {
  (await model.run({ x })).y.data satisfies TypedArray;
  (await model.run({ x }, { crop: true })).y.data satisfies TypedArray;
  (await model.run({ x }, { to: "gpu" })).y.data satisfies GPUBuffer;

  const to = { canvas: new OffscreenCanvas(1, 1), floats: new Float32Array(1) };
  const results = await model.run({ x }, { to: { ...to, buffer: "gpu", halves: "float16" } });
  results.canvas.data satisfies OffscreenCanvas;
  results.floats.data satisfies Float32Array;
  results.buffer.data satisfies GPUBuffer;
  results.halves.data[0] satisfies number;
  results.other.data satisfies TypedArray;

  await model.run({ x: results.floats, y: results.buffer, z: results.other });
  // @ts-expect-error There is no such destination.
  await model.run({ x }, { to: "canvas" });
  // @ts-expect-error Inputs have names.
  await model.run(new Float32Array(1));
}
