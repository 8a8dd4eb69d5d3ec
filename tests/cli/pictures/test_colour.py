import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from tests.cli.samples import COLOURS, doubled, pixels_of, run, unchanged

GREYS = np.arange(8, 248, 5, np.uint8).reshape(6, 8)


def srgb_levels(light):
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def shown(path):
    """The sRGB levels that a colour-managed viewer shows."""
    with Image.open(path) as image:
        if profile := image.info.get("icc_profile"):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        elif gamma := image.info.get("gamma"):
            return srgb_levels((np.asarray(image.convert("RGB")) / 255) ** (1 / gamma))
        return np.asarray(image.convert("RGB"), float)


def with_gamma(gamma):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100000)))
    return {"pnginfo": chunks}


def profile(space, gamma):
    primaries = {"primaries": (0.64, 0.33, 0.3, 0.6, 0.15, 0.06)} if space == "rgb" else {}
    made = imagecodecs.cms_profile(space, whitepoint=(0.3127, 0.329), gamma=gamma, **primaries)
    return {"icc_profile": made}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "bmp"])
@pytest.mark.parametrize(
    ("mode", "tags"),
    [
        ("L", profile("gray", 1.5)),
        ("RGB", profile("rgb", 1.5)),
        ("L", with_gamma(1 / 1.5)),
        ("RGB", with_gamma(1 / 1.5)),
    ],
)
def test_a_tagged_picture_looks_the_same_in_every_format(mode, tags, suffix, channels, models):
    Image.fromarray(GREYS).convert(mode).save("in.png", **tags)
    run(unchanged(models, channels), "in.png", "-o", f"out.{suffix}")
    expected = srgb_levels((GREYS / 255) ** 1.5)
    np.testing.assert_allclose(shown(f"out.{suffix}")[..., 1], expected, atol=2)


@pytest.mark.parametrize("tags", [with_gamma(1), profile("gray", 1)])
def test_a_png_of_16_bits_keeps_its_tags_and_its_levels(tags, models):
    levels = GREYS.astype(np.uint16) * 250
    Image.fromarray(levels).save("in.png", **tags)
    run(unchanged(models, 1), "in.png", "-o", "out.png")
    with Image.open("in.png") as before, Image.open("out.png") as after:
        assert after.info == before.info
        np.testing.assert_array_equal(after, levels)


def test_the_gamma_that_stands_for_srgb_changes_nothing(doubler):
    Image.fromarray(COLOURS).save("in.png", **with_gamma(0.45455))
    run(doubler, "in.png", "-o", "out.bmp")
    np.testing.assert_array_equal(pixels_of("out.bmp"), doubled(COLOURS))
