from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import (
    COLOURS,
    LEFT_HALF,
    doubled,
    frames_of,
    pixels_of,
    refusal,
    run,
    save_colours,
)

DURATIONS = [40, 250, 70]


def moving_square():
    frames = np.zeros((3, 12, 12, 4), np.uint8)
    for index, frame in enumerate(frames):
        frame[2:10, 3 * index : 3 * index + 6] = 200, 80 * index, 40, 255
    return frames


def save_animation(name, **options):
    first, *rest = map(Image.fromarray, moving_square())
    options |= {"disposal": 2} if name.endswith("gif") else {"lossless": True}
    first.save(name, save_all=True, append_images=rest, duration=DURATIONS, **options)
    return name


@pytest.mark.parametrize("source", ["gif", "png", "webp"])
@pytest.mark.parametrize("target", ["gif", "png", "webp", "tif"])
def test_every_frame_is_run_and_keeps_its_time_and_transparency(source, target, doubler):
    result = run(doubler, save_animation(f"in.{source}"), "-o", f"out.{target}")
    assert "24x24, 3 frames" in result.out
    frames = frames_of(f"out.{target}")
    for (got, _), before in zip(frames, moving_square(), strict=True):
        opaque = doubled(before[..., 3]) > 0
        np.testing.assert_array_equal(got[..., 3] >= 128, opaque)
        np.testing.assert_array_equal(got[opaque][:, :3], doubled(before)[opaque][:, :3])
    if target == "tif":
        assert "not their timing" in result.err
    else:
        assert [duration for _, duration in frames] == DURATIONS


@pytest.mark.parametrize(
    ("source", "before", "target", "after"),
    [
        ("gif", None, "gif", None),
        ("gif", 0, "gif", 0),
        ("gif", 2, "gif", 2),
        ("gif", None, "webp", 1),
        ("gif", 2, "png", 3),
        ("png", 1, "gif", None),
        ("webp", 0, "png", 0),
    ],
)
def test_an_animation_plays_as_often_as_before(source, before, target, after, doubler):
    options = {} if before is None else {"loop": before}
    run(doubler, save_animation(f"in.{source}", **options), "-o", f"out.{target}")
    with Image.open(f"out.{target}") as image:
        assert image.info.get("loop") == after


def test_the_still_of_an_animated_png_is_no_frame(doubler):
    frames = list(map(Image.fromarray, moving_square()))
    still = Image.new("RGBA", (12, 12), "blue")
    still.save("in.png", save_all=True, append_images=frames, default_image=True, duration=50)
    assert "3 frames" in run(doubler, "in.png", "-o", "out.webp").out


def test_a_format_for_one_picture_says_so_and_an_array_holds_all(doubler):
    assert "first of 3 frames" in run(doubler, save_animation("in.gif"), "-o", "out.jpg").err
    run(doubler, "in.gif", "-o", "out.npy")
    assert (np.load("out.npy")[:, 1, 12, 12:18].max(1) * 255).round().tolist() == [0, 80, 160]


def test_a_cube_map_does_not_lose_its_faces_unseen(doubler):
    face = bytearray(Path(save_colours("in.dds")).read_bytes())
    face[113] = 0xFE
    Path("in.dds").write_bytes(face + face[128:] * 5)
    assert "cube map" in refusal(doubler, "in.dds", "-o", "out.dds")


def test_the_second_picture_in_a_cameras_jpeg_is_no_frame(doubler):
    save_colours("in.jpg", format="MPO", save_all=True, append_images=[Image.new("RGB", (2, 2))])
    assert "(16x12)" in run(doubler, "in.jpg", "-o", "out.png").out


@pytest.mark.parametrize(
    "suffix", ["dds", "gif", "ico", "tga", "qoi", "sgi", "jp2", "webp", "tif", "avif"]
)
def test_formats_that_can_hold_transparency_keep_it_at_the_reported_size(suffix, doubler):
    Image.fromarray(np.dstack([COLOURS, LEFT_HALF])).save("in.png")
    result = run(doubler, "in.png", "-o", f"out.{suffix}")
    assert (result.err, "(16x12)" in result.out) == ("", True)
    opacity = pixels_of(f"out.{suffix}", "RGBA")[..., 3]
    np.testing.assert_array_equal(opacity >= 128, doubled(LEFT_HALF) > 0)


@pytest.mark.parametrize(("suffix", "size"), [("ico", "129"), ("webp", "9000x1"), ("icns", "8")])
def test_a_size_that_the_format_cannot_hold_is_refused(suffix, size, doubler):
    assert "holds" in refusal(doubler, save_colours(), "-o", f"out.{suffix}", "--size", size)
    assert not Path(f"out.{suffix}").exists()
