import json

import pytest

from tools import corpus
from tools.pipelines import build_on_wgpu
from wgconv import translate

SHADERS = {
    "good.comp": "layout(binding = 0) buffer B { FLOAT x[]; }; void main() { x[0] = FLOAT(N); }",
    "bad.comp": "void main() { missing(); }",
    "wide.comp": "layout(binding = 0) buffer B { bfloat16_t x[]; }; void main() { x[0] = x[1]; }",
}


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "mnn").mkdir()
    rows = []
    for name, text in SHADERS.items():
        (tmp_path / "mnn" / name).write_text(text)
        needs = ["bfloat16"] if name == "wide.comp" else []
        row = {"set": "mnn-buffer", "path": name, "dialect": "mnn", "precision": "fp32"}
        rows.append(row | {"defines": {"N": "2"}, "needs": needs})
    (tmp_path / "manifest.json").write_text(json.dumps(rows))
    return [str(tmp_path / "manifest.json"), str(tmp_path)]


def test_a_row_that_fails_is_counted_shown_and_fails_the_run(device, arguments, capsys):
    assert corpus.main(arguments) == 1
    printed = capsys.readouterr().out
    assert "| mnn-buffer | 2 | 1 | 1 | 1 |" in printed
    assert "1 like mnn-buffer bad.comp" in printed


def test_refusing_what_wgsl_lacks_is_no_failure(device, arguments, capsys):
    assert corpus.main([*arguments, "--only", "good|wide"]) == 0
    assert "| Beyond WGSL | 1 | 0 | 0 | 1 |" in capsys.readouterr().out


def test_an_interface_that_leaves_out_a_binding_does_not_build(device):
    shader = translate(SHADERS["good.comp"], defines={"N": 1})
    interface = json.loads(shader.interface.to_json()) | {"bindings": []}
    with pytest.raises(Exception, match=r"(?i)binding"):
        build_on_wgpu(shader.wgsl, json.dumps(interface))
