"""What an export writes and refuses. None of this needs a browser."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import wgconv
from tests.browser import networks
from tests.browser.networks import conv
from tests.cli.invoke import invoke
from tests.compare import noise
from tests.frontends.onnx import models as onnx
from wgconv import nn
from wgconv.exporter.tasks import task

SUM = "(float[n, k] a, float[m, 1] b) => (float[] y) { y = Add (a, b) }"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "site"


def manifest(folder):
    return json.loads((folder / "model.json").read_bytes())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_player_is_under_10_kb_gzipped(folder):
    wgconv.export(nn.ReLU(), folder, (1, 4))
    assert len(gzip.compress((folder / "wgconv.js").read_bytes())) < 10_000


@pytest.mark.slow
def test_the_command_needs_no_driver(tmp_path, folder):
    command = [sys.executable, "-m", "wgconv", "export", onnx.save(tmp_path, SUM), "-o", folder]
    shapes = ["--shape", "a=2x3", "--shape", "a=2x5", "--shape", "b=2x1"]
    no_driver = {"VK_DRIVER_FILES": str(tmp_path / "none.json"), "WGCONV_DEVICE": "no such GPU"}
    subprocess.run([*command, *shapes], env=os.environ | no_driver, check=True)
    assert manifest(folder)["outputs"][0]["shapes"] == [[2, 3], [2, 5]]
    assert {"index.html", "wgconv.d.ts"} < contents(folder).keys()


@pytest.mark.slow
def test_shapes_and_variants_share_weights_and_the_last_needs_nothing(folder):
    shapes = [(1, 64, 8, 8), (1, 64, 128, 128)]
    wgconv.export(conv(64, 64), folder, shapes, precision="fp16")
    written = manifest(folder)
    assert sum(file["size"] for file in written["weights"]) < 1.1 * 2 * 64 * 64 * 9
    *others, last = written["variants"]
    assert (last["features"], last["limits"], last["adapter"]) == ([], {}, {})
    assert any("shader-f16" in variant["features"] for variant in others)
    assert any(variant["limits"] for variant in others)


def test_sizes_that_depend_on_data_are_refused_with_outputs_that_cut_them_off(tmp_path, folder):
    text = """(float[6] x) => (float[] y) {
        scores = Relu (x)  [find] at = NonZero (scores)  y = Gather (scores, at) }"""
    path = onnx.save(tmp_path, text)
    with pytest.raises(wgconv.ModelError, match=r"'find'.*outputs=\['scores'\]"):
        wgconv.export(path, folder)
    assert not folder.exists()
    assert invoke("export", path, "-o", folder, "--outputs", "scores").status == 0


def test_an_unknown_operator_is_refused_with_the_outputs_before_it(tmp_path, folder):
    text = "(float[6] x) => (float[] y) { scores = Relu (x)  [odd] y = Unheard (scores) }"
    with pytest.raises(wgconv.ModelError, match=r"(?s)'odd'.*outputs=\['scores'\]"):
        wgconv.export(onnx.save(tmp_path, text), folder)


@pytest.mark.parametrize(
    ("shapes", "scores"),
    [
        ([(1, 84, 8400)], "classes"),
        ([(1, 25200, 85)], "objectness"),
        ([(1, 300, 6)], "best"),
        ([(1, 100, 92), (1, 100, 4)], 0),
        ([(1, 1601, 768)], None),
        ([(1, 400, 4)], None),
    ],
    ids=["YOLOv8", "YOLOv5", "YOLOv10", "DETR", "tokens", "no scores"],
)
def test_a_detector_is_known_by_the_shapes_of_its_outputs(shapes, scores):
    picture = {"shapes": [(1, 3, 640, 640)], "picture": {"axes": (2, 3, 1)}}
    outputs = [{"name": "", "dtype": "float32", "shapes": [s], "picture": None} for s in shapes]
    assert (task([picture], outputs, None) or {}).get("scores") == scores


def test_a_layer_in_python_is_refused(folder):
    with pytest.raises(wgconv.ModelError, match=r"layer 1, Custom.* needs the host"):
        wgconv.export(nn.Sequential(nn.ReLU(), nn.Custom(abs)), folder, (1, 4))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.InstanceNorm2d(), r"'1: InstanceNorm2d.* reads whole rows"),
        (nn.AdaptiveAvgPool2d(1), r"'1: AdaptiveAvgPool2d.* does not grow"),
        (nn.Upsample(None, 2, "bilinear", True), r"'1: Upsample.* depends on the picture's size"),
        (conv(7, 3), r"\(1, 7, 256, 256\) is no picture"),
    ],
    ids=["statistics", "pooling", "corners", "channels"],
)
def test_a_model_whose_tiles_would_show_is_refused(layer, message, folder):
    with pytest.raises(wgconv.ModelError, match=f"cannot be tiled.*{message}"):
        wgconv.export(nn.Sequential(conv(3, 3), layer), folder, tiled=True)


def test_a_tile_that_is_all_halo_is_refused_with_the_least_size(folder):
    with pytest.raises(ValueError, match="at least 5×5"):
        wgconv.export(networks.upscaler(), folder, (1, 3, 3, 4), tiled=True)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 1, "the input a: (n, k) has open sizes"),
        (["--shape", "c=2x3"], 1, "['a', 'b'], got one for 'c'"),
        (["--shape", "a=2x3x4"], 1, "expected shape (n, k)"),
        (["--shape", "a=2x-3"], 2, "expected a shape"),
        (["--shape", "a=2x3", "--shape", "2x1"], 2, "name the input"),
        (["--shape", "a=2x3", "--mean", "0.5"], 1, "no input has the shape of one"),
        (["--tiled"], 1, "2 inputs"),
    ],
)
def test_wrong_options_are_named(options, status, message, tmp_path, folder):
    result = invoke("export", onnx.save(tmp_path, SUM), "-o", folder, *options)
    assert result.status == status and message in result.err
    assert not folder.exists()


def test_an_export_replaces_the_last_and_leaves_other_files_alone(folder):
    wgconv.export(nn.PReLU(noise(4)), folder, (1, 4))
    first = contents(folder)
    (folder / "index.html").write_text("edited")
    (folder / "weights-mine.bin").write_text("mine")
    with pytest.warns(UserWarning, match="index.html was kept"):
        wgconv.export(nn.PReLU(2 * noise(4)), folder, (1, 4))
    second = contents(folder)
    assert (second["index.html"], second["weights-mine.bin"]) == (b"edited", b"mine")
    assert len(second) == len(first) + 1 and second.keys() - first.keys() != {"weights-mine.bin"}


def test_a_failed_export_leaves_the_last_whole(folder, monkeypatch):
    wgconv.export(nn.PReLU(noise(4)), folder, (1, 4))
    before = contents(folder)

    def full_disk(*_):
        raise OSError("no space left")

    monkeypatch.setattr("pathlib.Path.write_text", full_disk)
    with pytest.raises(OSError, match="no space"):
        wgconv.export(nn.PReLU(np.ones(4)), folder, (1, 4))
    assert contents(folder) == before


def test_another_programs_model_json_is_not_overwritten(folder):
    folder.mkdir()
    (folder / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(FileExistsError, match="not of an export"):
        wgconv.export(nn.ReLU(), folder, (1, 4))
