import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.frontends.onnx.models import parse
from wgconv.execution.budget import parse_bytes

HEADED = """(float[n] x, float[n] other) => (float[n] y) {
    inner = Relu (x)
    y = mine.Unknown (inner, other)
}"""


@pytest.mark.parametrize("form", [bytes, bytearray, None])
def test_a_model_may_be_bytes_or_a_proto(form, device):
    proto = parse("(float[n] x) => (float[n] y) { y = Neg (x) }")
    model = wgconv.load(form(proto.SerializeToString()) if form else proto, device=device)
    assert isinstance(model, wgconv.Model)
    assert_close(model([1, -2]), np.float32([-1, 2]))


def test_an_inner_value_needs_neither_what_follows_it_nor_other_inputs(device):
    model = wgconv.load(parse(HEADED), device=device, outputs=["inner"])
    assert [port.name for port in model.inputs + model.outputs] == ["x", "inner"]
    assert_close(model([1, -2]), np.float32([1, 0]))


def test_an_output_that_the_model_lacks_is_named():
    with pytest.raises(wgconv.ModelError, match="nothing gives the output 'iner'"):
        wgconv.load(parse(HEADED), outputs=["iner"])
    with pytest.raises(TypeError, match="a list of names"):
        wgconv.load(parse(HEADED), outputs="inner")


def test_a_device_may_be_named(device):
    model = wgconv.load(parse(HEADED), device=device.name, outputs=["inner"], memory_budget="1M")
    assert_close(model([1, -2]), np.float32([1, 0]))


def test_a_budget_is_written_as_on_the_command_line():
    assert list(map(parse_bytes, ["2G", "512m", "1.5 KiB", "7"])) == [2 << 30, 512 << 20, 1536, 7]
    for wrong in ("2 gigs", "0", "-1G", ""):
        with pytest.raises(ValueError, match="memory_budget"):
            parse_bytes(wrong)


def test_an_inner_value_has_its_type_and_shape_in_its_port():
    text = "(float[2, 3] x) => (bool[2, 3] y) { b = IsNaN (x)  y = Not (b) }"
    (port,) = wgconv.load(parse(text), outputs=["b"]).outputs
    assert (port.shape, port.dtype) == ((2, 3), bool)


def test_an_onnx_file_may_have_any_name(tmp_path):
    (tmp_path / "3f9a").write_bytes(parse(HEADED).SerializeToString())
    assert wgconv.load(tmp_path / "3f9a", outputs=["inner"]).inputs[0].name == "x"
