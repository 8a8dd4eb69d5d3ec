// page/dom.ts
var byId = (id) => document.getElementById(id);
var sourceCanvas = byId("source");
var resultCanvas = byId("result");
var element = (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text });
var contextOf = (canvas) => canvas.getContext("2d");
function paint(canvas, image) {
  Object.assign(canvas, { width: image.width, height: image.height });
  const context = contextOf(canvas);
  context.drawImage(image, 0, 0);
  return context;
}
function say(text, isError = false) {
  Object.assign(byId("status"), { textContent: text, className: isError ? "error" : "" });
  byId("progress").hidden = true;
}
function sayBusy(text) {
  say(text);
  byId("progress").removeAttribute("value");
  byId("progress").hidden = false;
}
function noteResult(text) {
  byId("result-note").textContent = text;
}
function showProgress({ loaded, total }) {
  if (loaded < total) byId("progress").value = loaded / total;
  else byId("progress").removeAttribute("value");
}

// page/saving.ts
function asJson(suffix, value) {
  const plain = (_, item) => ArrayBuffer.isView(item) ? Array.from(item, Number) : item;
  const blob = async () => new Blob([JSON.stringify(value, plain)], { type: "application/json" });
  return { suffix: `${suffix}.json`, blob };
}
function asPng(suffix, canvas) {
  const blob = async () => {
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    if (!png) throw new Error("The result is too large for this browser to save.");
    return png;
  };
  return { suffix: `${suffix}.png`, blob };
}
async function save(stem, { suffix, blob }) {
  const href = URL.createObjectURL(await blob());
  Object.assign(document.createElement("a"), { href, download: `${stem}-${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 6e4);
}

// page/classes.ts
var TOP_CLASSES = 5;
var labelOf = ({ labels }, index) => labels?.[index] ?? `class ${index}`;
var areLogits = (scores) => scores.some((score) => score < 0 || score > 1);
var largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
var sigmoid = (logit) => 1 / (1 + Math.exp(-logit));
function softmax(logits) {
  const most = largest(logits);
  const weights = logits.map((logit) => Math.exp(logit - most));
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}
function showClasses(manifest, { data, dtype }) {
  let scores = Array.from(data, (n) => dtype === "uint8" ? n / 255 : n);
  if (areLogits(scores)) scores = scores.length > 1 ? softmax(scores) : scores.map(sigmoid);
  const top = topClasses(manifest, scores);
  noteResult(`the top of ${scores.length} classes`);
  listScores(top);
  return asJson("classes", top);
}
function topClasses(manifest, scores) {
  return scores.map((score, index) => ({ index, label: labelOf(manifest, index), score })).sort((a, b) => b.score - a.score).slice(0, TOP_CLASSES);
}
function listScores(scores, colour) {
  const items = scores.map(({ index, label, score }) => {
    const [item, bar] = [element("li"), element("div")];
    Object.assign(bar.style, { width: `${100 * score}%`, background: colour?.(index) ?? "" });
    item.append(element("span", label), element("span", `${(100 * score).toFixed(1)}%`), bar);
    return item;
  });
  byId("classes").replaceChildren(...items);
}

// page/detections.ts
var LEAST_SCORE = 0.3;
var MOST_OVERLAP = 0.5;
var MOST_DETECTIONS = 300;
function detections(task, outputs, sides) {
  const rows = candidates(outputs[task.output], task.axis);
  const boxes = corners(rows, sides);
  const found = bestClasses(task, outputs, rows).map((best, i) => ({ ...best, box: boxes[i] }));
  const kept = [];
  for (const one of found.filter((x) => x.score >= LEAST_SCORE).sort((a, b) => b.score - a.score)) {
    const repeats = ({ index, box }) => index === one.index && overlap(box, one.box) > MOST_OVERLAP;
    if (!kept.some(repeats) && kept.push(one) === MOST_DETECTIONS) break;
  }
  return kept;
}
function candidates({ data, shape }, axis) {
  const [count, length] = [shape[axis], shape[3 - axis]];
  const [down, across] = axis === 1 ? [length, 1] : [1, count];
  return Array.from(
    { length: count },
    (_, row) => Array.from({ length }, (_2, column) => Number(data[row * down + column * across]))
  );
}
function corners(rows, sides) {
  const used = rows.filter((row) => new Set(row.slice(0, 4)).size > 1);
  const most = (test) => used.filter(test).length >= 0.9 * used.length;
  if (!most(([, , x, y]) => x >= 0 && y >= 0)) {
    throw new Error("The model gives offsets from anchors, which this page cannot make boxes of.");
  }
  const areCorners = most(([left, top, right, bottom]) => left <= right && top <= bottom);
  const areShares = most((row) => largest(row.slice(0, 4)) < 2);
  return rows.map(([x, y, u, v]) => {
    const box = areCorners ? [x, y, u, v] : [x - u / 2, y - v / 2, x + u / 2, y + v / 2];
    return areShares ? box : box.map((at, i) => at / sides[i % 2]);
  });
}
function bestClasses({ scores, classes }, outputs, rows) {
  if (scores === "best") return rows.map(([, , , , score, index]) => ({ index, score }));
  let table;
  if (typeof scores === "number") {
    const output = outputs[scores];
    table = ofObjects(probabilities(candidates(output, output.shape.indexOf(rows.length, 1))));
  } else if (scores === "objectness") {
    table = rows.map((row) => row.slice(5, 5 + classes).map((score) => score * row[4]));
  } else {
    table = rows.map((row) => row.slice(4, 4 + classes));
  }
  return table.map((row) => ({ index: row.indexOf(largest(row)), score: largest(row) }));
}
function probabilities(table) {
  if (!table.some(areLogits)) return table;
  const compete = table.filter((row) => largest(row) > 0).length > table.length / 2;
  return table.map((row) => compete ? softmax(row) : row.map(sigmoid));
}
function ofObjects(table) {
  const background = [0, -1].find(
    (column) => table.filter((row) => (row.at(column) ?? 0) > 0.5).length > table.length / 2
  );
  return background === void 0 ? table : table.map((row) => row.with(background, 0));
}
function overlap(a, b) {
  const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);
  const shared = area(a.map((at, i) => (i < 2 ? Math.max : Math.min)(at, b[i])));
  return shared / (area(a) + area(b) - shared);
}

// page/boxes.ts
var LISTED = 8;
var GOLDEN_ANGLE = 137.5;
var boxColour = (index) => `oklch(0.8 0.17 ${150 + index * GOLDEN_ANGLE})`;
function showBoxes(manifest, task, outputs, image) {
  const pixels = [image.width, image.height];
  const found = detections(task, outputs, seenSides(manifest, image)).map(({ box, ...rest }) => ({
    ...rest,
    label: labelOf(manifest, rest.index),
    box: box.map((share, i) => Math.round(Math.min(Math.max(share, 0), 1) * pixels[i % 2]))
  }));
  const context = paint(resultCanvas, image);
  for (const one of found.toReversed()) drawBox(context, one);
  const count = found.length === 1 ? "1 box" : `${found.length} boxes`;
  noteResult(`${count} with a score of ${100 * LEAST_SCORE}% or more`);
  listScores(found.slice(0, LISTED), boxColour);
  return asJson("boxes", found);
}
function seenSides({ inputs: [{ picture: picture2, shapes }] }, image) {
  const [rows, columns] = picture2?.axes ?? [];
  const misfit = ([width, height]) => Math.hypot(Math.log(width / image.width), Math.log(height / image.height));
  return shapes.map((one) => [one[columns], one[rows]]).sort((a, b) => misfit(a) - misfit(b))[0];
}
function drawBox(context, found) {
  const { canvas } = context;
  const [left, top, right, bottom] = found.box;
  const unit = Math.max(canvas.width / canvas.clientWidth, canvas.height / canvas.clientHeight);
  context.lineWidth = 2 * unit;
  context.strokeStyle = context.fillStyle = boxColour(found.index);
  context.strokeRect(left, top, right - left, bottom - top);
  const text = ` ${found.label} ${Math.round(100 * found.score)}% `;
  context.font = `600 ${12 * unit}px system-ui, sans-serif`;
  const [width, height] = [context.measureText(text).width, 17 * unit];
  const [x, y] = [Math.min(left - unit, canvas.width - width), Math.max(top - height, 0)];
  context.fillRect(x, y, width, height);
  context.fillStyle = "black";
  context.fillText(text, x, y + 13 * unit);
}

// page/mask.ts
function showMask(manifest, output, image) {
  const { classes, height, width } = bestClasses2(manifest, output);
  const pixels = new ImageData(width, height);
  const shares = Array(256).fill(0);
  const colours = shares.map((_, index) => maskColour(index));
  for (const [at, index] of classes.entries()) {
    pixels.data.set(colours[index], 4 * at);
    shares[index] += 1 / classes.length;
  }
  const [small, mask] = [pixels, image].map(
    ({ width: width2, height: height2 }) => Object.assign(document.createElement("canvas"), { width: width2, height: height2 })
  );
  contextOf(small).putImageData(pixels, 0, 0);
  contextOf(mask).imageSmoothingEnabled = false;
  contextOf(mask).drawImage(small, 0, 0, mask.width, mask.height);
  const context = paint(resultCanvas, image);
  context.globalAlpha = 0.6;
  context.drawImage(mask, 0, 0);
  noteResult(`a mask of ${width}×${height}`);
  const present = topClasses(manifest, shares).filter(({ score }) => score > 0);
  listScores(present, (index) => `rgb(${colours[index].slice(0, 3)})`);
  return asPng("mask", mask);
}
function bestClasses2({ inputs }, { data, shape, dtype }) {
  const sizes = shape.filter((size) => size !== 1);
  const [rows, , channels] = inputs[0].picture?.axes ?? [];
  const isLast = channels > rows;
  const [count] = sizes.length > 2 ? sizes.splice(isLast ? 2 : 0, 1) : [1];
  const [height, width] = sizes;
  const [pixelStep, classStep] = isLast ? [count, 1] : [1, height * width];
  const threshold = data.every((value) => value >= 0 && value <= 1) ? 0.5 : 0;
  const classes = new Uint8Array(height * width).map((_, pixel) => {
    const score = (index) => data[pixel * pixelStep + index * classStep];
    if (count === 1) return Number(dtype === "float32" ? score(0) > threshold : score(0));
    let best = 0;
    for (let index = 1; index < count; index++) if (score(index) > score(best)) best = index;
    return best;
  });
  return { classes, height, width };
}
function maskColour(index) {
  const level = (channel) => [0, 1, 2].reduce((sum, turn) => sum + ((index >> 3 * turn + channel & 1) << 7 - turn), 0);
  return [level(0), level(1), level(2), 255];
}

// page/picture.ts
var frames = [...document.querySelectorAll(".frame")];
function showPicture({ inputs, tiling }, image) {
  const [{ shapes, picture: picture2 }] = inputs;
  const [rows, columns, channels] = picture2?.axes ?? [];
  const { width, height } = resultCanvas;
  const fits = shapes.some((one) => one[rows] === image.height && one[columns] === image.width);
  const resized = fits || tiling ? "" : ", from the picture resized to fit the model";
  noteResult(`${width}×${height}${resized}. Click to zoom.`);
  if (shapes[0][channels] < 4) {
    const context = contextOf(resultCanvas);
    context.globalCompositeOperation = "destination-in";
    context.imageSmoothingQuality = "high";
    context.drawImage(image, 0, 0, width, height);
  }
  return asPng("result", resultCanvas);
}
function allowZoom() {
  byId("views").className = "pictures";
  sourceCanvas.onclick = resultCanvas.onclick = zoom;
  for (const [index, frame] of frames.entries()) {
    const follow = () => frames[1 - index].scrollTo(frame.scrollLeft, frame.scrollTop);
    frame.addEventListener("scroll", follow);
  }
}
function zoom({ currentTarget, offsetX, offsetY }) {
  const views = byId("views");
  const { clientWidth, clientHeight } = currentTarget;
  views.style.setProperty("--zoom", `${Math.max(resultCanvas.width, 3 * clientWidth)}px`);
  views.classList.toggle("zoomed");
  for (const frame of frames) {
    frame.scrollLeft = offsetX / clientWidth * frame.scrollWidth - frame.clientWidth / 2;
    frame.scrollTop = offsetY / clientHeight * frame.scrollHeight - frame.clientHeight / 2;
  }
}

// page/ports.ts
var FIRST_VALUES = 4;
function showPorts(model2, results) {
  const byName = new Map(Object.entries(results));
  const row = (side, port, data) => {
    const shapes = new Set(port.shapes.map((shape) => shape.join("×") || "scalar"));
    const tiles = model2.manifest.tiling ? ", in tiles for any size" : "";
    const cells = [side, port.name, port.dtype, [...shapes].join("\n") + tiles, firstValues(data)];
    const line = element("tr");
    line.append(...cells.map((text) => element("td", text)));
    return line;
  };
  byId("ports").replaceChildren(
    ...model2.inputs.map((port) => row("input", port)),
    ...model2.outputs.map((port) => row("output", port, byName.get(port.name)?.data))
  );
  byId("ports-card").hidden = false;
}
function firstValues(data) {
  const all = ArrayBuffer.isView(data) ? data : [];
  const first = Array.from(all.slice(0, FIRST_VALUES), (value) => +Number(value).toPrecision(4));
  return first.join(", ") + (all.length > FIRST_VALUES ? ", …" : "");
}

// page/main.ts
var PLAYER = "./wgconv.js";
var TIMED_RUNS = 20;
var TIMING_MS = 3e3;
var fileInput = byId("file");
var saveButton = byId("save");
var model;
var picture;
var saved;
var running = new AbortController();
var takesPicture = () => model.inputs.length === 1 && !!model.inputs[0].picture;
var duration = (ms) => ms < 1e3 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1e3).toFixed(1)} s`;
async function attempt(work) {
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
async function start(signal) {
  sayBusy("Loading the model…");
  const began = performance.now();
  const { load } = await import(PLAYER);
  model = await load("model.json", { onProgress: showProgress });
  const { name, precision, weights, task } = model.manifest;
  const megabytes = weights.reduce((sum, { size }) => sum + size, 0) / 1e6;
  const { vendor, architecture, isFallbackAdapter } = model.device.adapterInfo ?? {};
  const gpu = [vendor, architecture].filter(Boolean).join(" ") || "this device's GPU";
  const adapter = isFallbackAdapter ? "a software adapter, which is slow" : gpu;
  document.title = byId("name").textContent = name;
  byId("about").textContent = `${megabytes.toFixed(1)} MB of ${precision} weights, on ${adapter}`;
  byId("choose").hidden = byId("drop").hidden = !takesPicture();
  byId("time").disabled = false;
  if (task?.kind === "picture") allowZoom();
  showPorts(model, {});
  say(`Loaded in ${duration(performance.now() - began)}.`);
  if (!takesPicture()) await time(signal);
}
async function open(file) {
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
function showOriginal(image, name) {
  saved = void 0;
  paint(sourceCanvas, image);
  resultCanvas.width = resultCanvas.height = 0;
  noteResult("");
  byId("source-note").textContent = `${name}, ${image.width}×${image.height}`;
  byId("classes").replaceChildren();
  byId("views").classList.remove("zoomed");
  byId("drop").hidden = saveButton.disabled = true;
  byId("views").hidden = false;
}
function run(signal) {
  const { task } = model.manifest;
  const inputs = model.inputs.map((port) => [port.name, picture?.image ?? sample(port)]);
  const drawn = picture && task?.kind === "picture" ? [model.outputs[task.output].name] : [];
  const to = Object.fromEntries(drawn.map((name) => [name, resultCanvas]));
  return model.run(Object.fromEntries(inputs), { signal, onProgress: showProgress, to });
}
function sample({ dtype, shapes: [shape] }) {
  const length = shape.reduce((a, b) => a * b, 1);
  return { shape, data: dtype === "float32" ? new Float32Array(length) : Array(length).fill(1) };
}
async function time(signal) {
  sayBusy("Timing…");
  const times = [];
  const end = performance.now() + TIMING_MS;
  let results = await run(signal);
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
function show(results) {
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
  fileInput.value = "";
};
saveButton.onclick = () => saved && save(picture?.stem ?? "sample", saved).catch((error) => say(error.message, true));
addEventListener("paste", (event) => open(event.clipboardData?.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(event.dataTransfer?.files[0]);
  });
}
var loading = location.protocol === "file:" ? void 0 : attempt(start);
