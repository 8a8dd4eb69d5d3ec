"""Models of each kind and format give in Chromium what they give in Python."""

import json
from dataclasses import replace

import numpy as np
import pytest

import wgconv
from tests.browser import networks
from tests.browser.networks import conv
from tests.compare import assert_close, noise
from tests.frontends.ncnn import models as ncnn
from tests.frontends.onnx import models as onnx
from tests.frontends.onnx.test_quantized import CONVOLUTIONS, QDQ, dynamic, quantized
from tests.frontends.onnx.test_selection import DETECTOR, NUMBERS
from tools.browser.networks import vit
from wgconv import nn
from wgconv.exporter.variants import VARIANTS

pytestmark = pytest.mark.slow


def assert_agrees(site, folder, model, *calls, variant="", tolerance=1e-4):
    for inputs, results in zip(calls, site.run(folder, *calls, variant=variant), strict=True):
        wanted = model(inputs)
        wanted = wanted if isinstance(wanted, dict) else {model.outputs[0].name: wanted}
        assert results.keys() == wanted.keys()
        for name, result in results.items():
            assert_close(result, wanted[name], tolerance)


@pytest.mark.parametrize("variant", ["software", "baseline"])
def test_a_vision_transformer(site, variant):
    model = wgconv.load(vit(48, 32, 2, 2, np.float32))
    assert_agrees(site, site.export(model), model, {"input": noise(1, 3, 48, 48)}, variant=variant)


@pytest.mark.parametrize("variant", ["software", "baseline"])
def test_a_classifier(site, variant):
    network, x = networks.classifier(), noise(1, 3, 24, 32)
    assert_agrees(site, site.export(network, x.shape), network, {"input": x}, variant=variant)


def test_an_ncnn_model(site, tmp_path):
    lines = [
        "Input in 0 1 in",
        "Convolution conv 1 1 in a 0=12 1=3 4=1 5=1 6=324 9=1",
        "PixelShuffle shuffle 1 1 a out 0=2",
    ]
    path = ncnn.save(tmp_path, lines, ncnn.tagged(noise(324)) + ncnn.plain(noise(12)))
    folder = site.export(path, (1, 3, 16, 16), tiled=True)
    assert_agrees(site, folder, wgconv.load(path), {"in": noise(1, 3, 19, 35)})


def test_fp16_runs_without_the_feature(site):
    network, x = networks.classifier(), noise(1, 3, 24, 32)
    folder = site.export(network, x.shape, precision="fp16")
    assert_agrees(site, folder, network, {"input": x}, tolerance=3e-3)


def unet(folder):
    """Its strides give it a period of 4, and it pads in three ways."""
    text = """(float[1, 3, h, w] x) => (float[] y) {
        a = Pad <mode = "reflect"> (x, pads)    b = Conv (a, first)
        c = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (b)
        d = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (c, down)    e = Tanh (d)
        f = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (e, up)
        g = Resize <mode = "linear"> (f, "", twice)    i = Concat <axis = 1> (g, b)
        y = Conv <pads = [1, 1, 1, 1]> (i, last)
    }"""
    weights = {
        "first": (4, 3, 5, 5),
        "down": (4, 4, 3, 3),
        "up": (4, 4, 4, 4),
        "last": (3, 8, 3, 3),
    }
    arrays = {name: 0.2 * noise(*shape) for name, shape in weights.items()}
    pads, twice = np.int64([0, 0, 2, 2] * 2), np.float32([1, 1, 2, 2])
    return onnx.save(folder, text, pads=pads, twice=twice, **arrays)


def test_a_unet_in_tiles_is_exact_and_pads_odd_sizes_with_their_edges(site, tmp_path):
    model = wgconv.load(unet(tmp_path))
    folder = site.export(model, (1, 3, 48, 48), tiled=True)
    inputs = [noise(1, 3, *sides) for sides in [(100, 64), (44, 92), (4, 8), (71, 49), (7, 47)]]
    for x, result in zip(inputs, site.run(folder, *({"x": x} for x in inputs)), strict=True):
        height, width = x.shape[2:]
        padded = np.pad(x, [(0, 0), (0, 0), (0, -height % 4), (0, -width % 4)], "edge")
        assert_close(result["y"], model(padded)[..., :height, :width])


def test_without_a_shape_small_pictures_have_a_plan_of_their_own(site):
    network = networks.upscaler()
    folder = site.export(network, tiled=True)
    calls = [{"input": noise(1, 3, *sides)} for sides in [(64, 63), (65, 30), (9, 129), (300, 257)]]
    assert len(json.loads((folder / "model.json").read_text())["tiling"]["padded"]) == 3
    assert_agrees(site, folder, network, *calls)


def test_tiles_of_convolutions_without_padding_lose_the_same_margin(site):
    network = nn.Sequential(conv(4, 3, 5, padding=0), conv(12, 4, padding=0), nn.PixelShuffle(2))
    folder = site.export(network, (1, 3, 16, 16), tiled=True)
    calls = [{"input": noise(1, 3, *sides)} for sides in [(41, 23), (7, 30)]]
    assert_agrees(site, folder, network, *calls)
    script = "return failure((await load(url)).run({ input: given.x }));"
    assert "at least 7×7" in site.script(folder, script, x=noise(1, 3, 6, 30))


def test_tiles_take_bytes_with_the_channels_last(site, tmp_path):
    text = """(uint8[1, h, w, 3] x) => (uint8[] y) {
        a = Transpose <perm = [0, 3, 1, 2]> (x)
        b = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (a)
        y = Transpose <perm = [0, 2, 3, 1]> (b)
    }"""
    model = wgconv.load(onnx.save(tmp_path, text))
    folder = site.export(model, (1, 9, 9, 3), tiled=True)
    pixels = np.random.default_rng(0).integers(0, 256, (13, 7, 4), np.uint8) | np.uint8(
        [0, 0, 0, 255]
    )
    x = np.ascontiguousarray(pixels[None, ..., :3])
    assert_agrees(site, folder, model, {"x": x})
    script = """
    const x = new ImageData(new Uint8ClampedArray(given.pixels.data), 7, 13);
    const y = new OffscreenCanvas(1, 1);
    await (await load(url)).run({ x }, { to: { y } });
    const { data } = y.getContext("2d").getImageData(0, 0, 7, 13);
    return { data, shape: [1, 13, 7, 4], dtype: "uint8" };
    """
    assert_close(site.script(folder, script, pixels=pixels)[..., :3], model(x))
    script = 'return failure((await load(url)).run(given, { to: "gpu" }));'
    assert "need an array" in site.script(folder, script, x=x)


@pytest.fixture
def small_buffers(monkeypatch):
    """The one variant has bindings of 16 KiB."""
    software = VARIANTS["fp32"][0]
    limits = {**software.limits, "max-storage-buffer-binding-size": 16 << 10}
    monkeypatch.setitem(VARIANTS, "fp32", (replace(software, limits=limits),))


def steps(folder, variant="software"):
    (program,) = folder.glob(f"{variant}-*")
    return json.loads(program.read_text())["plans"][0]["steps"]


def test_weights_and_tensors_beyond_a_binding_go_in_steps(site, small_buffers):
    network = nn.Sequential(conv(4, 3), nn.Flatten(), nn.Linear(0.1 * noise(3, 4 * 40 * 40)))
    x = noise(1, 3, 40, 40)
    folder = site.export(network, x.shape)
    assert len(steps(folder)) > 2
    assert_agrees(site, folder, network, {"input": x})


def test_a_tile_beyond_a_binding_is_tiled_again(site, small_buffers):
    network = networks.upscaler()
    folder = site.export(network, (1, 3, 32, 32), tiled=True)
    assert sum(len(step["tiles"]) for step in steps(folder)) > 1
    calls = [{"input": noise(1, 3, *sides)} for sides in [(45, 70), (9, 33)]]
    assert_agrees(site, folder, network, *calls)


def test_a_picture_goes_to_an_array_in_strips_and_to_a_buffer_whole(site, monkeypatch):
    monkeypatch.setattr("wgconv.exporter.strips._STRIP_SECONDS", 0)
    monkeypatch.setattr("wgconv.exporter.strips._COPIED_BYTES", 1e11)
    network, x = networks.upscaler(), noise(1, 3, 91, 20)
    script = """
    const model = await load(url, { variant: "baseline" }), totals = [], results = [];
    const onProgress = ({ loaded, total }) => loaded === total && totals.push(total);
    for (const to of [{}, { output: new Float16Array(3 * 182 * 40) }, "gpu"])
      results.push((await model.run({ input: given.x }, { to, onProgress })).output);
    return [totals, ...results.slice(0, 2)];
    """
    totals, floats, halves = site.script(site.export(network, x.shape), script, x=x)
    assert totals == [3, 3, 1]
    assert_close(floats, network(x))
    np.testing.assert_array_equal(halves, np.float16(floats))


def test_a_grid_beyond_the_limit_of_an_axis_is_cut(site, monkeypatch):
    monkeypatch.setattr("wgconv.exporter.kernels.MOST_GROUPS", 3)
    network, x = networks.upscaler(), noise(1, 3, 20, 20)
    folder = site.export(network, x.shape)
    assert max(max(one["groups"]) for one in steps(folder)[0]["dispatches"]) == 3
    assert_agrees(site, folder, network, {"input": x})


@pytest.mark.parametrize("variant", ["software", "baseline"])
def test_a_detector_that_fills_its_survivors_up_to_a_fixed_size(site, tmp_path, variant):
    path = onnx.save(tmp_path, DETECTOR, most=np.int64([99]), **NUMBERS)
    model, rng = wgconv.load(path, outputs=["y"]), np.random.default_rng(0)
    boxes, ranks = np.float32(rng.integers(0, 20, (40, 4))), np.float32(rng.permutation(40))
    calls = [{"boxes": boxes, "scores": ranks + count - 39} for count in (17, 0, 3)]
    assert_agrees(site, site.export(model), model, *calls, variant=variant)


def test_a_wide_lstm_repeats_its_dispatch_for_each_step(site, tmp_path):
    text = "(float[5, 1, 8] x) => (float[] y) { y = LSTM <hidden_size = 256> (x, w, r) }"
    model = wgconv.load(onnx.save(tmp_path, text, w=noise(1, 1024, 8), r=noise(1, 1024, 256) / 16))
    folder = site.export(model)
    (step,) = steps(folder, "baseline")
    assert max(map(step["dispatches"].count, step["dispatches"])) == 5
    calls = [{"x": factor * noise(5, 1, 8)} for factor in (1, -1)]
    assert_agrees(site, folder, model, *calls, variant="baseline")


def test_minilm_on_integers(site):
    hub = pytest.importorskip("huggingface_hub")
    model = wgconv.load(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    ids = np.int64([[101, 7592, 1010, 2088, 999, 102, 0, 0]])
    inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    assert_agrees(site, site.export(model, ids.shape), model, inputs)


@pytest.mark.parametrize("quantize", [QDQ, dynamic], ids=["QDQ", "dynamic"])
def test_a_quantised_model(site, tmp_path, quantize):
    path, x = quantized(tmp_path, CONVOLUTIONS, quantize)
    model = wgconv.load(path)
    assert_agrees(site, site.export(model, x.shape), model, {"x": x})
