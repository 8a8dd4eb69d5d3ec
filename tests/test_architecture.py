"""The operator that docs/architecture.md adds works, through both of the readers that it shows."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import wgconv
from tests.compare import assert_close, noise
from wgconv.execution import kernels
from wgconv.frontends.ncnn import table as ncnn_table
from wgconv.frontends.onnx import table as onnx_table

PAGE = (Path(__file__).resolve().parent.parent / "docs/architecture.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The page's names, with its kernel and its rows in place for one test."""
    shaders = shutil.copytree(kernels.SHADERS, tmp_path / "shaders")
    (shaders / "difference.comp").write_text(*blocks("glsl"))
    monkeypatch.setattr(kernels, "SHADERS", shaders)
    monkeypatch.setitem(onnx_table._OPERATORS, ("example", "Difference"), [])
    monkeypatch.setitem(ncnn_table.LAYERS, "Difference", None)
    names = {"__name__": "__main__"}
    exec("\n".join(blocks("python")), names)
    return names


def test_the_pages_own_test_passes(example, device):
    example["test_differences_are_numpys"](device)


def test_both_readers_take_the_new_operator(example, device, tmp_path):
    proto = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17, "example": 1]>
        model (float[1, 2, 3, 4] x) => (float[1, 2, 3, 3] y) { y = example.Difference(x) }""")
    param = tmp_path / "model.param"
    param.write_text("7767517\n2 2\nInput in 0 1 x 0=4 1=3 2=2\nDifference d 1 1 x y 0=2\n")
    param.with_suffix(".bin").touch()
    x = noise(1, 2, 3, 4)
    for source in (proto, param):
        assert_close(wgconv.load(source, device=device)(x), np.diff(x), 1e-6)
