import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import RANDOM, doubled, pixels_of, run
from tests.frontends.ncnn import models as ncnn
from tests.frontends.onnx import models as onnx
from wgconv.cli.run.padding import find_padding, find_scaling


def per_side(function):
    def output_size(size):
        sides = tuple(map(function, size))
        return sides if min(sides) > 0 else None

    return output_size


@pytest.mark.parametrize(
    ("function", "scale", "margin", "period"),
    [
        (lambda n: 4 * n, 4, 0, 1),
        (lambda n: 2 * (n - 14), 2, 14, 1),
        (lambda n: (n - 36) // 2 * 4, 2, 36, 2),
        (lambda n: (n - 2) // 4 * 4, 1, 2, 4),
        (lambda n: -((14 - n) // 4) * 4, 1, 14, 4),
        (lambda n: -(-n // 8) * 8, 1, 0, 8),
        (lambda n: n // 64 * 64, 1, 0, 64),
        (lambda n: 0 if n % 32 else n, 1, 0, 32),
        (lambda n: 0 if (n - 188) % 16 else n - 184, 1, 184, 16),
        (lambda n: 2 * n + 2, 2, -1, 1),
        (lambda n: n - 1, 1, 1, 1),
        (lambda n: n * 3 // 2, 1.5, 0, 2),
    ],
)
def test_scale_margin_and_multiple_follow_from_the_sizes(function, scale, margin, period):
    scaling = find_scaling(per_side(function))
    assert (scaling[0].scale, scaling[0].margin, scaling[0].period) == (scale, margin, period)
    for size in [(1, 1), (2, 7), (64, 63), (301, 5)]:
        padding = find_padding(per_side(function), scaling, size)
        output = np.empty(per_side(function)(padding.padded_size)[::-1], bool)
        assert output[padding.window].shape[::-1] == tuple(int(side * scale) for side in size)


def test_a_result_of_one_size_has_no_scale():
    assert find_scaling(lambda size: (64, 64)) is None


@pytest.mark.parametrize("shape", [(30, 41), (1, 1), (3, 2)])
def test_a_model_without_padding_sees_the_edges_repeated(shape, models):
    lines = [
        "Input x 0 1 x",
        "Pooling widest 1 1 x a 0=0 1=7 11=3 2=1 5=1",
        "Interp grow 1 1 a y 0=1 1=2.0 2=2.0",
    ]
    pixels = RANDOM.integers(0, 256, (*shape, 3), np.uint8)
    Image.fromarray(pixels).save("in.png")
    run(ncnn.save(models, lines), "in.png", "-o", "out.png")
    padded = np.pad(pixels, ((1, 1), (3, 3), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 7), (0, 1))
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(windows.max((3, 4))))


def test_a_model_that_takes_only_multiples_gives_the_pictures_own_size(models):
    text = """(float[1, 3, h, w] x) => (float[] y) {
        small = SpaceToDepth <blocksize = 8> (x)
        y = DepthToSpace <blocksize = 8> (small)
    }"""
    pixels = RANDOM.integers(1, 256, (13, 18, 4), np.uint8)
    Image.fromarray(pixels).save("in.png")
    run(onnx.save(models, text), "in.png", "-o", "out/")
    np.testing.assert_array_equal(pixels_of("out/in.png", "RGBA"), pixels)


def test_a_model_that_was_exported_at_one_size_is_padded_too(models):
    text = "(float[1, 3, 9, 12] x) => (float[] y) { y = MaxPool <kernel_shape = [3, 3]> (x) }"
    pixels = RANDOM.integers(0, 256, (9, 12, 3), np.uint8)
    Image.fromarray(pixels).save("in.png")
    run(onnx.save(models, text), "in.png", "-o", "out.png")
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
    np.testing.assert_array_equal(pixels_of("out.png"), windows.max((3, 4)))
