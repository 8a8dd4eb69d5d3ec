/** Types of wgconv.js, which plays a model that `wgconv export` wrote. */

export type Shape = readonly number[];

export type DType = "float32" | "bool" | `${"int" | "uint"}${8 | 16 | 32 | 64}`;

/** Elements in row-major order. Booleans are a Uint8Array. */
export type TypedArray =
  | Float32Array
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array;

/** A GPUBuffer holds the port's element type, and has the usage COPY_SRC. */
export type Elements = ArrayLike<number | bigint | boolean> | GPUBuffer;

export type Input = Elements | { data: Elements; shape: Shape } | ImageBitmapSource;

export type Canvas = HTMLCanvasElement | OffscreenCanvas;

/** A Float16Array, whether or not TypeScript's library has that name. */
export type Halves = ArrayBufferView &
  ArrayLike<number> & { readonly [Symbol.toStringTag]: "Float16Array" };

/**
 * "gpu" is a new buffer, which is the caller's to destroy. "float16" is a new Float16Array.
 * A canvas takes the picture's size. An array has the result's length, and the port's type or
 * Float16Array for floats.
 */
export type Destination = "gpu" | "float16" | GPUBuffer | Canvas | TypedArray | Halves;

export interface Result<Data = TypedArray> {
  data: Data;
  shape: Shape;
  dtype: DType | "float16";
}

/** The results of a call that names destinations. Those that it does not name are arrays. */
export type Placed<To> = {
  [Name in keyof To]: Result<
    To[Name] extends "gpu" ? GPUBuffer : To[Name] extends "float16" ? Halves : To[Name]
  >;
} & Record<string, Result>;

export interface Progress {
  loaded: number;
  total: number;
}

export interface LoadOptions {
  /** The page's own device. Without one, the player opens a device and `destroy` closes it. */
  device?: GPUDevice;
  /** Told how many bytes of the weights have arrived. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
  /** The name of a variant to take, in place of the best that the device runs. */
  variant?: string;
}

export interface RunOptions {
  /** Whether a picture keeps its proportions and loses its sides. True for a classifier. */
  crop?: boolean;
  /** Told how many tiles are done. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export interface Model {
  readonly manifest: Manifest;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly device: GPUDevice;
  /** The name of the variant that runs. */
  readonly variant: string;

  /** Inputs are read at the call, so they may change at once. Calls run in order. */
  run(
    inputs: Record<string, Input>,
    options: RunOptions & { to: "gpu" },
  ): Promise<Record<string, Result<GPUBuffer>>>;
  run<To extends Record<string, Destination>>(
    inputs: Record<string, Input>,
    options: RunOptions & { to: To },
  ): Promise<Placed<To>>;
  run(inputs: Record<string, Input>, options?: RunOptions): Promise<Record<string, Result>>;

  /** Free the model's memory. Calls that are not done fail. */
  destroy(): void;
}

/** Fetch an export by the address of its model.json, and make it ready to run. */
export function load(url: string | URL, options?: LoadOptions): Promise<Model>;

// What follows is the format of an export, version 1.

/** model.json. */
export interface Manifest {
  format: "wgconv";
  version: number;
  generator: string;
  name: string;
  precision: "fp32" | "fp16";
  inputs: Port[];
  outputs: Port[];
  task: Task | null;
  labels: string[] | null;
  tiling: Tiling | null;
  weights: WeightFile[];
  /** The best first. The last runs on any device. */
  variants: Variant[];
  /** A digest of index.html, by which the next export knows whether it was edited. */
  page: string;
}

/** What a model makes of a picture, and in which of its outputs. */
export type Task = { kind: "picture" | "mask" | "classes"; output: number } | BoxesTask;

/** Along `axis` the output has candidates, each of which begins with four numbers for its box. */
export interface BoxesTask {
  kind: "boxes";
  output: number;
  axis: number;
  /**
   * The output with the scores of the classes, or what follows each box: those scores, one for any
   * object and then those, or the best score and its class.
   */
  scores: number | "classes" | "objectness" | "best";
  /** How many scores follow. */
  classes: number;
}

export interface Port {
  name: string;
  dtype: DType;
  /** Its shape in each of the exported plans. */
  shapes: Shape[];
  picture: Picture | null;
}

/** How a tensor holds a picture. */
export interface Picture {
  /** Those of its rows, its columns and its channels. */
  axes: number[];
  /** The columns of a 4×4 matrix, then an offset: RGBA to an input, or an output to RGBA. */
  colours: number[];
}

/** How the first plan covers a picture of any size. */
export interface Tiling {
  /** For the rows, then the columns. */
  axes: TileAxis[];
  /**
   * Plans for pictures that do not fill a tile, from the smallest. Each takes up to `sides`, has
   * `room` for so many more periods, and is told how many each axis lacks.
   */
  padded: { plan: number; sides: number[]; room: number }[];
}

export interface TileAxis {
  /** Each `period` more positions in the input give `step` more in the output. */
  period: number;
  step: number;
  /** The start and the end of the outputs that a tile's edges do not reach. */
  exact: [number, number];
  /** The shortest input that can be run. */
  least: number;
}

export interface SizedFile {
  file: string;
  size: number;
}

export interface WeightFile extends SizedFile {
  buffer: string;
  offset: number;
}

/** A file with a Program, and what a device needs to run it. */
export interface Variant extends SizedFile {
  name: string;
  features: GPUFeatureName[];
  limits: Record<string, number>;
  /** What the adapter's info must say. */
  adapter: Partial<Pick<GPUAdapterInfo, "vendor" | "isFallbackAdapter">>;
}

export interface Program {
  /** The WGSL of each kernel. */
  kernels: string[];
  /** The size of each buffer that is not downloaded, by its name. */
  buffers: Record<string, number>;
  /** Run once: they compute the forms of the weights that follow from others. */
  setup: Dispatch[];
  plans: Plan[];
  /** For each input and then each output, the kernel that converts a picture. */
  pictures: (number | null)[];
  /** The kernel that rounds a result to float16. */
  halves: number;
}

export interface Plan {
  steps: Step[];
  /** The same in strips, which is faster for a large picture that goes to an array. */
  strips: Step[] | null;
}

/** Dispatches that run once for each tile. */
export interface Step {
  inputs: Operand[];
  outputs: Operand[];
  /** For each tile, where it starts in each input and then in each output. */
  tiles: Shape[][];
  dispatches: Dispatch[];
  /** A word in which a kernel leaves the number of one of `failures`, counted from 1. */
  status: BufferRange | null;
  failures: string[];
}

export interface Operand {
  /** Values are numbered: the plan's inputs, its outputs, then those between its steps. */
  value: number;
  dtype: DType;
  shape: Shape;
  tile: Shape;
  range: BufferRange;
  /** Whether no later step needs the value. */
  last: boolean;
}

/** The name of a buffer, an offset and a size. */
export type BufferRange = [string, number, number];

export interface Dispatch {
  kernel: number;
  /** By binding number: a range of a buffer, or the words of a uniform block. */
  storage: [number, BufferRange][];
  uniforms: [number, number[]][];
  /** The binding of the uniform block whose first three words are the first workgroup. */
  grid: number;
  groups: [number, number, number];
  /** An estimate of its arithmetic operations. */
  work: number;
}
