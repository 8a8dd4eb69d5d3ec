"""Small pictures and models, and ways to look at what became of them."""

import numpy as np
from PIL import Image, ImageSequence

from tests.cli.invoke import invoke
from tests.frontends.onnx import models as onnx

RANDOM = np.random.default_rng(0)
COLOURS = RANDOM.integers(0, 256, (6, 8, 3), np.uint8)
LEFT_HALF = np.repeat([[255, 0]], 4, 1).repeat(6, 0).astype(np.uint8)


def negation(folder, shape):
    return onnx.save(folder, f"(float[{shape}] x) => (float[] y) {{ y = Neg (x) }}")


def unchanged(folder, channels=3):
    return onnx.save(folder, f"(float[1, {channels}, h, w] x) => (float[] y) {{ y = Max (x, x) }}")


def doubled(pixels):
    return pixels.repeat(2, 0).repeat(2, 1)


def pixels_of(path, mode="RGB"):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode))


def frames_of(path):
    """The RGBA pixels and the duration of each frame."""
    with Image.open(path) as image:
        return [
            (np.asarray(frame.convert("RGBA")), frame.info.get("duration"))
            for frame in ImageSequence.Iterator(image)
        ]


def run(*arguments):
    result = invoke("run", *arguments)
    assert result.status == 0, result.err
    return result


def refusal(*arguments):
    result = invoke("run", *arguments)
    assert result.status == 1, result
    assert "unexpected" not in result.err
    return result.err


def save_colours(name="in.png", **options):
    Image.fromarray(COLOURS).save(name, **options)
    return name
