// Moves a tile between the device and the place where its whole value lies.

import type { Operand, Shape } from "wgconv";
import { type Copy, eachRun, overlap, type View } from "./boxes";
import { type Gpu, TENSOR } from "./gpu";
import { PAGE_BYTES } from "./memory";
import { PictureConverter, type PictureSource, type PictureTarget } from "./pictures";
import type { LoadedProgram } from "./program";
import { byteLength, itemBytes, product, roundUp } from "./shapes";

const HALF_BYTES = 2;
const FEW_RUNS = 4;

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

export class Transfers {
  readonly #gpu: Gpu;
  readonly #program: LoadedProgram;
  readonly #pictures: PictureConverter;

  constructor(gpu: Gpu, program: LoadedProgram) {
    this.#gpu = gpu;
    this.#program = program;
    this.#pictures = new PictureConverter(gpu);
  }

  destroy(): void {
    this.#pictures.destroy();
  }

  /** Put the part of a value that begins at `start` into a step's input. */
  fill(operand: Operand, start: Shape, value: Value): void {
    const { box, tile, length } = this.#locate(operand, start, value);
    const item = itemBytes(operand.dtype);
    const runs = (copy: Copy) => eachRun(item, box.inValue, box.inTile, box.size, copy);
    const { bytes, buffer, source } = value;
    if (box.size.includes(0)) return;
    if (source) {
      this.#pictures.read(source, box, tile);
    } else if (buffer) {
      this.#copyOnDevice({ buffer, offset: 0 }, tile, length, runs);
    } else if (bytes) {
      this.#upload(bytes, tile, length, runs);
    }
  }

  /** A few runs of whole words go as they are. Others are gathered first. */
  #upload(bytes: Uint8Array<ArrayBuffer>, tile: Place, length: number, runs: Runs): void {
    const all: number[][] = [];
    runs((...run) => all.push(run));
    if (all.length <= FEW_RUNS && all.flat().every((n) => n % 4 === 0)) {
      for (const [source, target, count] of all) {
        const to = { buffer: tile.buffer, offset: tile.offset + target };
        this.#gpu.write(to, bytes.subarray(source, source + count));
      }
    } else {
      const gathered = new Uint8Array(roundUp(length, 4));
      runs(copier(bytes, gathered));
      this.#gpu.write(tile, gathered);
    }
  }

  /** Put a step's output into its part of a value. All is submitted before it returns. */
  async drain(operand: Operand, start: Shape, value: Value): Promise<void> {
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
      const copied = this.#gpu.read(rounded ?? tile, item * product(operand.tile), (data) =>
        runs(copier(data, bytes)),
      );
      if (rounded) this.#gpu.release(rounded.buffer);
      runs(toucher(bytes));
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
  #copyOnDevice(from: Place, to: Place, length: number, runs: Runs): void {
    this.#gpu.submit((encoder) =>
      runs((source, target, count) => {
        const size = count === length ? roundUp(count, 4) : count;
        const [first, second] = [from.offset + source, to.offset + target];
        if ((first | second | size) % 4) {
          throw new TypeError("tiles of 8- or 16-bit elements need an array, and not a GPUBuffer");
        }
        encoder.copyBufferToBuffer(from.buffer, first, to.buffer, second, size);
      }),
    );
  }
}

type Place = { buffer: GPUBuffer; offset: number };
/** Calls its argument for each run of bytes in a box. */
type Runs = (copy: Copy) => void;

function copier(from: Uint8Array, to: Uint8Array): Copy {
  return (source, target, count) => to.set(from.subarray(source, source + count), target);
}

/** New memory is mapped at its first touch, which is better spent while the GPU works. */
function toucher(bytes: Uint8Array): Copy {
  return (_, target, count) => {
    for (let at = target; at < target + count; at += PAGE_BYTES) bytes[at] = 0;
  };
}
