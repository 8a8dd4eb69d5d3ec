from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.cli.samples import COLOURS, RANDOM, doubled, pixels_of, refusal, run, unchanged

SHADES = COLOURS / 255


def seen(name, models, *options):
    """What a model is given for a file, as (height, width, RGBA)."""
    run(unchanged(models, 4), name, "-o", "seen.npy", *options)
    return np.load("seen.npy")[0].transpose(1, 2, 0)


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("u1", 255),
        (">u2", 65535),
        ("i2", 32767),
        ("u4", 2**32 - 1),
        ("i4", 2**31 - 1),
        ("i4", 65535),
        ("f2", 1),
        ("f4", 1),
        ("f4", 255),
        ("f8", 1),
    ],
)
def test_samples_of_every_type_go_in_as_0_to_1(dtype, white, photometric, models):
    shades = SHADES if photometric == "rgb" else SHADES[..., :1]
    levels = (1 - shades if photometric == "miniswhite" else shades) * white
    levels = levels if white == 1 else levels.round()
    tifffile.imwrite("in.tif", levels.squeeze().astype(dtype), photometric=photometric)
    np.testing.assert_allclose(seen("in.tif", models)[..., :3], shades + 0 * SHADES, atol=1e-3)


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_packed_samples_go_in_as_0_to_1(bits, models):
    levels = np.linspace(0, 2**bits - 1, 48).astype("u1" if bits < 8 else "u2").reshape(6, 8)
    tifffile.imwrite("in.tif", levels, bitspersample=bits, photometric="minisblack")
    np.testing.assert_allclose(seen("in.tif", models)[..., 0], levels / (2**bits - 1), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{"compression": "lzw"}, {"tile": (16, 16)}, {"bigtiff": True}, {"planarconfig": "separate"}],
)
def test_the_arrangement_of_samples_makes_no_difference(options, models):
    levels = COLOURS.astype("u2") * 257
    stored = levels.transpose(2, 0, 1) if "planarconfig" in options else levels
    tifffile.imwrite("in.tif", stored, photometric="rgb", **options)
    np.testing.assert_allclose(seen("in.tif", models)[..., :3], SHADES, atol=1e-6)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "YCbCr", "LA", "RGBA"])
def test_pillows_tiffs_look_as_they_do_to_pillow(mode, doubler):
    Image.fromarray(COLOURS).convert(mode).save("in.tif", compression="tiff_lzw")
    run(doubler, "in.tif", "-o", "out.png")
    np.testing.assert_allclose(pixels_of("out.png"), doubled(pixels_of("in.tif")), atol=1)


def test_premultiplied_colours_are_divided_by_their_opacity(models):
    stored = (np.dstack([SHADES, np.ones((6, 8))]) / 2 * 65535).round().astype("u2")
    tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    expected = np.dstack([SHADES, np.full((6, 8), 0.5)])
    np.testing.assert_allclose(seen("in.tif", models), expected, atol=1e-4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_every_orientation_comes_out_upright(orientation, mode, doubler):
    Image.fromarray(COLOURS).convert(mode).save(
        "in.tif", tiffinfo={274: orientation}, compression="tiff_lzw"
    )
    run(doubler, "in.tif", "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(pixels_of("in.tif")))


@pytest.mark.parametrize(
    "levels",
    [COLOURS.astype("u2") * 201, COLOURS.astype("i2") * 20 - 1000, (SHADES * 9 - 2).astype("f4")],
)
def test_a_tiff_comes_out_in_its_own_type_and_units(levels, doubler):
    tifffile.imwrite("in.tif", levels, photometric="rgb")
    run(doubler, "in.tif", "-o", "out.tif")
    result = tifffile.imread("out.tif")
    assert result.dtype == levels.dtype
    np.testing.assert_array_equal(result, doubled(levels))


def test_floats_far_past_white_are_not_clipped_unasked(doubler):
    tifffile.imwrite("in.tif", (SHADES * 40).astype("f4"), photometric="rgb")
    assert "--white" in refusal(doubler, "in.tif", "-o", "out.png")
    run(doubler, "in.tif", "-o", "out.bmp", "--white", "40")
    np.testing.assert_array_equal(pixels_of("out.bmp"), doubled(COLOURS))
    assert "out/in.tif" in run(doubler, "in.tif", "-o", "out/").out


def test_the_level_of_white_is_not_that_of_opacity(models):
    stored = np.dstack([SHADES * 40, np.full((6, 8), 0.5)]).astype("f4")
    tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_allclose(
        seen("in.tif", models, "--white", "40"), stored / [40, 40, 40, 1], 1e-6
    )
    run(unchanged(models), "in.tif", "-o", "out.tif", "--white", "40")
    np.testing.assert_allclose(tifffile.imread("out.tif"), stored, 1e-6)


def test_gaps_marked_with_nan_stay_in_a_tiff_and_fit_nowhere_else(doubler):
    levels = np.where(SHADES < 0.1, np.nan, SHADES).astype("f4")
    tifffile.imwrite("in.tif", levels, photometric="rgb")
    run(doubler, "in.tif", "-o", "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), doubled(levels))
    assert "NaN" in refusal(doubler, "in.tif", "-o", "out.png")


def test_pages_may_differ_and_thumbnails_are_no_pages(doubler):
    pages = [COLOURS, COLOURS[:3].astype("u2") * 200, COLOURS]
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(COLOURS[:2, :2], photometric="rgb", subfiletype=1)
        for page in pages:
            writer.write(page, photometric="rgb")
    run(doubler, "in.tif", "-o", "out/")
    with tifffile.TiffFile("out/in.tif") as result:
        for got, page in zip(result.pages, pages, strict=True):
            np.testing.assert_array_equal(got.asarray(), doubled(page))
    assert "differ in size" in refusal(doubler, "in.tif", "-o", "out.gif")
    assert "differ in size" in refusal(doubler, "in.tif", "-o", "out.npy")


def test_a_file_that_is_cut_short_anywhere_loses_no_page_unseen(doubler):
    first = Image.fromarray(COLOURS)
    first.save("whole.tif", save_all=True, append_images=[first] * 2)
    whole = Path("whole.tif").read_bytes()
    for length in range(4, len(whole) - 20, 37):
        Path("in.tif").write_bytes(whole[:length])
        assert "in.tif" in refusal(doubler, "in.tif", "-o", "out.tif")


def test_a_stack_that_describes_only_its_first_page_keeps_the_rest(models):
    stack = RANDOM.integers(0, 65536, (5, 6, 8), np.uint16)
    tifffile.imwrite("in.tif", stack, imagej=True, truncate=True)
    run(unchanged(models, 1), "in.tif", "-o", "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), stack)
