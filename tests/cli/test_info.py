import numpy as np

from tests.cli.invoke import invoke
from tests.compare import noise
from tests.frontends.ncnn import models as ncnn
from tests.frontends.onnx import models as onnx


def sections(*arguments):
    """The lines under each heading, with single spaces."""
    result = invoke("info", *arguments)
    assert result.status == 0, result.err
    found = {}
    for line in result.out.splitlines()[1:]:
        if line.startswith(" "):
            found[next(reversed(found))].append(" ".join(line.split()))
        else:
            found[line] = []
    return found


def test_ports_operators_weights_and_arithmetic_are_counted(models):
    text = """(uint8[n, 3, h, w] x) => (float[n, 1000] y) {
        floats = Cast <to = 1> (x)
        small = Conv <strides = [2, 2]> (floats, down)
        large = ConvTranspose <strides = [2, 2], group = 2> (small, up)
        mean = ReduceMean <axes = [2, 3], keepdims = 0> (large)
        y = MatMul (mean, head)
    }"""
    weights = {"down": noise(8, 3, 2, 2), "up": noise(8, 5, 2, 2), "head": noise(10, 1000)}
    found = sections(onnx.save(models, text, **weights), "--shape", "x=1x3x200x100")
    assert found["inputs"] == ["x uint8 n x 3 x h x w here 1x3x200x100"]
    assert found["outputs"] == ["y float32 n x 1000 here 1x1000"]
    assert {"Conv 1", "MatMul 1"} < set(found["operators"])
    assert found["weights"] == [f"{96 + 160 + 10_000:,} float32"]
    assert found["arithmetic"][0].startswith("1.29 million ")  # 5000 * (96 + 160) + 10,000
    assert found["refused"] == ["nothing"]


def test_the_weights_in_an_ncnn_models_layers_are_counted(models):
    lines = ["Input x 0 1 x", "Convolution y 1 1 x y 0=4 1=3 4=1 5=1 6=108"]
    found = sections(ncnn.save(models, lines, ncnn.tagged(noise(108)) + noise(4).tobytes()))
    assert found["weights"] == ["112 float32"]
    assert found["arithmetic"][0].startswith("5.42 million ")  # 108 * 224 * 224


def test_what_would_be_refused_is_listed_beside_the_rest(models):
    text = "(float[2] x) => (float[2] y) { a = Add (x, b) y = other.Mystery (a) }"
    found = sections(onnx.save(models, text, b=np.ones(2, "f4")))
    assert found["inputs"] == ["x float32 2"]
    assert ["Mystery" in line for line in found["refused"]] == [True]
    assert found["arithmetic"][0].startswith("at least")
    found = sections(ncnn.save(models, ["Input x 0 1 x", "Mystery y 1 1 x y"]))
    assert ["Mystery" in line for line in found["refused"]] == [True]


def test_a_name_cannot_steer_the_terminal(models):
    path = onnx.save(models, "(float[2] xxxx) => (float[2] y) { y = Neg (xxxx) }")
    path.write_bytes(path.read_bytes().replace(b"xxxx", b"\x1b[2J"))
    result = invoke("info", path)
    assert (result.status, "\x1b" in result.out, "[2J" in result.out) == (0, False, True)


def test_a_shape_must_name_an_input_and_fit_it(doubler):
    assert invoke("info", doubler, "--shape", "other=1x3x4x4").status == 2
    assert invoke("info", doubler, "--shape", "big").status == 2
    assert invoke("info", "gone.onnx").status == 1
