// A page that tries the model beside it. All text from the model goes in through textContent.

/** @import { Input, Model, Port, Progress, Result } from "./wgconv.js" */

const TOP_CLASSES = 5;
const TIMED_RUNS = 20;
const TIMING_MS = 3000;

const byId = (/** @type {string} */ id) => /** @type {any} */ (document.getElementById(id));
/** @type {HTMLCanvasElement[]} */
const [source, result] = [byId("source"), byId("result")];

/** @type {Model} */
let model;
/** The picture that is shown. @type {{ image: ImageBitmap, stem: string } | undefined} */
let picture;
/** What "Save" writes. @type {{ name: string, blob: () => Promise<Blob> } | undefined} */
let saved;
let running = new AbortController();

/** @type {(tag: string, text?: string) => HTMLElement} */
const element = (tag, text = "") =>
  Object.assign(document.createElement(tag), { textContent: text });

const contextOf = (/** @type {HTMLCanvasElement} */ canvas) =>
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

const duration = (/** @type {number} */ ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

const label = (/** @type {number} */ index) => model.manifest.labels?.[index] ?? `class ${index}`;

/** @type {(text: string, isError?: boolean) => void} */
function say(text, isError = false) {
  Object.assign(byId("status"), { textContent: text, className: isError ? "error" : "" });
  byId("progress").hidden = true;
}

/** @param {Progress} progress */
function showProgress({ loaded, total }) {
  Object.assign(byId("progress"), { hidden: loaded === total, max: total, value: loaded });
}

/** Stop the work in hand, and do this. @param {(signal: AbortSignal) => Promise<void>} work */
async function attempt(work) {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) say(error instanceof Error ? error.message : `${error}`, true);
  }
  byId("save").disabled = !saved;
}

async function start() {
  say("Loading the model…");
  const began = performance.now();
  const { load } = await import("./wgconv.js");
  model = await load("model.json", { onProgress: showProgress });
  const { name, precision, weights, task } = model.manifest;
  const megabytes = weights.reduce((sum, { size }) => sum + size, 0) / 1e6;
  const { vendor, architecture, isFallbackAdapter } = model.device.adapterInfo ?? {};
  const adapter = isFallbackAdapter
    ? "a software adapter, which is slow"
    : `${vendor} ${architecture}`;
  document.title = byId("name").textContent = name;
  byId("about").textContent = `${megabytes.toFixed(1)} MB of ${precision} weights, on ${adapter}`;
  byId("choose").hidden = byId("drop").hidden = !takesPicture();
  byId("time").disabled = false;
  byId("views").className = task?.kind === "picture" ? "pictures" : "";
  showPorts({});
  say(`Loaded in ${duration(performance.now() - began)}.`);
  if (!takesPicture()) await time(running.signal);
}

const takesPicture = () => model.inputs.length === 1 && !!model.inputs[0].picture;

/** @param {Record<string, Result<unknown>>} results */
function showPorts(results) {
  const row = (/** @type {Port} */ port) => {
    const isInput = model.inputs.includes(port);
    const shapes = new Set(port.shapes.map((shape) => shape.join("×") || "scalar"));
    const tiles = model.manifest.tiling ? ", in tiles for any size" : "";
    const data = isInput ? undefined : new Map(Object.entries(results)).get(port.name)?.data;
    const all = ArrayBuffer.isView(data) ? /** @type {Float32Array} */ (data) : [];
    const first = Array.from(all.slice(0, 4), (value) => +Number(value).toPrecision(4));
    const values = first.join(", ") + (all.length > 4 ? ", …" : "");
    const cells = [port.name, port.dtype, [...shapes].join("\n") + tiles, values];
    const line = element("tr");
    line.append(...[isInput ? "input" : "output", ...cells].map((text) => element("td", text)));
    return line;
  };
  byId("ports").replaceChildren(...[...model.inputs, ...model.outputs].map(row));
  byId("ports-card").hidden = false;
}

/** @param {File | null | undefined} file */
async function open(file) {
  if (!file) return;
  await loading;
  if (!model || !takesPicture()) return;
  await attempt(async (signal) => {
    const image = await createImageBitmap(file, { premultiplyAlpha: "none" }).catch(() => {
      throw new Error(`${file.name} is not a picture that this browser can read.`);
    });
    signal.throwIfAborted();
    picture = { image, stem: file.name.replace(/\.[^.]*$/, "") };
    saved = undefined;
    Object.assign(source, { width: image.width, height: image.height });
    contextOf(source).drawImage(image, 0, 0);
    byId("source-note").textContent = `${file.name}, ${image.width}×${image.height}`;
    byId("result-note").textContent = "";
    byId("classes").replaceChildren();
    byId("views").classList.remove("zoomed");
    byId("drop").hidden = byId("save").disabled = true;
    byId("views").hidden = false;
    result.width = result.height = 0;
    say("Running…");
    const began = performance.now();
    const results = await run(signal, showProgress);
    const taken = performance.now() - began;
    signal.throwIfAborted();
    show(results, picture);
    say(`Done in ${duration(taken)}.`);
  });
}

/** Run on the picture, or else on zeros and ones.
 * @param {AbortSignal} signal @param {(progress: Progress) => void} [onProgress] */
function run(signal, onProgress) {
  const { task } = model.manifest;
  /** @type {(port: Port) => Input} */
  const sample = ({ dtype, shapes: [shape] }) => {
    const length = shape.reduce((a, b) => a * b, 1);
    return { shape, data: dtype === "float32" ? new Float32Array(length) : Array(length).fill(1) };
  };
  const inputs = model.inputs.map((port) => [port.name, picture?.image ?? sample(port)]);
  const to = picture && task?.kind === "picture" ? [[model.outputs[task.output].name, result]] : [];
  return model.run(Object.fromEntries(inputs), { signal, onProgress, to: Object.fromEntries(to) });
}

/** @param {AbortSignal} signal */
async function time(signal) {
  say("Timing…");
  const times = [];
  const end = performance.now() + TIMING_MS;
  let results = await run(signal, showProgress); // The first run may build pipelines.
  do {
    const began = performance.now();
    results = await run(signal, showProgress);
    times.push(performance.now() - began);
  } while (times.length < TIMED_RUNS && performance.now() < end);
  signal.throwIfAborted();
  show(results, picture);
  const median = times.sort((a, b) => a - b)[times.length >> 1];
  const data = picture ? "this picture" : "sample inputs";
  say(`${duration(median)} a run on ${data}: the median of ${times.length}.`);
}

/** @type {(results: Record<string, Result<any>>, shown: typeof picture) => void} */
function show(results, shown) {
  const { task } = model.manifest;
  showPorts(results);
  saved = { name: `${shown?.stem ?? "sample"}-result.json`, blob: async () => asJson(results) };
  if (!shown) return;
  if (!task) {
    byId("result-note").textContent = "is listed below";
    return;
  }
  const output = results[model.outputs[task.output].name];
  if (task.kind === "classes") {
    const top = showClasses(output);
    saved = { name: `${shown.stem}-classes.json`, blob: async () => asJson(top) };
    return;
  }
  const canvas = task.kind === "mask" ? showMask(output, shown.image) : showPicture(shown.image);
  saved = {
    name: `${shown.stem}-${task.kind === "mask" ? "mask" : "result"}.png`,
    blob: () => asPng(canvas),
  };
}

/** @param {ImageBitmap} image */
function showPicture(image) {
  const [{ shapes, picture: format }] = model.inputs;
  const [rows, columns, channels] = format?.axes ?? [];
  const fits = shapes.some((one) => one[rows] === image.height && one[columns] === image.width);
  const note = fits || model.manifest.tiling ? "" : ", from the picture resized to fit the model";
  byId("result-note").textContent = `${result.width}×${result.height}${note}. Click to zoom.`;
  if (shapes[0][channels] < 4) {
    // The model knows nothing of transparency, so the result takes the original's.
    const context = contextOf(result);
    context.globalCompositeOperation = "destination-in";
    context.imageSmoothingQuality = "high";
    context.drawImage(image, 0, 0, result.width, result.height);
  }
  return result;
}

/** @param {Result} output */
function showClasses({ data, dtype }) {
  let scores = Array.from(/** @type {Float32Array} */ (data), (n) =>
    dtype === "uint8" ? n / 255 : n,
  );
  if (scores.some((score) => score < 0 || score > 1)) {
    // They are logits. A single one stands against zero.
    const all = scores.length > 1 ? scores : [...scores, 0];
    const most = all.reduce((a, b) => Math.max(a, b));
    const sum = all.reduce((total, score) => total + Math.exp(score - most), 0);
    scores = scores.map((score) => Math.exp(score - most) / sum);
  }
  byId("result-note").textContent = `the top of ${scores.length} classes`;
  return listShares(scores);
}

/** List the largest shares with bars. @param {number[]} shares @param {(index: number) => string} [colour] */
function listShares(shares, colour) {
  const top = shares
    .map((score, index) => ({ index, label: label(index), score }))
    .filter(({ score }) => score > 0 || !colour)
    .sort((a, b) => b.score - a.score)
    .slice(0, TOP_CLASSES);
  const items = top.map(({ index, label, score }) => {
    const [item, bar] = [element("li"), element("div")];
    Object.assign(bar.style, { width: `${100 * score}%`, background: colour?.(index) ?? "" });
    item.append(element("span", label), element("span", `${(100 * score).toFixed(1)}%`), bar);
    return item;
  });
  byId("classes").replaceChildren(...items);
  return top;
}

/** Draw the mask over the picture, and give the mask alone. @param {Result} output @param {ImageBitmap} image */
function showMask(output, image) {
  const { classes, height, width } = bestClasses(output);
  const pixels = new ImageData(width, height);
  const shares = Array(256).fill(0);
  const colours = shares.map((_, index) => maskColour(index));
  for (const [at, index] of classes.entries()) {
    pixels.data.set(colours[index], 4 * at);
    shares[index] += 1 / classes.length;
  }
  const [small, mask] = [pixels, image].map(({ width, height }) =>
    Object.assign(document.createElement("canvas"), { width, height }),
  );
  contextOf(small).putImageData(pixels, 0, 0);
  contextOf(mask).imageSmoothingEnabled = false;
  contextOf(mask).drawImage(small, 0, 0, mask.width, mask.height);
  Object.assign(result, { width: image.width, height: image.height });
  const context = contextOf(result);
  context.drawImage(image, 0, 0);
  context.globalAlpha = 0.6;
  context.drawImage(mask, 0, 0);
  byId("result-note").textContent = `a mask of ${width}×${height}`;
  listShares(shares, (index) => `rgb(${colours[index].slice(0, 3)})`);
  return mask;
}

/** The class of each pixel, from a score for each class, for one class, or the class itself.
 * @param {Result} output */
function bestClasses({ data, shape, dtype }) {
  const sizes = shape.filter((size) => size !== 1);
  const [rows, , channels] = model.inputs[0].picture?.axes ?? [];
  const isLast = channels > rows;
  const [count] = sizes.length > 2 ? sizes.splice(isLast ? 2 : 0, 1) : [1];
  const [height, width] = sizes;
  const [pixelStep, classStep] = isLast ? [count, 1] : [1, height * width];
  const threshold = data.every((value) => value >= 0 && value <= 1) ? 0.5 : 0;
  const classes = new Uint8Array(height * width).map((_, pixel) => {
    const score = (/** @type {number} */ index) => data[pixel * pixelStep + index * classStep];
    if (count === 1) return Number(dtype === "float32" ? score(0) > threshold : score(0));
    let best = 0;
    for (let index = 1; index < count; index++) if (score(index) > score(best)) best = index;
    return best;
  });
  return { classes, height, width };
}

/** Pascal VOC's: the index's bits are dealt out to red, green and blue, from the top down.
 * @param {number} index */
function maskColour(index) {
  const level = (/** @type {number} */ channel) =>
    [0, 1, 2].reduce((sum, turn) => sum + (((index >> (3 * turn + channel)) & 1) << (7 - turn)), 0);
  return [level(0), level(1), level(2), 255];
}

/** @param {unknown} value */
function asJson(value) {
  /** @type {(key: string, item: any) => unknown} */
  const plain = (_, item) => (ArrayBuffer.isView(item) ? Array.from(Object(item), Number) : item);
  return new Blob([JSON.stringify(value, plain)], { type: "application/json" });
}

/** @param {HTMLCanvasElement} canvas @returns {Promise<Blob>} */
async function asPng(canvas) {
  const blob = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!blob) throw new Error("The result is too large for this browser to save.");
  return blob;
}

async function save() {
  if (!saved) return;
  const href = URL.createObjectURL(await saved.blob());
  Object.assign(element("a"), { href, download: saved.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Show both pictures at the result's pixels or closer, around a point. @param {MouseEvent} event */
function zoom({ currentTarget, offsetX, offsetY }) {
  const views = byId("views");
  if (!views.classList.contains("pictures")) return;
  const { clientWidth, clientHeight } = /** @type {HTMLElement} */ (currentTarget);
  views.style.setProperty("--zoom", `${Math.max(result.width, 3 * clientWidth)}px`);
  views.classList.toggle("zoomed");
  for (const frame of frames) {
    frame.scrollLeft = (offsetX / clientWidth) * frame.scrollWidth - frame.clientWidth / 2;
    frame.scrollTop = (offsetY / clientHeight) * frame.scrollHeight - frame.clientHeight / 2;
  }
}

const frames = [...document.querySelectorAll(".frame")];
for (const [index, frame] of frames.entries()) {
  frame.addEventListener("scroll", () =>
    frames[1 - index].scrollTo(frame.scrollLeft, frame.scrollTop),
  );
}
source.onclick = result.onclick = zoom;
byId("choose").onclick = byId("drop").onclick = () => byId("file").click();
byId("file").onchange = () => open(byId("file").files[0]);
byId("time").onclick = () => attempt(time);
byId("save").onclick = () => save().catch((error) => say(error.message, true));
addEventListener("paste", (event) => open(event.clipboardData?.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(/** @type {DragEvent} */ (event).dataTransfer?.files[0]);
  });
}
// From a file, the browser would load neither the player nor the model, and the page says so.
const loading = location.protocol === "file:" ? undefined : attempt(start);
