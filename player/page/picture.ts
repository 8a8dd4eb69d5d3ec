// A picture that the player has drawn, and zooming into it beside the original.

import type { Manifest } from "wgconv";
import { byId, contextOf, noteResult, resultCanvas, sourceCanvas } from "./dom";
import { asPng, type Saved } from "./saving";

const frames = [...document.querySelectorAll(".frame")];

export function showPicture({ inputs, tiling }: Manifest, image: ImageBitmap): Saved {
  const [{ shapes, picture }] = inputs;
  const [rows, columns, channels] = picture?.axes ?? [];
  const { width, height } = resultCanvas;
  const fits = shapes.some((one) => one[rows] === image.height && one[columns] === image.width);
  const resized = fits || tiling ? "" : ", from the picture resized to fit the model";
  noteResult(`${width}×${height}${resized}. Click to zoom.`);
  if (shapes[0][channels] < 4) {
    // The model knows nothing of transparency, so the result takes the original's.
    const context = contextOf(resultCanvas);
    context.globalCompositeOperation = "destination-in";
    context.imageSmoothingQuality = "high";
    context.drawImage(image, 0, 0, width, height);
  }
  return asPng("result", resultCanvas);
}

export function allowZoom(): void {
  byId("views").className = "pictures";
  sourceCanvas.onclick = resultCanvas.onclick = zoom;
  for (const [index, frame] of frames.entries()) {
    const follow = () => frames[1 - index].scrollTo(frame.scrollLeft, frame.scrollTop);
    frame.addEventListener("scroll", follow);
  }
}

/** Show both pictures at the result's pixels or closer, around a point. */
function zoom({ currentTarget, offsetX, offsetY }: MouseEvent): void {
  const views = byId("views");
  const { clientWidth, clientHeight } = currentTarget as HTMLElement;
  views.style.setProperty("--zoom", `${Math.max(resultCanvas.width, 3 * clientWidth)}px`);
  views.classList.toggle("zoomed");
  for (const frame of frames) {
    frame.scrollLeft = (offsetX / clientWidth) * frame.scrollWidth - frame.clientWidth / 2;
    frame.scrollTop = (offsetY / clientHeight) * frame.scrollHeight - frame.clientHeight / 2;
  }
}
