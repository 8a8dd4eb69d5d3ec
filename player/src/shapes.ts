// Element types, and arithmetic on shapes.

import type { DType, Port, Shape } from "wgconv";

export const ARRAYS = {
  float32: Float32Array,
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};

export const product = (sizes: Shape) => sizes.reduce((a, b) => a * b, 1);

export const itemBytes = (dtype: DType) => ARRAYS[dtype].BYTES_PER_ELEMENT;

export const byteLength = (dtype: DType, shape: Shape) => product(shape) * itemBytes(dtype);

/** The name of a typed array's class, even if it comes from another frame. */
export const arrayKind = (item: unknown): string | undefined =>
  ArrayBuffer.isView(item) && "length" in item ? Object(item)[Symbol.toStringTag] : undefined;

export const sameShape = (a: Shape, b: Shape) => `${a}` === `${b}`;

export const roundUp = (n: number, multiple: number) => Math.ceil(n / multiple) * multiple;

export const clamp = (n: number, low: number, high: number) => Math.max(low, Math.min(n, high));

/** The height and the width in the shape of a picture. */
export const sides = (port: Port, shape: Shape) =>
  port.picture?.axes.slice(0, 2).map((axis) => shape[axis]) ?? [];

/** The shape of a picture, with another height and width. */
export const withSides = (port: Port, shape: Shape, sizes: Shape) =>
  shape.map((size, axis) => sizes[port.picture?.axes.indexOf(axis) ?? -1] ?? size);
