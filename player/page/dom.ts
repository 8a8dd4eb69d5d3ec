// The elements of index.html. All text from a model goes in through textContent.

import type { Progress } from "wgconv";

export const byId = <Element = HTMLElement>(id: string) => document.getElementById(id) as Element;

export const sourceCanvas = byId<HTMLCanvasElement>("source");
export const resultCanvas = byId<HTMLCanvasElement>("result");

export const element = (tag: string, text = "") =>
  Object.assign(document.createElement(tag), { textContent: text });

export const contextOf = (canvas: HTMLCanvasElement) =>
  canvas.getContext("2d") as CanvasRenderingContext2D;

/** Give a canvas a picture and its size. */
export function paint(canvas: HTMLCanvasElement, image: ImageBitmap): CanvasRenderingContext2D {
  Object.assign(canvas, { width: image.width, height: image.height });
  const context = contextOf(canvas);
  context.drawImage(image, 0, 0);
  return context;
}

export function say(text: string, isError = false): void {
  Object.assign(byId("status"), { textContent: text, className: isError ? "error" : "" });
  byId("progress").hidden = true;
}

/** Say what is being done, with a bar that moves until there is progress to show. */
export function sayBusy(text: string): void {
  say(text);
  byId("progress").removeAttribute("value");
  byId("progress").hidden = false;
}

export function noteResult(text: string): void {
  byId("result-note").textContent = text;
}

export function showProgress({ loaded, total }: Progress): void {
  if (loaded < total) byId<HTMLProgressElement>("progress").value = loaded / total;
  else byId("progress").removeAttribute("value");
}
