"""Trained models, which stay out of the repository: $WGCONV_MODELS names a folder of them.

Every .onnx file there is compared with onnxruntime, and every .param with ncnn on the CPU.
The inputs are those of an .npz file of the same name, or else a picture.
ResNet-18's weights are taken from resnet18.safetensors there, or else downloaded.
"""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw

import wgconv
from tests.compare import assert_close
from tests.frontends.ncnn.models import run_ncnn
from tests.frontends.onnx.models import assert_agrees, run_onnxruntime
from tools.benchmark.networks import resnet18
from tools.benchmark.onnx_writer import to_onnx

pytestmark = pytest.mark.slow

FOLDER = Path(os.environ.get("WGCONV_MODELS", Path(__file__).parent / "models"))


def models(pattern):
    absent = pytest.mark.skip(reason=f"needs {pattern} files in the folder $WGCONV_MODELS")
    found = [pytest.param(path, id=path.name) for path in sorted(FOLDER.glob(pattern))]
    return found or [pytest.param(None, marks=absent)]


def scene(shape, seed=0):
    """Boxes of colour with some grain, from 0 to 1: trained layers expect edges and flat areas."""
    random = np.random.default_rng(seed)
    x = np.full(shape, 0.9, np.float32)
    for _ in range(40):
        top, left = (random.integers(size) for size in shape[2:])
        height, width = (random.integers(1, 2 + size // 4) for size in shape[2:])
        x[..., top : top + height, left : left + width] = random.random((*shape[:2], 1, 1))
    return x * 0.95 + random.random(shape, np.float32) * 0.05


def test_resnet18_agrees_with_onnxruntime_and_keeps_its_class_in_fp16(tmp_path, device):
    weights = FOLDER / "resnet18.safetensors"
    if not weights.exists():
        hub = pytest.importorskip("huggingface_hub")
        weights = hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    trained = pytest.importorskip("safetensors.numpy").load_file(weights)
    path = tmp_path / "resnet18.onnx"
    onnx.save(to_onnx(resnet18(trained=trained)), path)
    full, half = (wgconv.load(path, precision, device) for precision in ("fp32", "fp16"))
    for seed in range(3):
        x = (scene((1, 3, 224, 224), seed) - 0.45) / 0.225
        (expected,) = run_onnxruntime(path, x)
        assert_close(full(x), expected, 1e-3)
        assert half(x).argmax() == expected.argmax()


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 1e-2)])
def test_minilm_agrees_with_onnxruntime_at_any_length(precision, tolerance, device):
    hub = pytest.importorskip("huggingface_hub")
    path = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model = wgconv.load(path, precision, device)
    for length in (7, 16):
        tokens = np.random.default_rng(length).integers(1000, 30522, (2, length))
        mask = (np.arange(length) < [[length], [4]]).astype(np.int64)
        assert_agrees(model, path, tokens, mask, 0 * tokens, tolerance=tolerance)


def input_for(model, open_sizes):
    (port,) = model.inputs
    dims = port.shape or [None] * 4
    x = scene([d if isinstance(d, int) else n for d, n in zip(dims, open_sizes, strict=True)])
    # Without lettering, a text detector's output is all zeros.
    label = Image.new("L", (96, 32), 255)
    ImageDraw.Draw(label).text((4, 2), "Exit 42", fill=0, font_size=24)
    x[..., 8:40, :96] = np.asarray(label) / 255
    return x


@pytest.mark.parametrize("path", models("*.onnx"))
def test_an_onnx_model_agrees_with_onnxruntime(path, device):
    model = wgconv.load(path, device=device)
    if path.with_suffix(".npz").exists():
        given = np.load(path.with_suffix(".npz"))
        inputs = [given[port.name] for port in model.inputs]
    else:
        # Text recognisers and direction classifiers are made for lines 48 pixels high.
        height = 48 if {"rec", "cls"} & set(path.stem.split("_")) else 96
        inputs = [input_for(model, (2, 3, height, 192))]
    assert_agrees(model, path, *inputs, tolerance=1e-3)


@pytest.mark.parametrize("path", models("*.param"))
def test_an_ncnn_model_agrees_with_ncnn(path, device):
    model = wgconv.load(path, device=device)
    x = input_for(model, (1, 3, 64, 96))
    result = model(x)
    for name, expected in run_ncnn(path, x).items():
        got = result[name] if isinstance(result, dict) else result
        assert_close(got, expected, 1e-3)
