// Runs a plan's steps tile by tile.

import type { Shape, Step } from "wgconv";
import type { Gpu } from "./gpu";
import type { LoadedProgram } from "./program";
import { byteLength } from "./shapes";
import { Transfers, type Value } from "./transfers";

// The device has so many tiles to compute while the host copies one.
const TILES_AHEAD = 2;

export class Executor {
  readonly #gpu: Gpu;
  readonly #program: LoadedProgram;
  readonly #transfers: Transfers;
  /** The tiles that are on their way back, the oldest first. */
  readonly #reading: Promise<void>[] = [];

  constructor(gpu: Gpu, program: LoadedProgram) {
    this.#gpu = gpu;
    this.#program = program;
    this.#transfers = new Transfers(gpu, program);
  }

  /** Submit a plan's work. Its results are whole after `finish`. */
  async run(steps: Step[], values: Value[], afterTile: () => void): Promise<void> {
    const prepared = await this.#program.dispatches(steps);
    const computed = new Set(steps.flatMap(({ outputs }) => outputs.map(({ value }) => value)));
    for (const [index, step] of steps.entries()) {
      if (step.inputs.some(({ value }) => computed.has(value))) await this.finish();
      for (const starts of step.tiles) {
        for (const [i, input] of step.inputs.entries()) {
          this.#transfers.fill(input, starts[i], values[input.value]);
        }
        if (step.status) this.#gpu.write(this.#program.binding(step.status), new Uint32Array(1));
        await this.#program.pacer.run(prepared[index]);
        const reading = this.#readResults(step, starts.slice(step.inputs.length), values);
        reading.catch(() => {}); // It is awaited later, and must not count as unhandled.
        if (this.#reading.push(reading) > TILES_AHEAD) await this.#reading.shift();
        afterTile();
      }
      for (const { value, last } of step.inputs) if (last) delete values[value];
    }
  }

  async finish(): Promise<void> {
    const reading = this.#reading.splice(0);
    await Promise.allSettled(reading); // After a failure too, nothing may be written later.
    await Promise.all(reading);
  }

  destroy(): void {
    this.#transfers.destroy();
  }

  async #readResults({ outputs, status, failures }: Step, starts: Shape[], values: Value[]) {
    const reads = outputs.map((output, i) => {
      values[output.value] ??= { bytes: new Uint8Array(byteLength(output.dtype, output.shape)) };
      return this.#transfers.drain(output, starts[i], values[output.value]);
    });
    let failure = 0;
    const note = (word: Uint8Array) => {
      [failure] = new Uint32Array(word.buffer);
    };
    await Promise.all([...reads, status && this.#gpu.read(this.#program.binding(status), 4, note)]);
    if (failure) throw new RangeError(failures[failure - 1]);
  }
}
