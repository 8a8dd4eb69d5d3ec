// Cuts work into submissions that each take a short time, so that the page can draw between them.

import type { Command, Gpu } from "./gpu";
import { clamp } from "./shapes";

const SUBMISSION_MS = 50;
const MOST_GROWTH = 8;
const RAMP = [0, 8, 32];

// The operations that even a slow adapter does in that time.
const LEAST_BUDGET = 1e9;
const LEAST_SOFTWARE_BUDGET = 2e7;

/** A dispatch that is ready to run, whole or in slices. */
export interface PreparedDispatch extends Command {
  work: number;
  /** The uniform block that holds its first workgroup, and that workgroup. */
  grid: GPUBufferBinding;
  origin: number[];
}

export class Pacer {
  readonly #gpu: Gpu;
  readonly #least: number;
  /** The work that the queue may hold. It follows the times that are measured. */
  #budget: number;
  /** The next run of each short list, recorded while the GPU worked on the last. */
  readonly #ahead = new WeakMap<PreparedDispatch[], GPUCommandBuffer[]>();
  #queued = 0;
  #done?: Promise<void>;

  constructor(gpu: Gpu) {
    this.#gpu = gpu;
    this.#least = gpu.device.adapterInfo?.isFallbackAdapter ? LEAST_SOFTWARE_BUDGET : LEAST_BUDGET;
    this.#budget = this.#least;
  }

  /** Resolves when all is submitted. */
  async run(dispatches: PreparedDispatch[]): Promise<void> {
    const work = dispatches.reduce((sum, dispatch) => sum + dispatch.work, 0);
    if (work > this.#budget) return this.#runInBatches(dispatches);
    const recorded = this.#ahead.get(dispatches) ?? this.#recordRamp(dispatches);
    this.#ahead.delete(dispatches);
    await this.#submit(recorded, work);
    this.#ahead.set(dispatches, this.#recordRamp(dispatches));
  }

  /** A GPU idles until a submission is through the driver, so the first is small. */
  #recordRamp(dispatches: PreparedDispatch[]): GPUCommandBuffer[] {
    const parts = RAMP.map((start, i) => dispatches.slice(start, RAMP[i + 1]));
    return parts.filter((part) => part.length).map((part) => this.#gpu.recordPass(part));
  }

  async #runInBatches(dispatches: PreparedDispatch[]): Promise<void> {
    const batch: PreparedDispatch[] = [];
    let work = 0;
    const flush = async () => {
      if (batch.length) await this.#submit([this.#gpu.recordPass(batch.splice(0))], work);
      work = 0;
    };
    for (const dispatch of dispatches) {
      if (work + dispatch.work > this.#budget) await flush();
      if (dispatch.work > this.#budget) {
        await this.#runInSlices(dispatch);
      } else {
        batch.push(dispatch);
        work += dispatch.work;
      }
    }
    await flush();
  }

  async #runInSlices(dispatch: PreparedDispatch): Promise<void> {
    const { groups, grid, origin, work } = dispatch;
    const length = Math.max(...groups);
    const axis = groups.indexOf(length);
    for (let done = 0; done < length; ) {
      const count = clamp(Math.floor((length * this.#budget) / work), 1, length - done);
      const slice = this.#gpu.recordPass([{ ...dispatch, groups: groups.with(axis, count) }]);
      this.#gpu.write(grid, Uint32Array.from(origin.with(axis, origin[axis] + done)));
      await this.#submit([slice], (work * count) / length);
      done += count;
    }
    this.#gpu.write(grid, Uint32Array.from(origin));
  }

  /** Submit once the queue has room, and learn from the time that the work takes. */
  async #submit(recorded: GPUCommandBuffer[], work: number): Promise<void> {
    if (this.#queued + work > this.#budget) await this.#done;
    this.#gpu.send(recorded);
    this.#queued += work;
    const queued = this.#queued;
    const start = performance.now();
    const learn = () => {
      const room = SUBMISSION_MS / (performance.now() - start);
      // A short submission's time is mostly latency, so it is no reason to lower the budget.
      const floor = room < 1 ? this.#least : this.#budget;
      this.#budget = Math.max(queued * Math.min(room, MOST_GROWTH), floor);
      this.#queued -= work;
    };
    this.#done = this.#gpu.device.queue.onSubmittedWorkDone().then(learn, learn);
  }
}
