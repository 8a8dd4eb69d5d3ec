"""Pictures cross to the device in their own types, and meet ports of any type there."""

import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import COLOURS, doubled, pixels_of, refusal, run, save_colours
from tests.compare import assert_close
from tests.frontends.onnx import models as onnx
from wgconv.execution.network import Network

PLANES = COLOURS.transpose(2, 0, 1)[None]


def test_a_picture_crosses_as_bytes_both_ways(doubler, monkeypatch):
    call, crossed = Network.__call__, []

    def watched(network, *arrays, **options):
        crossed.extend([*arrays, call(network, *arrays, **options)])
        return crossed[-1]

    monkeypatch.setattr(Network, "__call__", watched)
    run(doubler, save_colours(), "-o", "out.png", "--mean", "0.5", "--bgr")
    assert [array.nbytes for array in crossed] == [COLOURS.size, 4 * COLOURS.size]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_every_level_of_a_byte_survives_the_round_trip(dtype, precision, models):
    model = onnx.save(models, "(float[1, 1, h, w] x) => (float[] y) { y = Relu (x) }")
    step = np.iinfo(dtype).max // 255
    levels = np.resize(np.arange(256) * step, (7, 37)).astype(dtype)
    Image.fromarray(levels).save("in.png")
    run(model, "in.png", "-o", "out.png", "--precision", precision)
    np.testing.assert_array_equal((pixels_of("out.png", None) / step).round(), levels // step)


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("uint8", PLANES),
        ("int32", PLANES),
        ("int8", PLANES - np.int16(128)),
        ("uint16", PLANES * np.uint16(257)),
        ("bool", PLANES > 127),
    ],
)
def test_an_input_of_integers_gets_levels(dtype, expected, models):
    text = f"({dtype}[1, 3, h, w] x) => ({dtype}[] y) {{ y = Identity (x) }}"
    run(onnx.save(models, text), save_colours(), "-o", "out.npy", "--precision", "fp16")
    np.testing.assert_array_equal(np.load("out.npy"), expected.astype(dtype), strict=True)
    run(onnx.save(models, text), "in.png", "-o", "out.png")
    shown = 255 * (COLOURS > 127) if dtype == "bool" else COLOURS
    np.testing.assert_array_equal(pixels_of("out.png"), shown)


@pytest.mark.parametrize("divisor", [1, 255])
def test_floats_from_a_model_of_bytes_may_be_shades_or_levels(divisor, models):
    text = "(uint8[1, 3, h, w] x) => (float[] y) { a = Cast <to = 1> (x) y = Div (a, divisor) }"
    nearly_black = COLOURS // 128
    Image.fromarray(nearly_black).save("in.png")
    run(onnx.save(models, text, divisor=np.float32(divisor)), "in.png", "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png"), nearly_black)


def test_a_scale_for_bytes_applies_as_given_or_is_refused(models):
    model = onnx.save(models, "(uint8[1, h, w, 3] x) => (float[] y) { y = Cast <to = 1> (x) }")
    run(model, save_colours(), "-o", "out.png", "--scale", "255")
    np.testing.assert_array_equal(pixels_of("out.png"), COLOURS)
    assert "cannot hold the -1 to 1" in refusal(
        model, "in.png", "--mean", ".5", "--std", ".5", "-o", "y.npy"
    )


def test_a_grey_model_sees_the_luma(models):
    model = onnx.save(models, "(float[1, h, w] x) => (float[] y) { y = Neg (x) }")
    run(model, save_colours(), "-o", "out.npy")
    assert_close(np.load("out.npy")[0], COLOURS @ [0.299, 0.587, 0.114] / -255, 1e-6)


def test_a_result_may_have_its_channels_at_the_other_end(models):
    text = "(float[1, h, w, 3] x) => (float[] y) { y = Transpose <perm = [0, 3, 1, 2]> (x) }"
    run(onnx.save(models, text), save_colours(), "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png"), COLOURS)


@pytest.mark.parametrize("keep", [0, 1])
def test_a_map_of_classes_is_a_mask(keep, models):
    text = (
        f"(float[1, 3, h, w] x) => (int64[] y) {{ y = ArgMax <axis = 1, keepdims = {keep}> (x) }}"
    )
    run(onnx.save(models, text), save_colours(), "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png", "P"), COLOURS.argmax(2))


def test_the_index_of_a_class_is_not_taken_for_a_score(models):
    text = """(float[1, 3] x) => (int64[1] best, float[1, 3] scores) {
        best = ArgMax <axis = 1, keepdims = 0> (x)
        scores = Softmax (x)
    }"""
    np.save("x.npy", np.log([[0.2, 0.7, 0.1]]))
    assert run(onnx.save(models, text), "x.npy", "--top", "1").out.split()[1:] == ["70.00%", "1"]


def test_a_model_whose_sizes_depend_on_the_picture_takes_one(models):
    text = """(uint8[1, 3, h, w] x) => (uint8[] y) {
        wide = Cast <to = 1> (x)
        most = ReduceMax <keepdims = 0> (wide)
        two = Min (most, limit)
        scales = Pow (two, powers)
        y = Resize <mode = "nearest"> (x, , scales)
    }"""
    model = onnx.save(models, text, limit=np.float32(2), powers=np.float32([0, 0, 1, 1]))
    run(model, save_colours(), "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(COLOURS))
