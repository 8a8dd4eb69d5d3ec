// The model that `load` gives: it takes a call's inputs, and gives its results.

import type { Destination, Input, Manifest, Model, Port, RunOptions, Shape } from "wgconv";
import { Executor } from "./executor";
import { COPY_DST, type Gpu, isBuffer, TENSOR } from "./gpu";
import { checkNames, releaseSnapshot, type Snapshot, snapshot } from "./inputs";
import { ResultMemory } from "./memory";
import { type Context, resizeCanvas } from "./pictures";
import { route } from "./plans";
import type { LoadedProgram } from "./program";
import { ARRAYS, arrayKind, byteLength, product, sides } from "./shapes";
import type { Route } from "./tiling";
import type { Value } from "./transfers";

type Options = RunOptions & { to?: "gpu" | Record<string, Destination> };

const wrongOutput = (port: Port, expected: string) =>
  new TypeError(`output "${port.name}": expected ${expected}`);

export class Player implements Model {
  readonly manifest: Manifest;
  readonly inputs: Port[];
  readonly outputs: Port[];
  readonly variant: string;
  readonly device: GPUDevice;
  readonly #gpu: Gpu;
  readonly #program: LoadedProgram;
  readonly #executor: Executor;
  readonly #memory = new ResultMemory();
  /** Calls share the working memory, so each waits for the one before. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(manifest: Manifest, variant: string, gpu: Gpu, program: LoadedProgram) {
    this.manifest = manifest;
    this.inputs = manifest.inputs;
    this.outputs = manifest.outputs;
    this.variant = variant;
    this.device = gpu.device;
    this.#gpu = gpu;
    this.#program = program;
    this.#executor = new Executor(gpu, program);
  }

  /** The type of the results follows from `to`, as Model's overloads say. */
  async run(inputs: Record<string, Input>, options: Options = {}): Promise<never> {
    checkNames(inputs, this.inputs, "input");
    const { to = {}, ...others } = options;
    if (to !== "gpu") checkNames(to, this.outputs, "output");
    const destinations = this.outputs.map(({ name }) =>
      to === "gpu" ? to : new Map(Object.entries(to)).get(name),
    );
    const snapshots = this.inputs.map((port) => snapshot(this.#gpu, port, inputs));
    const taken = Promise.allSettled(snapshots);
    const results = this.#turn.then(async () =>
      this.#call(await Promise.all(snapshots), destinations, others),
    );
    this.#turn = results
      // What a failed call leaves behind must not fail the next.
      .catch(() => this.#executor.finish().finally(() => this.#gpu.check()))
      .catch(() => {})
      .then(async () => {
        for (const one of await taken) if ("value" in one) releaseSnapshot(this.#gpu, one.value);
      });
    return results as never;
  }

  destroy(): void {
    this.#executor.destroy();
    this.#memory.destroy();
    this.#gpu.destroy();
  }

  async #call(given: Snapshot[], destinations: (Destination | undefined)[], options: RunOptions) {
    options.signal?.throwIfAborted();
    const chosen = route(this.manifest, given);
    const { crop = this.manifest.task?.kind === "classes" } = options;
    const values: Value[] = [];
    for (const [i, { bytes, buffer, image }] of given.entries()) {
      const source = image && { ...(await this.#picturePort(i)), image, crop };
      values.push({ bytes, buffer, source, shape: chosen.shapes[i] });
    }
    try {
      for (const destination of destinations) {
        const shape = chosen.shapes[values.length];
        values.push({ ...(await this.#place(values.length, shape, destination)), shape });
      }
      await this.#compute(chosen, values, options);
      await this.#gpu.check(given.flatMap(({ faults = [] }) => faults));
    } catch (error) {
      // The caller never gets these buffers, and so cannot destroy them.
      const made = values.slice(given.length).filter((_, i) => destinations[i] === "gpu");
      for (const { buffer } of made) buffer?.destroy();
      throw error;
    }
    const results = this.outputs.map(({ name, dtype }, i) => {
      const { bytes, buffer, halves, shape = [] } = values[given.length + i];
      const placed = typeof destinations[i] === "object" ? destinations[i] : buffer;
      const data = placed ?? new (halves ? Float16Array : ARRAYS[dtype])(bytes?.buffer as never);
      return [name, { data, shape: [...shape], dtype: halves ? "float16" : dtype }];
    });
    return Object.fromEntries(results);
  }

  async #compute({ plan, windows }: Route, values: Value[], { signal, onProgress }: RunOptions) {
    const { steps: whole, strips } = this.#program.source.plans[plan];
    // Strips gain nothing on the device, and would tear a video on a canvas.
    const steps = strips && !values.some((one) => one.buffer || one.target) ? strips : whole;
    const total = windows.length * steps.reduce((sum, step) => sum + step.tiles.length, 0);
    let loaded = 0;
    const afterTile = () => {
      loaded += 1;
      onProgress?.({ loaded, total });
      signal?.throwIfAborted();
    };
    for (const { views, further } of windows) {
      const viewed = values.map((value, i) => ({ ...value, view: views[i] }));
      const numbers = further.map((n) => ({ bytes: new Uint8Array(Int32Array.of(n).buffer) }));
      await this.#executor.run(steps, [...viewed, ...numbers], afterTile);
    }
    await this.#executor.finish();
  }

  /** Where the output that is value number `index` is written. */
  async #place(index: number, shape: Shape, to?: Destination): Promise<Value> {
    const port = this.outputs[index - this.inputs.length];
    const size = byteLength(port.dtype, shape);
    if (to === undefined) return { bytes: this.#memory.take(index, size) };
    if (to === "gpu") return { buffer: this.#gpu.create(size, TENSOR) };
    if (isBuffer(to)) {
      if (to.size >= size && to.usage & COPY_DST) return { buffer: to };
      throw wrongOutput(port, `a buffer of ${size} bytes with the usage COPY_DST`);
    }
    if (to === "float16") {
      const halves = new Float16Array(this.#memory.take(index, 2 * product(shape)).buffer);
      return this.#placeInArray(port, halves.length, halves);
    }
    if (ArrayBuffer.isView(to)) return this.#placeInArray(port, product(shape), to);
    const context = port.picture && (to?.getContext?.("2d") as Context | null);
    if (!context) {
      const canvas = port.picture ? ", a 2D canvas" : "";
      throw wrongOutput(port, `"gpu", "float16", a typed array${canvas} or a GPUBuffer`);
    }
    const [height, width] = sides(port, shape);
    resizeCanvas(context, width, height);
    return { target: { ...(await this.#picturePort(index)), context } };
  }

  async #placeInArray(port: Port, length: number, array: ArrayBufferView): Promise<Value> {
    const kinds = [ARRAYS[port.dtype].name, ...(port.dtype === "float32" ? ["Float16Array"] : [])];
    const kind = arrayKind(array) ?? "";
    if (!kinds.includes(kind) || Object(array).length !== length) {
      throw wrongOutput(port, `a ${kinds.join(" or ")} of ${length} elements`);
    }
    const bytes = new Uint8Array(array.buffer as ArrayBuffer, array.byteOffset, array.byteLength);
    if (kind === kinds[0]) return { bytes };
    return { bytes, halves: await this.#program.pipeline(this.#program.source.halves) };
  }

  async #picturePort(index: number) {
    const port = [...this.inputs, ...this.outputs][index];
    const kernel = this.#program.source.pictures[index] as number;
    return { port, pipeline: await this.#program.pipeline(kernel) };
  }
}
