import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import parse
from tests.runtime.shaders import SCALE
from wgconv import nn
from wgconv.compiler import shader as shader_module

ADD = "(float[n] x) => (float[n] y) { s = Add (x, w)  y = Relu (s) }"


def reloaded(item):
    return pickle.loads(pickle.dumps(item))


def test_a_model_and_a_layer_run_in_another_process(device, tmp_path):
    model = wgconv.load(parse(ADD, w=np.float32([1, 2])), device=device, outputs=["s"])
    layer = nn.Sequential(nn.Linear(np.eye(2) * 3), nn.ReLU(), device=device)
    model(np.zeros(2))
    (tmp_path / "both").write_bytes(pickle.dumps((model, layer)))
    script = "import pickle; m, f = pickle.load(open('both', 'rb')); print(f(m([-2, 1])))"
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.stdout.decode().strip() == "[0. 9.]", run.stderr


def test_a_pickled_model_holds_its_files_and_options(tmp_path):
    w, path = noise(300), tmp_path / "model.onnx"
    onnx.save(parse(ADD, w=w), path, save_as_external_data=True, location="weights")
    stored = pickle.dumps(wgconv.load(path, "fp16", memory_budget="2G"))
    for file in tmp_path.iterdir():
        file.unlink()
    model = reloaded(pickle.loads(stored))
    assert model.precision == "fp16"
    assert_close(model(np.zeros(300)), np.maximum(w, 0), 1e-3)


def test_a_large_model_whose_file_has_changed_is_not_pickled(tmp_path, monkeypatch):
    monkeypatch.setattr("wgconv.frontends.files._KEPT_BYTES", 0)
    onnx.save(parse(ADD, w=noise(3)), tmp_path / "model.onnx")
    model = wgconv.load(tmp_path / "model.onnx")
    onnx.save(parse(ADD, w=noise(4)), tmp_path / "model.onnx")
    with pytest.raises(wgconv.ModelError, match="has changed"):
        pickle.dumps(model)


def test_a_pickled_layer_has_the_weights_that_it_was_built_with():
    weight, bias, x = noise(2, 3), [1.0, 2.0], noise(4, 3)
    wanted = x @ weight.T + np.float32(bias)
    layer = nn.Linear(weight, bias=bias)
    weight[:], bias[0] = 0, 0
    assert_close(layer(x), wanted)
    assert_close(reloaded(layer)(x), wanted)


def test_a_pickled_shader_can_still_be_specialized():
    deep = SCALE.replace("p.factor", " + ".join(["k * p.factor"] * 400))
    deep = deep.replace("void main", "layout(constant_id = 0) const float k = 1;\nvoid main")
    shader = wgconv.translate(deep)
    copy = reloaded(shader)
    assert copy.interface == shader.interface
    assert copy.specialize(constants={"k": 2}).wgsl == shader.specialize(constants={"k": 2}).wgsl


def test_a_shader_of_another_version_says_what_to_do(monkeypatch):
    stored = pickle.dumps(wgconv.translate(SCALE))
    monkeypatch.setattr(shader_module, "__version__", "later")
    with pytest.raises(wgconv.Error, match="translate its source again"):
        pickle.loads(stored)


def test_pickles_of_version_1_still_open():
    """A model that negates, and Sequential(Linear([[1, 2]]), ReLU(), precision="fp16")."""
    model, layer = pickle.loads(Path(__file__).with_name("version_1.pickle").read_bytes())
    assert_close(layer(model([-1, -2])), np.float32([5]))
    assert layer.precision == "fp16"
