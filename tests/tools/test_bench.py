"""The benchmark's own logic. Nothing here depends on how fast anything runs."""

import json
import os
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tools import bench
from tools.benchmark import networks
from tools.benchmark.cases import TWENTY, Geometry, LayerCase
from tools.benchmark.measure import Measurement
from tools.benchmark.ncnn_writer import write_ncnn
from tools.benchmark.onnx_writer import to_onnx
from tools.benchmark.ratios import outcomes
from tools.benchmark.reference import evaluate, relative_error
from tools.benchmark.sides import ours
from tools.benchmark.workers import run_tasks

MODELS = {
    "resnet18": partial(networks.resnet18, (1, 3, 32, 32)),
    "mobilenet_v2": partial(networks.mobilenet_v2, (1, 3, 32, 32)),
    "upscaler": partial(networks.upscaler, (1, 3, 6, 8)),
    "transposed": Geometry(8, 12, 4, 4, stride=2, transposed=True).alone,
    "dilated groups": partial(Geometry(8, 8, 6, 3, groups=2, dilation=2).repeated, 3, 3),
    "branches": partial(Geometry(3, 8, 10, 7, stride=2).repeated, 2, 4),
}


@pytest.mark.parametrize("name", MODELS)
def test_onnxruntime_ncnn_and_the_reference_agree_on_a_description(name, tmp_path):
    onnxruntime, ncnn = pytest.importorskip("onnxruntime"), pytest.importorskip("ncnn")
    model = MODELS[name]()
    x = model.sample()
    wanted = evaluate(model, x)

    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    assert relative_error(session.run(None, {"input": x})[0], wanted) < 1e-5

    write_ncnn(model, tmp_path / "model.param")
    net = ncnn.Net()
    net.opt.use_fp16_storage = False
    net.load_param(str(tmp_path / "model.param"))
    net.load_model(str(tmp_path / "model.bin"))
    with net.create_extractor() as extractor:
        extractor.input("input", ncnn.Mat(x[0]).clone())
        assert relative_error(np.array(extractor.extract("output")[1]), wanted) < 1e-5


@pytest.mark.parametrize(
    ("build", "parameters"),
    [
        (networks.resnet18, 11_689_512),
        (networks.resnet50, 25_557_032),
        (networks.mobilenet_v2, 3_504_872),
    ],
)
def test_the_classifiers_have_their_published_sizes(build, parameters):
    learned = [[a.weight, a.bias, *list(a.norm.values())[:2]] for a in build().layers]
    assert sum(a.size for arrays in learned for a in arrays if a is not None) == parameters


def test_long_and_short_models_differ_by_the_timed_layers_alone():
    assert len(TWENTY) == 20
    for _, layer in TWENTY:
        layer = replace(layer, inputs=8, outputs=8 if layer.chains else 12, groups=1)
        short, long = (sorted(a.kind for a in layer.repeated(n, 5).layers) for n in (2, 5))
        assert sorted(short + [layer.alone().output.kind] * 3) == long


def test_a_wrong_output_of_ours_fails_the_measurement(device, monkeypatch):
    def load_slightly_wrong(model, *_):
        return lambda x: evaluate(model, x) * 1.0002

    monkeypatch.setattr(ours, "load", load_slightly_wrong)
    case = LayerCase(section="six", name="", sides=(), geometry=Geometry(4, 4, 4, 3), counts=(2, 4))
    _, result = Measurement(case, "wgconv", "default", device.name)()
    assert result["error"] == pytest.approx(2e-4)
    assert "wrong output" in result["failure"]


def test_a_crash_an_error_or_a_hang_loses_one_result(tmp_path):
    works = partial(iter, [{"prepared": 1}, {"measured": 2}])
    tasks = [partial(os._exit, 7), works, partial(int, "x"), partial(time.sleep, 600), works]
    crash, first, error, hang, last = run_tasks(tasks, 2, timeout=8, log=tmp_path / "log")
    assert crash == {"failure": "crashed with status 7"}
    assert error["failure"].startswith("ValueError")
    assert hang == {"failure": "timed out"}
    assert first == last == {"prepared": 1, "measured": 2}


def results_of(*cases):
    """Results for networks, from lists of (side, seconds)."""
    about = {"section": "networks", "name": "net", "flops": 0, "sides": ["ncnn", "onnxruntime"]}
    timed = [[{"side": a, "setting": "", "seconds": s} for a, s in case] for case in cases]
    return {"cases": [about | {"measurements": measurements} for measurements in timed]}


def test_a_ratio_is_to_the_better_peer_at_its_best_setting():
    first = [("wgconv", 1), ("ncnn", 5), ("ncnn", 2), ("onnxruntime", 3)]
    second = [("wgconv", 1), ("ncnn", 9), ("onnxruntime", 8)]
    [outcome] = outcomes(results_of(first, second))
    assert (outcome.ratios, outcome.mean) == ([2, 8], pytest.approx(4))


def test_a_case_that_no_peer_ran_is_counted_as_missing():
    [outcome] = outcomes(results_of([("wgconv", 1), ("ncnn", 5)], [("wgconv", 1)]))
    assert (outcome.ratios, outcome.cases) == ([5], 2)


def test_a_run_writes_results_that_give_the_same_report(device, tmp_path, monkeypatch, capsys):
    path = tmp_path / "bench.json"
    choice = ["--small", "--sections", "six", "--match", "depthwise", "--sides", "wgconv"]
    monkeypatch.setattr("sys.argv", ["bench", *choice, "-o", str(path)])
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert bench.main() == 0, path.read_text()
    report = capsys.readouterr().out
    [case] = json.loads(path.read_text())["cases"]
    assert case["measurements"][0]["error"] < 1e-5
    assert device.name in report

    monkeypatch.setattr("sys.argv", ["bench", "--show", str(path)])
    assert bench.main() == 0
    assert capsys.readouterr().out == report
