// Runs a plan's steps tile by tile, moving each tile between its value and the device.

import type { Operand, Shape, Step } from "wgconv";
import { type Box, type Copy, eachRun, overlap, type View } from "./boxes";
import { type Gpu, TENSOR } from "./gpu";
import { PictureConverter, type PictureSource, type PictureTarget } from "./pictures";
import type { LoadedProgram } from "./program";
import { byteLength, itemBytes, product, roundUp, sameShape } from "./shapes";

const PAGE_BYTES = 4096;
const HALF_BYTES = 2;

// The grid of half_output.comp: what a workgroup reads, and how many stand in a row.
const GROUP_BYTES = 4096;
const GROUPS_ACROSS = 256;

/** A tensor that a plan reads or writes. It lies in one of the first four places. */
export interface Value {
  bytes?: Uint8Array<ArrayBuffer>;
  buffer?: GPUBuffer;
  source?: PictureSource;
  target?: PictureTarget;
  /** The kernel that rounds an output to float16, if that is what `bytes` holds. */
  halves?: GPUComputePipeline;
  /** Without one, it has the shape that each step names. */
  shape?: Shape;
  view?: View;
}

export class Executor {
  readonly #gpu: Gpu;
  readonly #program: LoadedProgram;
  readonly #pictures: PictureConverter;
  #reading?: Promise<unknown>;

  constructor(gpu: Gpu, program: LoadedProgram) {
    this.#gpu = gpu;
    this.#program = program;
    this.#pictures = new PictureConverter(gpu);
  }

  /** Submit a plan's work. Its results are whole after `finish`. */
  async run(plan: number, values: Value[], afterTile: () => void): Promise<void> {
    const prepared = await this.#program.plan(plan);
    for (const [index, step] of this.#program.source.plans[plan].entries()) {
      if (index) await this.finish();
      for (const starts of step.tiles) {
        for (const [i, input] of step.inputs.entries()) {
          this.#fill(input, starts[i], values[input.value]);
        }
        if (step.status) this.#gpu.write(this.#program.binding(step.status), new Uint32Array(1));
        await this.#program.pacer.run(prepared[index]);
        // One tile is read back while the next is computed.
        const previous = this.#reading;
        this.#reading = this.#readResults(step, starts.slice(step.inputs.length), values);
        this.#reading.catch(() => {}); // It is awaited later, and must not count as unhandled.
        await previous;
        afterTile();
      }
      for (const { value, last } of step.inputs) if (last) delete values[value];
    }
  }

  async finish(): Promise<void> {
    const reading = this.#reading;
    this.#reading = undefined;
    await reading;
  }

  destroy(): void {
    this.#pictures.destroy();
  }

  async #readResults({ outputs, status, failures }: Step, starts: Shape[], values: Value[]) {
    const reads = outputs.map((output, i) => {
      values[output.value] ??= { bytes: new Uint8Array(byteLength(output.dtype, output.shape)) };
      return this.#drain(output, starts[i], values[output.value]);
    });
    let failure = 0;
    const note = (word: Uint8Array) => {
      [failure] = new Uint32Array(word.buffer);
    };
    await Promise.all([...reads, status && this.#gpu.read(this.#program.binding(status), 4, note)]);
    if (failure) throw new RangeError(failures[failure - 1]);
  }

  #fill(operand: Operand, start: Shape, value: Value): void {
    const { box, tile, length } = this.#locate(operand, start, value);
    const item = itemBytes(operand.dtype);
    const runs = (copy: Copy) => eachRun(item, box.inValue, box.inTile, box.size, copy);
    const { bytes, buffer, source } = value;
    if (box.size.includes(0)) return;
    if (source) {
      this.#pictures.read(source, box, tile);
    } else if (buffer) {
      this.#copyOnDevice({ buffer, offset: 0 }, tile, length, runs);
    } else if (bytes && isWhole(box) && length % 4 === 0) {
      this.#gpu.write(tile, bytes);
    } else if (bytes) {
      const gathered = new Uint8Array(roundUp(length, 4));
      runs(copier(bytes, gathered));
      this.#gpu.write(tile, gathered);
    }
  }

  async #drain(operand: Operand, start: Shape, value: Value): Promise<void> {
    const { box, tile, length } = this.#locate(operand, start, value);
    const { bytes, buffer, target, halves } = value;
    const item = halves ? HALF_BYTES : itemBytes(operand.dtype);
    const runs = (copy: Copy) => eachRun(item, box.inTile, box.inValue, box.size, copy);
    if (box.size.includes(0)) return;
    if (target) {
      await this.#pictures.draw(target, box, tile);
    } else if (buffer) {
      this.#copyOnDevice(tile, { buffer, offset: 0 }, length, runs);
    } else if (bytes) {
      const rounded = halves && this.#rounded(halves, tile);
      const copied = this.#gpu.read(rounded ?? tile, item * product(operand.tile), (piece, at) =>
        runs(copier(piece, bytes, at)),
      );
      if (rounded) this.#gpu.release(rounded.buffer);
      // New memory is mapped at its first touch, which is better spent while the GPU works.
      if (isWhole(box)) for (let at = 0; at < bytes.length; at += PAGE_BYTES) bytes[at] = 0;
      await copied;
    }
  }

  /** A borrowed buffer with a tile's floats as float16. */
  #rounded(pipeline: GPUComputePipeline, tile: Required<GPUBufferBinding>): GPUBufferBinding {
    const buffer = this.#gpu.borrow(tile.size / 2, TENSOR);
    const count = Math.ceil(tile.size / GROUP_BYTES);
    const groups = [Math.min(count, GROUPS_ACROSS), Math.ceil(count / GROUPS_ACROSS)];
    this.#gpu.dispatch(pipeline, [tile, { buffer }], groups);
    return { buffer };
  }

  #locate(operand: Operand, start: Shape, { shape, view }: Value) {
    return {
      box: overlap(operand, start, shape ?? operand.shape, view),
      tile: this.#program.binding(operand.range),
      length: byteLength(operand.dtype, operand.tile),
    };
  }

  /** A copy of all `length` bytes takes the rest of their last word too. */
  #copyOnDevice(from: Place, to: Place, length: number, runs: (copy: Copy) => void): void {
    this.#gpu.submit((encoder) =>
      runs((source, target, count) => {
        const size = count === length ? roundUp(count, 4) : count;
        const [first, second] = [from.offset + source, to.offset + target];
        encoder.copyBufferToBuffer(from.buffer, first, to.buffer, second, size);
      }),
    );
  }
}

type Place = { buffer: GPUBuffer; offset: number };

const isWhole = ({ size, inValue, inTile }: Box) =>
  sameShape(size, inValue.shape) && sameShape(size, inTile.shape);

/** Copies what a run shares with `piece`, which is the source's bytes from `start` on. */
function copier(piece: Uint8Array, to: Uint8Array, start = 0): Copy {
  return (source, target, count) => {
    const [first, end] = [Math.max(source - start, 0), source + count - start];
    if (first < end && first < piece.length) {
      to.set(piece.subarray(first, end), target + first + start - source);
    }
  };
}
