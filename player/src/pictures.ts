// Between pictures and tensors, by the kernels picture_input.comp and picture_output.comp.

import type { Picture, Port, Shape } from "wgconv";
import type { Box } from "./boxes";
import { type Gpu, TENSOR, UNIFORM } from "./gpu";
import { clamp, product, sides } from "./shapes";

const WORKGROUP = [16, 4];
const TEXTURE_USAGE = 2 | 4 | 16; // COPY_DST, TEXTURE_BINDING and RENDER_ATTACHMENT

export type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

/** A port that holds a picture, with the kernel that converts it. */
export interface PicturePort {
  port: Port;
  pipeline: GPUComputePipeline;
}

export interface PictureSource extends PicturePort {
  image: ImageBitmap;
  crop: boolean;
}

export interface PictureTarget extends PicturePort {
  context: Context;
}

export function resizeCanvas(context: Context, width: number, height: number): void {
  const { canvas } = context;
  if (canvas.width === width && canvas.height === height) return;
  Object.assign(canvas, { width, height });
  // A canvas beyond the browser's limits stays blank, and raises no error.
  context.fillRect(0, 0, 1, 1);
  if (context.getImageData(0, 0, 1, 1).data[3]) return;
  canvas.width = 0;
  throw new RangeError(`a canvas of ${width}×${height} is too large for this browser`);
}

export class PictureConverter {
  readonly #gpu: Gpu;
  #texture?: GPUTexture;

  constructor(gpu: Gpu) {
    this.#gpu = gpu;
  }

  /** Fill a box of a tile from a picture, which is resized to the whole value. */
  read(source: PictureSource, box: Box, tile: GPUBufferBinding): void {
    const { port, image, crop } = source;
    const whole = sides(port, box.inValue.shape);
    const pixels = [image.height, image.width];
    const ratios = pixels.map((side, axis) => side / whole[axis]);
    const [y, x] = pixels.map((side, axis) => {
      const step = crop ? Math.min(...ratios) : ratios[axis];
      const start = (side - whole[axis] * step) / 2 + sides(port, box.inValue.start)[axis] * step;
      const end = start + sides(port, box.size)[axis] * step;
      // Only the pixels that the filter reaches are uploaded.
      const first = clamp(Math.floor(start - step - 1), 0, side - 1);
      const count = clamp(Math.ceil(end + step + 1), first + 1, side) - first;
      return { first, count, step, start: start - first };
    });
    const texture = this.#upload(image, [x.first, y.first], [x.count, y.count]);
    this.#convert(source, box, tile, texture, [x.start, y.start, x.step, y.step]);
  }

  /** Draw a box of a tile. Its pixels pass through the host, since a 2D canvas works anywhere. */
  async draw(target: PictureTarget, box: Box, tile: GPUBufferBinding): Promise<void> {
    const [height, width] = sides(target.port, box.size);
    const [top, left] = sides(target.port, box.inValue.start);
    const image = new ImageData(width, height);
    const buffer = this.#gpu.borrow(image.data.length, TENSOR);
    this.#convert(target, box, tile, { buffer }, []);
    const copied = this.#gpu.read({ buffer }, buffer.size, (pixels) => image.data.set(pixels));
    this.#gpu.release(buffer);
    await copied;
    target.context.putImageData(image, left, top);
  }

  destroy(): void {
    this.#texture?.destroy();
  }

  #upload(source: ImageBitmap, origin: number[], size: number[]): GPUTextureView {
    const { device } = this.#gpu;
    if (Math.max(...size) > device.limits.maxTextureDimension2D) {
      const most = device.limits.maxTextureDimension2D;
      throw new RangeError(`a picture that is resized may have sides of at most ${most} pixels`);
    }
    return this.#gpu.guard(() => {
      let texture = this.#texture;
      if (texture?.width !== size[0] || texture.height !== size[1]) {
        texture?.destroy();
        texture = device.createTexture({ size, format: "rgba8unorm", usage: TEXTURE_USAGE });
        this.#texture = texture;
      }
      device.queue.copyExternalImageToTexture({ source, origin }, { texture }, size);
      return texture.createView();
    });
  }

  #convert(
    { port, pipeline }: PicturePort,
    { size, inTile }: Box,
    tile: GPUBufferBinding,
    pixels: GPUBindingResource,
    window: Shape,
  ): void {
    const gpu = this.#gpu;
    const { axes, colours } = port.picture as Picture;
    const [rows, columns, channels] = axes.map((axis) => size[axis]);
    const [down, across, deep] = axes.map((axis) => product(inTile.shape.slice(axis + 1)));
    const [top, left] = sides(port, inTile.start);
    // The block of picture.glsl.
    const words = new Uint32Array(32);
    new Float32Array(words.buffer).set([...colours, ...window]);
    words.set([columns, rows, channels, top * down + left * across, across, down, deep], 24);
    const buffer = gpu.borrow(words.byteLength, UNIFORM);
    gpu.write({ buffer }, words);
    const groups = [Math.ceil(columns / WORKGROUP[0]), Math.ceil(rows / WORKGROUP[1]), 1];
    gpu.dispatch(pipeline, [tile, pixels, { buffer }], groups);
    gpu.release(buffer);
  }
}
