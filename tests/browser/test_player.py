"""Exports in Chromium give what wgconv gives in Python, and the player keeps its promises."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import wgconv
from tests.browser import networks
from tests.compare import assert_close, noise
from tests.frontends.onnx import models as onnx
from wgconv import nn

SHAPES = [(1, 3, 24, 32), (1, 3, 32, 24)]
X = noise(*SHAPES[0])
NETWORK = nn.Sequential(nn.Flatten(), nn.Linear(noise(10, X.size)))
UPSCALER = networks.upscaler()

_PICTURE = """
const picture = ({ data, shape }) =>
  new ImageData(new Uint8ClampedArray(data.buffer), shape[1], shape[0]);
"""
_READ = """
const read = async (device, { data, shape, dtype }) => {
  const staging = device.createBuffer({ size: data.size, usage: 9 });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(data, 0, staging, 0, data.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(1);
  return { data: new Float32Array(staging.getMappedRange().slice()), shape, dtype };
};
const upload = (device, { data, shape }) => {
  const buffer = device.createBuffer({ size: data.byteLength, usage: 12 });
  device.queue.writeBuffer(buffer, 0, data);
  return { data: buffer, shape };
};
const device = await (await navigator.gpu.requestAdapter()).requestDevice();
"""


@pytest.fixture(scope="module")
def classifier(site):
    return site.export(NETWORK, SHAPES)


@pytest.fixture(scope="module")
def upscaler(site):
    return site.export(UPSCALER, (1, 3, 16, 20), tiled=True, mean=0.5, std=(1, 2, 4), bgr=True)


def opaque_pixels(height, width):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8)
    pixels[..., 3] = 255
    return pixels


def test_each_shape_agrees_with_python(site, classifier):
    inputs = [noise(*shape) for shape in SHAPES]
    for x, result in zip(
        inputs, site.run(classifier, *({"input": x} for x in inputs)), strict=True
    ):
        assert_close(result["output"], NETWORK(x))


def test_the_baseline_runs_on_a_device_with_default_limits_and_no_features(site, classifier):
    script = """
    const model = await load(url, { device, variant: "baseline" });
    const { output } = await model.run({ input: upload(device, given.x) }, { to: "gpu" });
    model.destroy();
    return read(device, output);
    """
    assert_close(site.script(classifier, _READ + script, x=X), NETWORK(X))


def test_a_result_can_be_mapped_where_it_lands(site, classifier):
    script = """
    const model = await load(url), output = model.device.createBuffer({ size: 40, usage: 9 });
    const result = (await model.run({ input: given.x }, { to: { output } })).output;
    await output.mapAsync(GPUMapMode.READ);
    return { ...result, data: new Float32Array(output.getMappedRange()) };
    """
    assert_close(site.script(classifier, script, x=X), NETWORK(X))


def test_a_new_export_is_loaded_though_the_last_is_in_the_browsers_cache(site):
    folder = site.new_folder()
    for slope in (2, 3):
        wgconv.export(nn.PReLU(np.full(4, slope)), folder, (1, 4))
        os.utime(folder / "model.json", (slope * 1e8,) * 2)  # Browsers keep an old file for long.
        (result,) = site.run(folder, {"input": np.float32([[-1, 0, 1, 2]])})
        assert result["output"].tolist() == [[-slope, 0, 1, 2]]


def test_calls_that_overlap_keep_their_own_inputs_and_results(site, classifier):
    script = """
    const model = await load(url), input = given.x;
    const calls = [0, 1, 2].map((n) => {
      input.data.fill(n, 0, 500);
      return n === 1 ? failure(model.run({ input: [1] })) : model.run({ input });
    });
    return Promise.all(calls);
    """
    first, failed, last = site.script(classifier, script, x=X)
    assert "TypeError" in failed
    for fill, result in ((0, first), (2, last)):
        x = X.copy()
        x.flat[:500] = fill
        assert_close(result["output"], NETWORK(x))


def test_a_buffer_that_cannot_be_read_fails_its_own_call_and_no_other(site, classifier):
    script = """
    const model = await load(url, { device }), gone = upload(device, given.x);
    gone.data.destroy();
    const inputs = [upload(device, given.x), gone, given.x];
    return Promise.all(inputs.map((input) => failure(model.run({ input }))));
    """
    before, failed, after = site.script(classifier, _READ + script, x=X)
    assert before == after == "no error"
    assert "destroyed" in failed


def test_calls_that_overlap_keep_their_own_destinations(site, classifier):
    script = """
    const model = await load(url), to = {}, arrays = [0, 1].map(() => new Float32Array(10));
    await Promise.all(arrays.map((output) =>
      model.run({ input: given.x }, { to: Object.assign(to, { output }) })));
    return arrays.map((data) => ({ data, shape: [1, 10], dtype: "float32" }));
    """
    for result in site.script(classifier, script, x=X):
        assert_close(result, NETWORK(X))


def test_a_wrong_input_is_named(site, classifier):
    cases = {
        "{}": 'input "input" is missing',
        "{ input: x, y: x }": 'the inputs ["input"], got "y"',
        "x.data": 'expected an object with the inputs ["input"]',
        "{ input: x.data.slice(1) }": "[1,3,24,32] (2304 elements) or [1,3,32,24]",
        "{ input: x.data }": "several shapes have that many elements",
        "{ input: { ...x, shape: [1, 3, 48, 16] } }": "got shape [1,3,48,16] with 2304",
        "{ input: new Uint8Array(2304) }": "expected a Float32Array, got Uint8Array",
        "{ input: 'cat.png' }": "or a picture that can be read; got String",
        "{ input: x }, { to: new OffscreenCanvas(1, 1) }": '["output"], got OffscreenCanvas',
        "{ input: ['1'] }": "values that float32 holds, got 1 at index 0",
        "{ input: x }, { to: { output: new OffscreenCanvas(1, 1) } }": "array or a GPUBuffer",
        "{ input: x }, { to: { output: new Float32Array(9) } }": "or Float16Array of 10 elements",
        "{ input: x }, { to: { output: new Int32Array(10) } }": "expected a Float32Array or",
    }
    calls = ", ".join(f"await failure(model.run({arguments}))" for arguments in cases)
    script = f"const model = await load(url), x = given.x; return [{calls}];"
    for got, wanted in zip(site.script(classifier, script, x=X), cases.values(), strict=True):
        assert got.startswith("TypeError") and wanted in got


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("weights-*", None, r"weights-\w+\.bin is missing"),
        ("weights-*", lambda data: data[:-5], r"weights-\w+\.bin is too short"),
        ("weights-*", lambda data: data + b"1234", r"weights-\w+\.bin is longer"),
        ("software-*", lambda data: data[:-5], r"software-\w+\.json is too short"),
        ("model.json", None, "model.json is missing"),
        ("model.json", lambda data: data[:-5], "model.json is cut short"),
        ("model.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "2, newer"),
    ],
)
def test_a_damaged_export_is_named(site, classifier, pattern, change, message):
    folder = shutil.copytree(classifier, site.new_folder())
    (path,) = folder.glob(pattern)
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    assert re.search(message, site.script(folder, "return failure(load(url));"))


def test_no_webgpu_a_lost_device_and_a_destroyed_model_each_say_so(site, classifier):
    script = """
    const [model, other] = [await load(url, { device }), await load(url, { device })];
    other.destroy();
    const destroyed = await failure(other.run({ input: given.x }));
    await model.run({ input: given.x });
    const running = failure(model.run({ input: given.x }));
    device.destroy();
    const lost = [await running, await failure(model.run({ input: given.x }, { to: "gpu" }))];
    Object.defineProperty(navigator, "gpu", { value: undefined, configurable: true });
    const missing = await failure(load(url));
    delete navigator.gpu;
    return [destroyed, ...lost, missing];
    """
    destroyed, *lost, missing = site.script(classifier, _READ + script, x=X)
    assert "the model was destroyed" in destroyed
    assert all("device was lost" in message for message in lost)
    assert "WebGPU is not available" in missing


@pytest.mark.slow
def test_it_runs_in_a_worker_and_reports_progress(site, classifier):
    (classifier / "worker.js").write_text("""
    import { load } from "./wgconv.js";
    onmessage = async ({ data: input }) => {
      const progress = [];
      const model = await load("model.json", { onProgress: (now) => progress.push(now) });
      postMessage([progress.at(-1), await model.run({ input })]);
    };
    """)
    script = """
    const worker = new Worker(new URL("worker.js", url), { type: "module" });
    worker.postMessage(given.x);
    return (await new Promise((resolve) => { worker.onmessage = resolve; })).data;
    """
    progress, result = site.script(classifier, script, x=X)
    size = sum(path.stat().st_size for path in classifier.glob("weights-*"))
    assert progress == {"loaded": size, "total": size}
    assert_close(result["output"], NETWORK(X))


def test_later_calls_make_no_buffers_and_no_pipelines(site, classifier):
    script = """
    const model = await load(url, { device });
    await model.run({ input: given.x });
    const made = [];
    for (const name of ["createBuffer", "createBindGroup", "createComputePipelineAsync"])
      device[name] = () => made.push(name);
    await model.run({ input: given.x });
    return made;
    """
    assert site.script(classifier, _READ + script, x=X) == []


def test_an_aborted_call_and_a_destroyed_model_leave_no_buffer(site, classifier):
    script = """
    const live = new Set(), create = device.createBuffer.bind(device);
    device.createBuffer = (description) => {
      const buffer = create(description);
      live.add(Object.assign(buffer, { destroy: () => live.delete(buffer) }));
      return buffer;
    };
    const model = await load(url, { device }), stop = new AbortController();
    const options = { to: "gpu", signal: stop.signal, onProgress: () => stop.abort() };
    const error = await failure(model.run({ input: given.x }, options));
    model.destroy();
    return [error.split(":")[0], live.size];
    """
    assert site.script(classifier, _READ + script, x=X) == ["AbortError", 0]


@pytest.mark.parametrize("sides", [(37, 53), (16, 21), (5, 41), (1, 1)], ids=str)
def test_tiles_give_the_whole_pictures_result_at_any_size(site, upscaler, sides):
    x = noise(1, 3, *sides)
    (result,) = site.run(upscaler, {"input": x})
    assert_close(result["output"], UPSCALER(x))


@pytest.mark.slow
def test_tiles_go_from_buffer_to_buffer(site, upscaler):
    script = """
    const model = await load(url, { device });
    const { output } = await model.run({ input: upload(device, given.x) }, { to: "gpu" });
    return read(device, output);
    """
    x = noise(1, 3, 19, 27)
    assert_close(site.script(upscaler, _READ + script, x=x), UPSCALER(x))


def test_results_fill_the_callers_arrays_and_halves_are_rounded_to_nearest(site):
    script = """
    const model = await load(url), results = [];
    for (const Kind of [Float32Array, Float16Array]) {
      const output = new Kind(given.x.data.length + 1).subarray(1);
      const result = (await model.run({ input: given.x }, { to: { output } })).output;
      results.push(result.data === output && { ...result, data: output.slice() });
    }
    return results;
    """
    x = np.float32(noise(1, 300_001) * 2.0 ** (np.arange(300_001) % 50 - 30))
    x[0, :8] = 65519, 65520, -np.inf, np.nan, 2049, 2051, 2**-25, 3 * 2**-25
    floats, halves = site.script(site.export(nn.Flatten(), x.shape), script, x=x)
    np.testing.assert_array_equal(floats, x, strict=True)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(halves, np.float16(x), strict=True)


@pytest.mark.slow
def test_tiles_go_to_a_new_array_of_halves(site):
    script = """
    return (await load(url)).run({ input: given.x }, { to: { output: "float16" } });
    """
    x = noise(1, 3, 61, 77)
    folder = site.export(nn.ReLU(), (1, 3, 33, 33), tiled=True)
    np.testing.assert_array_equal(site.script(folder, script, x=x)["output"], np.float16(x.clip(0)))


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["", "worker-src 'none'", "require-trusted-types-for 'script'"])
def test_a_worker_prepares_large_results_where_the_page_allows_one(chromium, site, policy):
    folder = site.export(nn.ReLU(), (1, 1 << 20))
    (folder / "strict.html").write_text(
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    )
    script = """async () => {
      const prepared = new Set(), results = [];
      globalThis.Worker = class extends Worker {
        constructor(url) {
          super(url).addEventListener("message", ({ data }) => prepared.add(data[1].buffer));
        }
      };
      const model = await (await import("./wgconv.js")).load("model.json");
      for (let n = 0; n < 5; n++) {
        results.push((await model.run({ input: new Float32Array(1 << 20).fill(n) })).output.data);
        for (let i = 0; i < 20 && n && !prepared.size; i++)
          await new Promise((resolve) => setTimeout(resolve, 20));
      }
      const right = results.every((data, n) => data.every((value) => value === n));
      return [right, results.some(({ buffer }) => prepared.has(buffer))];
    }"""
    with chromium.new_page() as page:
        page.goto(site.url(folder, "strict.html"))
        assert page.evaluate(script) == [True, not policy]


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        "new Worker(script, options)",
        "new SharedWorker(script, options)",
        "await navigator.serviceWorker.register(script, options)",
    ],
    ids=["dedicated", "shared", "service"],
)
def test_large_results_repeat_in_every_kind_of_worker(site, start):
    folder = site.export(nn.ReLU(), (1, 1 << 20))
    (folder / "worker.js").write_text("""
    import { load } from "./wgconv.js";
    const lasts = load("model.json").then(async (model) => {
      const all = [];
      const input = new Float32Array(1 << 20);
      for (let n = 0; n < 4; n++)
        all.push((await model.run({ input: input.fill(n) })).output.data.at(-1));
      return all;
    });
    const done = lasts.catch(String).then((all) => new BroadcastChannel("lasts").postMessage(all));
    addEventListener("install", (event) => event.waitUntil(done));
    """)
    script = f"""
    const script = new URL("worker.js", url), options = {{ type: "module" }};
    const channel = new BroadcastChannel("lasts");
    const answer = new Promise((resolve) => {{ channel.onmessage = resolve; }});
    globalThis.worker = {start};
    return (await answer).data;
    """
    assert site.script(folder, script) == [0, 1, 2, 3]


def test_a_canvas_and_a_video_frame_are_normalised_and_drawn_back(site, upscaler):
    script = """
    const model = await load(url), source = new OffscreenCanvas(33, 21), results = [];
    source.getContext("2d").putImageData(picture(given.pixels), 0, 0);
    for (const input of [source, new VideoFrame(source, { timestamp: 0 })]) {
      const output = document.createElement("canvas");
      await model.run({ input }, { to: { output } });
      const { data, width, height } = output.getContext("2d").getImageData(0, 0, 66, 42);
      results.push({ data, shape: [output.height, output.width, 4], dtype: "uint8" });
    }
    return results;
    """
    pixels, std = opaque_pixels(21, 33), np.array([1, 2, 4])
    x = ((pixels[..., :3] / 255 - 0.5) / std)[..., ::-1].transpose(2, 0, 1)[None]
    wanted = (UPSCALER(x)[0].transpose(1, 2, 0)[..., ::-1] * std + 0.5).clip(0, 1) * 255
    for drawn in site.script(upscaler, _PICTURE + script, pixels=pixels):
        assert np.abs(drawn[..., :3] - wanted).max() < 0.51
        assert (drawn[..., 3] == 255).all()


def test_a_result_too_wide_for_a_canvas_is_refused(site, upscaler):
    script = """
    const to = { output: document.createElement("canvas") };
    return failure((await load(url)).run({ input: new ImageData(40000, 1) }, { to }));
    """
    assert "80000×2 is too large" in site.script(upscaler, script)


@pytest.mark.slow
def test_a_picture_is_cropped_and_resized_as_pillow_does_it(site, classifier):
    script = "return (await load(url)).run({ input: picture(given.pixels) });"
    pixels = opaque_pixels(60, 100)
    planes = [Image.fromarray(np.float32(pixels[..., c] / 255)) for c in range(3)]
    x = np.array([[p.resize((32, 24), Image.BILINEAR, (10, 0, 90, 60)) for p in planes]])
    assert_close(site.script(classifier, _PICTURE + script, pixels=pixels)["output"], NETWORK(x))


@pytest.mark.slow
def test_integers_constants_and_failures_pass_as_in_python(site, tmp_path):
    text = """
    (int64[1, 3] ids, bool[3] keep) => (float[] rows, int64[] more, bool[] gone, int64[] size) {
        rows = Gather (table, ids)  more = Add (ids, big)  gone = Not (keep)  size = Shape (rows)
    }"""
    path = onnx.save(tmp_path, text, table=noise(5, 2), big=np.int64(2**40))
    script = """
    const model = await load(url), keep = [true, false, 1];
    const wrong = [[[0, 5, 1], keep], [[0, 0.5, 1], keep], [[0, 0, 0], new Uint8Array([0, 2, 0])]];
    const errors = wrong.map(([ids, keep]) => failure(model.run({ ids, keep })));
    return [await model.run({ ids: new Int32Array([4, -1, 0]), keep }), await Promise.all(errors)];
    """
    results, errors = site.script(site.export(path), script)
    for name, wanted in wgconv.load(path)([[4, -1, 0]], [True, False, True]).items():
        assert_close(results[name], wanted)
    assert re.match("RangeError: layer .* out of range", errors[0])
    assert "int64 holds, got 0.5" in errors[1] and "bool holds, got 2" in errors[2]


@pytest.mark.slow
def test_long_work_goes_in_several_submissions_and_slices(site):
    network, x = networks.conv(8, 8, 9), noise(1, 8, 128, 128)
    folder = site.export(network, x.shape)
    script = """
    const model = await load(url, { device });
    const { queue } = device, submit = queue.submit.bind(queue);
    let submissions = 0;
    queue.submit = (buffers) => submit(buffers, submissions++);
    const first = await model.run({ input: given.x }), count = submissions;
    return [[first, await model.run({ input: given.x })], count];
    """
    results, submissions = site.script(folder, _READ + script, x=x)
    (program,) = folder.glob("software-*")
    (step,) = json.loads(program.read_text())["plans"][0]["steps"]
    assert submissions > len(step["dispatches"]) + 1  # The last reads the result back.
    for result in results:
        assert_close(result["output"], network(x))
