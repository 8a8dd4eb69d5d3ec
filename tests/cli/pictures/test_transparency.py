import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import RANDOM, pixels_of, run
from tests.frontends.ncnn import models as ncnn
from wgconv.cli.pictures.frames import Frame
from wgconv.cli.pictures.transparency import bleed

YELLOW, BLUE = (250, 220, 60), (10, 20, 200)


def two_sprites():
    sprites = RANDOM.integers(0, 256, (24, 120, 4), np.uint8)
    sprites[..., 3] = 0
    sprites[4:20, 4:16] = (*YELLOW, 255)
    sprites[0:9, 32:40] = (*BLUE, 255)
    return sprites


@pytest.mark.parametrize("options", [(), ("--size", "90x18"), ("--size", "240x48")])
@pytest.mark.parametrize(
    "layer", ["Interp y 1 1 x y 0=3 1=2.0 2=2.0", "Pooling y 1 1 x y 0=1 1=5 2=1 5=1"]
)
def test_what_is_hidden_under_clear_pixels_does_not_stain_the_edges(layer, options, models):
    Image.fromarray(two_sprites()).save("in.png")
    run(ncnn.save(models, ["Input x 0 1 x", layer]), "in.png", "-o", "out.png", *options)
    result = pixels_of("out.png", "RGBA")
    for part, colour in zip(np.hsplit(result, [result.shape[1] // 5]), (YELLOW, BLUE), strict=True):
        assert {tuple(pixel) for pixel in part[part[..., 3] > 0][:, :3]} == {colour}


def test_no_hidden_colour_reaches_the_model_however_far_from_a_sprite():
    first, second = (bleed(Frame(s[..., :3], s[..., 3])) for s in (two_sprites(), two_sprites()))
    np.testing.assert_array_equal(first.pixels, second.pixels)
