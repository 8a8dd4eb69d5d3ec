import re
from pathlib import Path

from tests.frontends.onnx.node_cases import OPERATORS
from wgconv.frontends.ncnn.table import LAYERS


def test_the_manual_lists_every_operator_and_layer():
    text = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
    onnx_part, ncnn_part = (set(re.findall(r"\w+", part)) for part in text.split("\n## ncnn"))
    assert set(OPERATORS) - onnx_part == set()
    assert set(LAYERS) - ncnn_part == set()
