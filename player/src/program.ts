// One variant of a model on a device: its weights, its buffers and its pipelines.

import type { BufferRange, Dispatch, LoadOptions, Manifest, Program, Step, Variant } from "wgconv";
import { download } from "./download";
import { type Gpu, TENSOR, UNIFORM } from "./gpu";
import { Pacer, type PreparedDispatch } from "./pacer";
import { roundUp } from "./shapes";

const UNIFORM_ALIGNMENT = 256;

/** Stream the weights to the device while the first plan's pipelines are built. */
export async function loadProgram(
  gpu: Gpu,
  base: URL,
  { weights }: Manifest,
  variant: Variant,
  { signal, onProgress }: LoadOptions,
): Promise<LoadedProgram> {
  const buffers: Record<string, GPUBuffer> = {};
  const allocate = (sizes: Iterable<[string, number]>) => {
    for (const [name, size] of sizes) buffers[name] = gpu.allocate(size, TENSOR);
  };
  // A buffer's last file tells its size.
  allocate(new Map(weights.map(({ buffer, offset, size }) => [buffer, offset + size])));

  const total = weights.reduce((sum, { size }) => sum + size, 0);
  let loaded = 0;
  const streams = weights.map(async (file) => {
    await download(base, file, signal, (bytes, start, end) => {
      const words = bytes.subarray(start & ~3, end & ~3);
      gpu.write({ buffer: buffers[file.buffer], offset: file.offset + words.byteOffset }, words);
      loaded += end - start;
      onProgress?.({ loaded, total });
    });
  });
  const build = async () => {
    const text = new TextDecoder().decode(await download(base, variant, signal));
    const program = new LoadedProgram(gpu, JSON.parse(text), buffers);
    allocate(Object.entries(program.source.buffers));
    const [{ steps, strips }] = program.source.plans;
    const first = program.dispatches(strips ?? steps);
    const [setup] = await Promise.all([program.prepare(program.source.setup), first]);
    return { program, setup };
  };
  const [{ program, setup }] = await Promise.all([build(), ...streams]);
  await program.pacer.run(setup);
  await gpu.check();
  return program;
}

export class LoadedProgram {
  readonly source: Program;
  readonly pacer: Pacer;
  readonly #gpu: Gpu;
  readonly #buffers: Record<string, GPUBuffer>;
  readonly #pipelines: Promise<GPUComputePipeline>[] = [];
  readonly #prepared = new Map<Step[], Promise<PreparedDispatch[][]>>();

  constructor(gpu: Gpu, source: Program, buffers: Record<string, GPUBuffer>) {
    this.source = source;
    this.pacer = new Pacer(gpu);
    this.#gpu = gpu;
    this.#buffers = buffers;
  }

  binding([name, offset, size]: BufferRange): Required<GPUBufferBinding> {
    return { buffer: this.#buffers[name], offset, size };
  }

  pipeline(kernel: number): Promise<GPUComputePipeline> {
    const { device } = this.#gpu;
    this.#pipelines[kernel] ??= this.#gpu.guard(() => {
      const module = device.createShaderModule({ code: this.source.kernels[kernel] });
      return device.createComputePipelineAsync({ layout: "auto", compute: { module } });
    });
    return this.#pipelines[kernel];
  }

  /** The dispatches of each of a plan's steps, prepared on first use. */
  dispatches(steps: Step[]): Promise<PreparedDispatch[][]> {
    const prepared =
      this.#prepared.get(steps) ?? Promise.all(steps.map((step) => this.prepare(step.dispatches)));
    this.#prepared.set(steps, prepared);
    return prepared;
  }

  async prepare(dispatches: Dispatch[]): Promise<PreparedDispatch[]> {
    const pipelines = await Promise.all(dispatches.map(({ kernel }) => this.pipeline(kernel)));
    const space = (words: number[]) => roundUp(4 * words.length, UNIFORM_ALIGNMENT);
    const blocks = dispatches.flatMap(({ uniforms }) => uniforms);
    const data = new Uint32Array(blocks.reduce((sum, [, words]) => sum + space(words), 0) / 4);
    const buffer = this.#gpu.allocate(data.byteLength, UNIFORM);
    let offset = 0;
    const prepared = dispatches.map(({ storage, uniforms, grid, groups, work }, i) => {
      const resources = new Map(storage.map(([at, range]) => [at, this.binding(range)]));
      let block = { grid: { buffer, offset }, origin: [0] };
      for (const [at, words] of uniforms) {
        resources.set(at, { buffer, offset, size: 4 * words.length });
        if (at === grid) block = { grid: { buffer, offset }, origin: words };
        data.set(words, offset / 4);
        offset += space(words);
      }
      const pipeline = pipelines[i];
      return { pipeline, group: this.#gpu.bindGroup(pipeline, resources), groups, work, ...block };
    });
    this.#gpu.write({ buffer }, data);
    return prepared;
  }
}
