"""The networks of ncnn's benchmark, with random weights: $NCNN_SOURCE names a checkout of ncnn."""

import os
from pathlib import Path

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import run_ncnn, save, with_random_weights
from wgconv.frontends.ncnn.param import read_layers

pytestmark = pytest.mark.slow

FOLDER = Path(os.environ.get("NCNN_SOURCE", Path(__file__).parent), "benchmark", "models")

# The side of each network's picture, where its Input layer has none that works.
SIDES = {"FastestDet": 352, "nanodet_m": 320, "vision_transformer": 384, "yolo-fastestv2": 352}


def models(pattern):
    absent = pytest.mark.skip(reason="needs a checkout of ncnn in $NCNN_SOURCE")
    found = [pytest.param(path, id=path.stem) for path in sorted(FOLDER.glob(pattern))]
    return found or [pytest.param(None, marks=absent)]


@pytest.fixture
def folder(tmp_path):
    """The weights take gigabytes, so they do not wait for pytest to clear its folders."""
    yield tmp_path
    for weights in tmp_path.glob("*.bin"):
        weights.unlink()


@pytest.mark.parametrize("source", models("*.param"))
def test_a_network_agrees_with_ncnn(source, folder, device):
    path = with_random_weights(source, folder)
    first, *_, last = read_layers(path)
    side = SIDES.get(source.stem) or first.settings.integer(0, 224)
    x = noise(1, 3, side, side)
    # Random weights leave many scores tied, so what goes into the last layer is compared.
    model = wgconv.load(path, device=device, outputs=[*last.inputs, *last.outputs])
    result = model(x)
    for name, expected in run_ncnn(path, x, outputs=last.inputs).items():
        assert_close(result[name], expected, 1e-3)
    assert np.isfinite(result[last.outputs[0]]).all()


@pytest.mark.parametrize("source", models("llm/*.param"))
def test_a_language_model_lacks_only_its_weights(source):
    with pytest.raises(wgconv.ModelError) as refusal:
        wgconv.load(source)
    (problem,) = str(refusal.value).splitlines()[1:]
    assert ".bin is missing" in problem


@pytest.mark.parametrize("source", models("llm/*decoder*.param"))
def test_a_decoders_first_attention_agrees_with_ncnn(source, tmp_path_factory, folder, device):
    layers = read_layers(source)
    last = next(layer for layer in layers if layer.type == "SDPA")
    lines = source.read_text().splitlines()[2 : last.line]
    path = with_random_weights(save(tmp_path_factory.mktemp("cut"), lines), folder)
    width = next(layer for layer in layers if layer.type == "RMSNorm").settings.integer(0)
    inputs = {"in0": noise(1, 5, width), "in1": noise(1, 5, 5)}
    inputs |= {"in2": np.cos(noise(1, 5, 64)), "in3": np.sin(noise(1, 5, 64))}
    model = wgconv.load(path, device=device, outputs=last.outputs[:1])
    got = model({port.name: inputs.get(port.name, np.zeros(0)) for port in model.inputs})
    assert_close(got, run_ncnn(path, *inputs.values(), outputs=last.outputs[:1])[last.outputs[0]])
