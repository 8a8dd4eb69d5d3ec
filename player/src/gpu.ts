// A device, with the memory that one model holds on it. WebGPU's errors become exceptions here.

import { roundUp } from "./shapes";

// GPUBufferUsage, which is not defined where WebGPU is missing.
const MAP_READ = 1;
export const COPY_SRC = 4;
export const COPY_DST = 8;
export const UNIFORM = 64 | COPY_DST;
export const TENSOR = 128 | COPY_SRC | COPY_DST;

const SPARE_BUFFERS = 12;

export const isBuffer = (item: unknown): item is GPUBuffer => "mapAsync" in Object(item);

/** What WebGPU finds wrong with some work, if anything. */
export type Fault = Promise<string | null>;

/** Why a model can no longer run. It is an object apart, so that a device keeps no model alive. */
interface Ending {
  error?: Error;
}

function watchForLoss(device: GPUDevice): Ending {
  const ending: Ending = {};
  device.lost.then(({ message }) => {
    ending.error ??= new Error(`the GPU device was lost: ${message}`);
  });
  return ending;
}

export class Gpu {
  readonly device: GPUDevice;
  readonly #ownsDevice: boolean;
  readonly #ending: Ending;
  readonly #buffers = new Set<GPUBuffer>();
  readonly #spare: GPUBuffer[] = [];
  readonly #faults: Fault[] = [];

  constructor(device: GPUDevice, ownsDevice: boolean) {
    this.device = device;
    this.#ownsDevice = ownsDevice;
    this.#ending = watchForLoss(device);
  }

  /** Run `action`, and keep its errors for `check`. Those of the page's own work pass by. */
  guard<Result>(action: () => Result): Result {
    if (this.#ending.error) throw this.#ending.error;
    const { device } = this;
    device.pushErrorScope("validation");
    device.pushErrorScope("out-of-memory");
    try {
      return action();
    } finally {
      for (const cause of ["the GPU is out of memory", "WebGPU refused the work"]) {
        const described = (error: { message: string } | null) =>
          error && `${cause}: ${error.message}`;
        this.#faults.push(device.popErrorScope().then(described, described));
      }
    }
  }

  /** Run `action`, and keep its errors from the checks of a call that is under way. */
  withhold<Result>(action: () => Result): [Result, Fault[]] {
    const earlier = this.#faults.length;
    return [action(), this.#faults.splice(earlier)];
  }

  /** Throw the first error among those withheld and those since the last check. */
  async check(withheld: Fault[] = []): Promise<void> {
    const fault = (await Promise.all([...withheld, ...this.#faults.splice(0)])).find(Boolean);
    if (this.#ending.error) throw this.#ending.error;
    if (fault) throw new Error(fault);
  }

  /** A buffer that is not the model's to destroy. */
  create(size: number, usage: number): GPUBuffer {
    return this.guard(() => this.device.createBuffer({ size: roundUp(size, 4), usage }));
  }

  allocate(size: number, usage: number): GPUBuffer {
    const buffer = this.create(size, usage);
    this.#buffers.add(buffer);
    return buffer;
  }

  /** A buffer to give back with `release`. */
  borrow(size: number, usage: number): GPUBuffer {
    const at = this.#spare.findIndex((one) => one.size === roundUp(size, 4) && one.usage === usage);
    return at < 0 ? this.allocate(size, usage) : this.#spare.splice(at, 1)[0];
  }

  release(buffer: GPUBuffer): void {
    this.#spare.unshift(buffer);
    for (const oldest of this.#spare.splice(SPARE_BUFFERS)) {
      this.#buffers.delete(oldest);
      oldest.destroy();
    }
  }

  write({ buffer, offset = 0 }: GPUBufferBinding, data: BufferSource): void {
    this.guard(() => this.device.queue.writeBuffer(buffer, offset, data));
  }

  /** Copy bytes as they are after the work so far. They are valid only during `use`. */
  async read(
    { buffer, offset = 0 }: GPUBufferBinding,
    size: number,
    use: (data: Uint8Array) => void,
  ) {
    const staging = this.borrow(size, MAP_READ | COPY_DST);
    this.submit((encoder) => encoder.copyBufferToBuffer(buffer, offset, staging, 0, staging.size));
    await staging.mapAsync(MAP_READ).catch(async (cause) => {
      await this.check();
      throw new Error("the GPU device was lost", { cause });
    });
    if (this.#ending.error) throw this.#ending.error;
    use(new Uint8Array(staging.getMappedRange(), 0, size));
    staging.unmap();
    this.release(staging);
  }

  record(write: (encoder: GPUCommandEncoder) => void): GPUCommandBuffer {
    return this.guard(() => {
      const encoder = this.device.createCommandEncoder();
      write(encoder);
      return encoder.finish();
    });
  }

  recordPass(commands: Command[]): GPUCommandBuffer {
    return this.record((encoder) => {
      const pass = encoder.beginComputePass();
      for (const { pipeline, group, groups } of commands) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(groups[0], groups[1], groups[2]);
      }
      pass.end();
    });
  }

  /** Each goes in a submission of its own. */
  send(recorded: GPUCommandBuffer[]): void {
    this.guard(() => {
      for (const one of recorded) this.device.queue.submit([one]);
    });
  }

  submit(write: (encoder: GPUCommandEncoder) => void): void {
    this.send([this.record(write)]);
  }

  /** Run a kernel of the player's own, whose bindings are numbered in order. */
  dispatch(pipeline: GPUComputePipeline, resources: GPUBindingResource[], groups: number[]): void {
    const group = this.bindGroup(pipeline, resources.entries());
    this.send([this.recordPass([{ pipeline, group, groups }])]);
  }

  bindGroup(pipeline: GPUComputePipeline, resources: Iterable<[number, GPUBindingResource]>) {
    const entries = Array.from(resources, ([binding, resource]) => ({ binding, resource }));
    const layout = pipeline.getBindGroupLayout(0);
    return this.guard(() => this.device.createBindGroup({ layout, entries }));
  }

  destroy(): void {
    this.#ending.error ??= new Error("the model was destroyed");
    for (const buffer of this.#buffers) buffer.destroy();
    if (this.#ownsDevice) this.device.destroy();
  }
}

export interface Command {
  pipeline: GPUComputePipeline;
  group: GPUBindGroup;
  groups: number[];
}
