"""Models from MNN's quantiser. MNN runs each layer on the inputs that it has here."""

import json

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import from_onnx, peer

pytestmark = pytest.mark.slow

WINDOW = "kernel_shape = [3, 3], strides = [1, 1], pads = [1, 1, 1, 1]"
# Each layer's result, with its operator, the results that it reads, and its weights.
LAYERS = {
    "a": (f"Conv <{WINDOW}>", "x", "w"),
    "b": ("HardSwish", "a", ""),
    "c": (f"Conv <{WINDOW}, group = 8>", "b", "depthwise"),
    "d": ("Add", "c a", ""),
    "e": (f"AveragePool <{WINDOW}, count_include_pad = 1>", "d", ""),
    "f": ("GlobalAveragePool", "e", ""),
    "g": ("Mul", "d f", ""),
    "h": ("PRelu", "g", "slopes"),
    "i": ("Abs", "h", ""),
    "j": (f"MaxPool <{WINDOW}>", "i", ""),
    "y": (f"ConvTranspose <{WINDOW}>", "j", "up"),
    "z": ("Softmax <axis = 1>", "d", ""),
}
SHAPES = {"w": (8, 3, 3, 3), "depthwise": (8, 1, 3, 3), "slopes": (8,), "up": (8, 8, 3, 3)}


def calibrated(folder, pixels, **settings):
    image = pytest.importorskip("PIL.Image")
    lines = [
        f"{name} = {operator} ({', '.join([*reads.split(), weights]).strip(', ')})"
        for name, (operator, reads, weights) in LAYERS.items()
    ]
    text = f"""(float[1, 3, 8, 8] x) => (float[1, 8, 8, 8] y, float[1, 8, 8, 8] z) {{
        {" ".join(lines)} }}"""
    weights = {name: noise(*shape) / 3 for name, shape in SHAPES.items()}
    path = from_onnx(folder, text, **weights)
    (folder / "in").mkdir()
    for index, picture in enumerate(pixels):
        image.fromarray(picture).save(folder / "in" / f"{index}.png")
    settings |= {"width": 8, "height": 8, "mean": [128] * 3, "normal": [1 / 128] * 3}
    (folder / "c.json").write_text(
        json.dumps({"format": "RGB", "path": f"{folder}/in/"} | settings)
    )
    peer.apart(peer.calibrate, path, folder / "int8.mnn", folder / "c.json")
    return folder / "int8.mnn"


@pytest.mark.parametrize("settings", [{}, {"skip_quant_op_names": ["c"]}], ids=str)
def test_each_layer_is_within_a_step_of_mnn(settings, tmp_path, device):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 8, 3), np.uint8)
    path = calibrated(tmp_path, pixels, **settings)
    # Brighter than anything in the calibration, so that values are clipped.
    x = pixels[:1].transpose(0, 3, 1, 2) / np.float32(128)
    ours = wgconv.load(path, device=device, outputs=[*LAYERS])(x) | {"x": x}
    for name, (_, reads, _) in LAYERS.items():
        inputs = [(ours[each], "NCHW" if each == "x" else "NC4HW4") for each in reads.split()]
        (theirs,) = peer.apart(peer.run, path, reads.split(), [name], inputs)
        step = np.diff(np.unique(theirs)).min()
        assert abs(ours[name] - theirs).max() <= 1.001 * step, name


def test_in_fp16_a_maximum_keeps_its_step(tmp_path, device):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 8, 3), np.uint8)
    path, x = calibrated(tmp_path, pixels), noise(1, 3, 8, 8)
    source, pooled = wgconv.load(path, "fp16", device, outputs=["i", "j"])(x).values()
    assert_close(pooled.max((2, 3)), source.max((2, 3)), 1e-3)
