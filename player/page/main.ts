// A page that tries the model beside it.

import type * as wgconv from "wgconv";
import { showBoxes } from "./boxes";
import { showClasses } from "./classes";
import {
  byId,
  noteResult,
  paint,
  resultCanvas,
  say,
  sayBusy,
  showProgress,
  sourceCanvas,
} from "./dom";
import { showMask } from "./mask";
import { allowZoom, showPicture } from "./picture";
import { showPorts } from "./ports";
import { asJson, type Saved, save } from "./saving";

const PLAYER = "./wgconv.js";
const TIMED_RUNS = 20;
const TIMING_MS = 3000;

type Results = Record<string, wgconv.Result>;

const fileInput = byId<HTMLInputElement>("file");
const saveButton = byId<HTMLButtonElement>("save");

let model: wgconv.Model;
let picture: { image: ImageBitmap; stem: string } | undefined;
let saved: Saved | undefined;
let running = new AbortController();

const takesPicture = () => model.inputs.length === 1 && !!model.inputs[0].picture;

const duration = (ms: number) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** Stop the work in hand, and do this. */
async function attempt(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) say(error instanceof Error ? error.message : `${error}`, true);
  }
  saveButton.disabled = !saved;
}

async function start(signal: AbortSignal): Promise<void> {
  sayBusy("Loading the model…");
  const began = performance.now();
  const { load }: typeof wgconv = await import(PLAYER);
  model = await load("model.json", { onProgress: showProgress });
  const { name, precision, weights, task } = model.manifest;
  const megabytes = weights.reduce((sum, { size }) => sum + size, 0) / 1e6;
  const { vendor, architecture, isFallbackAdapter } = model.device.adapterInfo ?? {};
  const gpu = [vendor, architecture].filter(Boolean).join(" ") || "this device's GPU";
  const adapter = isFallbackAdapter ? "a software adapter, which is slow" : gpu;
  document.title = byId("name").textContent = name;
  byId("about").textContent = `${megabytes.toFixed(1)} MB of ${precision} weights, on ${adapter}`;
  byId("choose").hidden = byId("drop").hidden = !takesPicture();
  byId<HTMLButtonElement>("time").disabled = false;
  if (task?.kind === "picture") allowZoom();
  showPorts(model, {});
  say(`Loaded in ${duration(performance.now() - began)}.`);
  if (!takesPicture()) await time(signal);
}

async function open(file?: File): Promise<void> {
  await loading;
  if (!file || !model || !takesPicture()) return;
  await attempt(async (signal) => {
    const image = await createImageBitmap(file, { premultiplyAlpha: "none" }).catch(() => {
      throw new Error(`${file.name} is not a picture that this browser can read.`);
    });
    signal.throwIfAborted();
    picture = { image, stem: file.name.replace(/\.[^.]*$/, "") };
    showOriginal(image, file.name);
    sayBusy("Running…");
    const began = performance.now();
    const results = await run(signal);
    const taken = performance.now() - began;
    signal.throwIfAborted();
    saved = show(results);
    say(`Done in ${duration(taken)}.`);
  });
}

function showOriginal(image: ImageBitmap, name: string): void {
  saved = undefined;
  paint(sourceCanvas, image);
  resultCanvas.width = resultCanvas.height = 0;
  noteResult("");
  byId("source-note").textContent = `${name}, ${image.width}×${image.height}`;
  byId("classes").replaceChildren();
  byId("views").classList.remove("zoomed");
  byId("drop").hidden = saveButton.disabled = true;
  byId("views").hidden = false;
}

/** Run on the picture, or else on zeros and ones. A picture that comes out is drawn. */
function run(signal: AbortSignal): Promise<Results> {
  const { task } = model.manifest;
  const inputs = model.inputs.map((port) => [port.name, picture?.image ?? sample(port)]);
  const drawn = picture && task?.kind === "picture" ? [model.outputs[task.output].name] : [];
  const to = Object.fromEntries(drawn.map((name) => [name, resultCanvas]));
  return model.run(Object.fromEntries(inputs), { signal, onProgress: showProgress, to });
}

function sample({ dtype, shapes: [shape] }: wgconv.Port): wgconv.Input {
  const length = shape.reduce((a, b) => a * b, 1);
  return { shape, data: dtype === "float32" ? new Float32Array(length) : Array(length).fill(1) };
}

async function time(signal: AbortSignal): Promise<void> {
  sayBusy("Timing…");
  const times = [];
  const end = performance.now() + TIMING_MS;
  let results = await run(signal); // The first run may build pipelines.
  do {
    const began = performance.now();
    results = await run(signal);
    times.push(performance.now() - began);
  } while (times.length < TIMED_RUNS && performance.now() < end);
  signal.throwIfAborted();
  saved = show(results);
  const median = times.sort((a, b) => a - b)[times.length >> 1];
  const data = picture ? "this picture" : "sample inputs";
  say(`${duration(median)} a run on ${data}: the median of ${times.length}.`);
}

function show(results: Results): Saved {
  const { manifest } = model;
  const { task } = manifest;
  const outputs = model.outputs.map(({ name }) => results[name]);
  showPorts(model, results);
  if (!picture || !task) {
    noteResult("is listed below");
    return asJson("result", results);
  }
  switch (task.kind) {
    case "classes":
      return showClasses(manifest, outputs[task.output]);
    case "mask":
      return showMask(manifest, outputs[task.output], picture.image);
    case "boxes":
      return showBoxes(manifest, task, outputs, picture.image);
    case "picture":
      return showPicture(manifest, picture.image);
  }
}

byId("choose").onclick = byId("drop").onclick = () => fileInput.click();
byId("time").onclick = () => attempt(time);
fileInput.onchange = () => {
  open(fileInput.files?.[0]);
  fileInput.value = ""; // Or choosing the same file again would do nothing.
};
saveButton.onclick = () =>
  saved && save(picture?.stem ?? "sample", saved).catch((error) => say(error.message, true));
addEventListener("paste", (event) => open(event.clipboardData?.files[0]));
for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(event.dataTransfer?.files[0]);
  });
}
// From a file, the browser would load neither the player nor the model, and the page says so.
const loading = location.protocol === "file:" ? undefined : attempt(start);
