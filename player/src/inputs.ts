// A call's inputs: checked, and copied as they are at the call.

import type { Input, Port, Shape } from "wgconv";
import { COPY_SRC, type Fault, type Gpu, isBuffer, TENSOR } from "./gpu";
import { ARRAYS, arrayKind } from "./shapes";

/** The player's own copy of an input. It has one of `bytes`, `buffer` and `image`. */
export interface Snapshot {
  bytes?: Uint8Array<ArrayBuffer>;
  buffer?: GPUBuffer;
  image?: ImageBitmap;
  /** The shape, where the caller has named one. */
  shape?: Shape;
  /** Those of copying a buffer. */
  faults?: Fault[];
}

export const wrongInput = (port: Port, expected: string) =>
  new TypeError(`input "${port.name}": expected ${expected}`);

/** Such as "Object", "Array" or "ImageData". */
const classOf = (item: unknown) => Object.prototype.toString.call(item).slice(8, -1);

export function checkNames(given: unknown, ports: Port[], kind: string): void {
  const names = ports.map((port) => port.name);
  const expected = `expected an object with the ${kind}s ${JSON.stringify(names)}`;
  if (classOf(given) !== "Object") throw new TypeError(`${expected}, got ${classOf(given)}`);
  const unknown = Object.keys(given as object).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new TypeError(`${expected}, got "${unknown}"`);
}

export async function snapshot(
  gpu: Gpu,
  port: Port,
  inputs: Record<string, Input>,
): Promise<Snapshot> {
  if (!Object.hasOwn(inputs, port.name)) throw new TypeError(`input "${port.name}" is missing`);
  const given = inputs[port.name];
  const { data, shape } = "shape" in Object(given) ? Object(given) : { data: given, shape: null };
  if (isBuffer(data)) {
    if (!(data.usage & COPY_SRC)) throw wrongInput(port, "a buffer with the usage COPY_SRC");
    const [buffer, faults] = gpu.withhold(() => copyOf(gpu, data));
    return { buffer, shape, faults };
  }
  if (Array.isArray(data) || arrayKind(data)) {
    return { bytes: new Uint8Array(converted(port, data as unknown[]).buffer), shape };
  }
  const kinds = `a ${ARRAYS[port.dtype].name}, { data, shape } or a GPUBuffer`;
  if (!port.picture) throw wrongInput(port, kinds);
  try {
    return { image: await createImageBitmap(data, { premultiplyAlpha: "none" }) };
  } catch (error) {
    // A TypeError only lists all that a picture may be.
    const got = error instanceof TypeError ? `; got ${classOf(data)}` : ` (${error})`;
    throw wrongInput(port, `${kinds}, or a picture that can be read${got}`);
  }
}

export function releaseSnapshot(gpu: Gpu, { buffer, image }: Snapshot): void {
  if (buffer) gpu.release(buffer);
  image?.close();
}

function copyOf(gpu: Gpu, source: GPUBuffer): GPUBuffer {
  const buffer = gpu.borrow(source.size, TENSOR);
  gpu.submit((encoder) => encoder.copyBufferToBuffer(source, 0, buffer, 0, buffer.size));
  return buffer;
}

/** A new array of the port's type. Integers are converted only where that is exact. */
function converted(port: Port, elements: unknown[]): { buffer: ArrayBuffer } {
  const { dtype } = port;
  const array = new ARRAYS[dtype](elements.length);
  const isFloat = dtype === "float32";
  const kind = arrayKind(elements) ?? "Array";
  if (isFloat ? kind.startsWith("Float") : kind === ARRAYS[dtype].name && dtype !== "bool") {
    array.set(elements as never);
    return array;
  }
  // An array of integers is more likely to hold pixels, or the bits of halves, than such floats.
  if (isFloat && /int/i.test(kind)) throw wrongInput(port, `a Float32Array, got ${kind}`);
  for (const [i, element] of elements.entries()) {
    const item = (typeof element === "boolean" ? Number(element) : element) as number | bigint;
    let fits = typeof item === "number" && isFloat;
    if (fits) {
      array[i] = item;
    } else if (typeof item === "bigint" || Number.isInteger(item)) {
      array[i] = array.BYTES_PER_ELEMENT === 8 ? BigInt(item) : Number(item);
      fits = BigInt(array[i]) === BigInt(item) && (dtype !== "bool" || item <= 1);
    }
    if (!fits) throw wrongInput(port, `values that ${dtype} holds, got ${element} at index ${i}`);
  }
  return array;
}
