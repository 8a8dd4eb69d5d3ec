import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.cli.invoke import invoke
from tests.cli.samples import (
    COLOURS,
    LEFT_HALF,
    RANDOM,
    doubled,
    negation,
    pixels_of,
    refusal,
    run,
    save_colours,
)
from tests.compare import assert_close, noise
from tests.frontends.ncnn import models as ncnn
from tests.frontends.onnx import models as onnx


def test_a_picture_comes_out_as_a_picture(doubler):
    assert "in.png -> out.png (16x12)" in run(doubler, save_colours(), "-o", "out.png").out
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(COLOURS))


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.png"), ("1", "a.png"), ("P", "a.gif"), ("CMYK", "a.jpg")]
)
def test_other_colour_modes_come_out_as_they_look(mode, name, doubler):
    Image.fromarray(COLOURS).convert(mode).save(name)
    run(doubler, name, "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(pixels_of(name)))


@pytest.mark.parametrize("name", ["in.png", "in.tif", "in.pgm"])
def test_sixteen_bits_are_scaled_and_kept(name, doubler, tmp_path):
    levels = RANDOM.integers(0, 65536, (6, 8), np.uint16)
    Image.fromarray(levels).save(name)
    run(doubler, name, "-o", "out.npy")
    assert_close(np.load("out.npy")[0, 1], doubled(levels) / 65535, 1e-6)
    grey = onnx.save(tmp_path, "(float[1, 1, h, w] x) => (float[] y) { y = Relu (x) }")
    run(grey, name, "-o", "out.png")
    np.testing.assert_array_equal(pixels_of("out.png", None), levels)


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_jpeg_2000_keeps_its_bits_and_its_white(bits, doubler):
    levels = (COLOURS / COLOURS.max() * (2**bits - 1)).astype(np.uint16)
    Path("in.jp2").write_bytes(imagecodecs.jpeg2k_encode(levels, bitspersample=bits))
    run(doubler, "in.jp2", "-o", "out.npy")
    assert_close(np.load("out.npy")[0].transpose(1, 2, 0), doubled(levels) / (2**bits - 1), 1e-5)


def save_deep_png(name, levels):
    """Written here from the format's specification, since Pillow cannot."""
    height, width, channels = levels.shape
    header = struct.pack(">2I5B", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)
    with Path(name).open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, data in ((b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")):
            PngImagePlugin.putchunk(file, kind, data)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_sixteen_bit_colour_and_alpha_keep_their_low_bits(channels, tmp_path):
    levels = RANDOM.integers(0, 65536, (70, 5, channels), np.uint16)
    save_deep_png("in.png", levels)
    same = "(float[1, {}, h, w] x) => (float[] y) {{ y = Relu (x) }}"
    run(onnx.save(tmp_path, same.format(3)), "in.png", "-o", "out.png")
    with_opaque = np.dstack([levels, np.full((70, 5), 65535)])
    rgba = with_opaque[..., [0, 0, 0, 1] if channels == 2 else [0, 1, 2, 3]]
    for name in ("in.png", "out.png"):
        run(onnx.save(tmp_path, same.format(4)), name, "-o", "out.npy")
        np.testing.assert_array_equal(
            (np.load("out.npy")[0] * 65535).round(), rgba.transpose(2, 0, 1)
        )


@pytest.mark.parametrize("kind", ["RGBA", "LA", "palette", "colour key", "16-bit key"])
def test_transparency_is_kept_at_the_new_size(kind, doubler):
    keyed = np.where(LEFT_HALF, 200, 0).astype(np.uint8)
    if kind in ("RGBA", "LA"):
        image = Image.fromarray(COLOURS).convert(kind[:-1])
        image.putalpha(Image.fromarray(LEFT_HALF))
        image.save("in.png")
    elif kind == "16-bit key":
        Image.fromarray(keyed.astype(np.uint16) * 257).save("in.png", transparency=0)
    else:
        image = Image.fromarray(keyed).convert("P" if kind == "palette" else "RGB")
        image.save("in.png", transparency=0 if kind == "palette" else (0, 0, 0))
    run(doubler, "in.png", "-o", "out.png")
    result = pixels_of("out.png", "RGBA")
    assert (result[:, :5, 3] == 255).all()
    assert (result[:, 11:, 3] == 0).all()
    colours = pixels_of("in.png", "RGBA")[..., :3] if kind[-1] == "A" else np.dstack([keyed] * 3)
    # Where the soft edge reaches over clear pixels, it has the colours beside them.
    soft = np.s_[8:11]
    np.testing.assert_array_equal(
        np.delete(result[..., :3], soft, 1), np.delete(doubled(colours), soft, 1)
    )


def test_a_format_without_transparency_gets_white_and_a_note(doubler):
    Image.fromarray(np.dstack([COLOURS, LEFT_HALF])).save("in.png")
    assert "no transparency" in run(doubler, "in.png", "-o", "out.bmp").err
    assert (pixels_of("out.bmp")[:, 11:] == 255).all()


def test_a_rotated_photograph_comes_out_upright(doubler):
    exif = Image.Exif()
    exif[0x0112] = 6
    run(doubler, save_colours("in.jpg", exif=exif), "-o", "out.png")
    upright = np.rot90(pixels_of("in.jpg"), -1)
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(upright))
    with Image.open("out.png") as image:
        assert 0x0112 not in image.getexif()


def test_damaged_exif_does_not_spoil_a_picture(doubler):
    result = run(doubler, save_colours(exif=b"Exif\0\0not a directory of tags"), "-o", "out.png")
    assert not result.err
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(COLOURS))


def test_a_colour_profile_is_carried_over(doubler):
    run(doubler, save_colours(icc_profile=b"wide gamut"), "-o", "out.png")
    with Image.open("out.png") as image:
        assert image.info["icc_profile"] == b"wide gamut"


def test_mean_scale_and_channel_order_apply_and_are_undone(doubler):
    options = ("--mean", "0.1,0.2,0.3", "--scale", "2,4,8", "--bgr")
    run(doubler, save_colours(), "-o", "out.npy", *options)
    expected = (doubled(COLOURS) / 255 - [0.1, 0.2, 0.3]) * [2, 4, 8]
    assert_close(np.load("out.npy")[0], expected.transpose(2, 0, 1)[::-1])
    run(doubler, "in.png", "-o", "out.png", *options)
    np.testing.assert_array_equal(pixels_of("out.png"), doubled(COLOURS))


def test_the_size_comes_from_the_option_or_the_model(doubler, tmp_path):
    run(doubler, save_colours(), "-o", "out.npy", "--size", "5x3")
    assert np.load("out.npy").shape == (1, 3, 6, 10)
    assert "resized to 2x4" in run(negation(tmp_path, "n, 3, 4, 2"), "in.png", "-o", "out.npy").err
    assert np.load("out.npy").shape == (1, 3, 4, 2)


def test_a_channels_last_model_gets_its_picture_so(tmp_path):
    run(negation(tmp_path, "1, h, w, 3"), save_colours(), "-o", "out.npy")
    assert_close(np.load("out.npy")[0], COLOURS / -255)


def test_a_large_picture_is_tiled_without_seams(tmp_path):
    lines = [
        "Input x 0 1 x",
        "Convolution a 1 1 x a 0=32 1=3 4=1 6=864 9=1",
        "Convolution b 1 1 a b 0=12 1=3 4=1 6=3456",
        "PixelShuffle y 1 1 b y 0=2",
    ]
    model = ncnn.save(tmp_path, lines, ncnn.tagged(noise(864)) + ncnn.tagged(noise(3456)))
    pixels = RANDOM.integers(0, 256, (150, 200, 3), np.uint8)
    Image.fromarray(pixels).save("in.png")
    # The hidden layer alone is 3.8 MB.
    run(model, "in.png", "-o", "out.npy", "--memory-budget", "1M")
    x = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
    assert_close(np.load("out.npy"), ncnn.run_ncnn(model, x)["y"])


def test_a_folder_goes_on_past_bad_files(doubler, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    save_colours("in/a.png")
    save_colours("in/a.JPG")
    np.save("in/z.npy", noise(1, 3, 2, 2))
    (source / "b [red].png").write_text("not a picture")
    (source / "c.png").write_bytes((source / "a.png").read_bytes()[:90])
    (source / "d.npy").write_bytes((source / "z.npy").read_bytes()[:-4])
    (source / "notes.txt").write_text("ignored")
    result = invoke("run", doubler, "in", "-o", "out")
    assert result.status == 1
    assert all(name in result.err for name in ("b [red].png", "c.png", "d.npy", "3 done, 3 failed"))
    assert "cannot be read: 1 .txt" in result.err
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["a.JPG.png", "a.png.png", "z.npy"]


def test_several_inputs_and_outputs_go_by_order_and_name(tmp_path):
    text = """(float[3] a, float[3] b) => (float[3] file, float[3] negative) {
        file = Sub (a, b)
        negative = Neg (a)
    }"""
    model = onnx.save(tmp_path, text)
    np.save("a.npy", np.array([3, 2, 1]))
    np.save("b.npy", np.ones(3, ">f8"))
    run(model, "a.npy", "b.npy", "-o", "out.npz")
    with np.load("out.npz") as result:
        assert {k: v.tolist() for k, v in result.items()} == {
            "file": [2, 1, 0],
            "negative": [-3, -2, -1],
        }
    assert ".npz" in invoke("run", model, "a.npy", "b.npy", "-o", "out.npy").err
    assert invoke("run", model, "a.npy", "-o", "out.npz").status == 2


def test_an_input_is_never_overwritten(doubler):
    result = invoke("run", doubler, save_colours(), "-o", ".")
    assert (result.status, "would overwrite" in result.err) == (1, True)
    np.testing.assert_array_equal(pixels_of("in.png"), COLOURS)


def test_a_failed_write_leaves_the_old_output(doubler, tmp_path):
    (tmp_path / "out.xbm").write_text("old")
    save_colours()
    before = set(tmp_path.iterdir())
    assert invoke("run", doubler, "in.png", "-o", "out.xbm").status == 1
    assert (tmp_path / "out.xbm").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


def test_scores_are_no_picture(tmp_path):
    lines = ["Input x 0 1 x", "Pooling y 1 1 x y 0=1 4=1"]
    result = invoke("run", ncnn.save(tmp_path, lines), save_colours(), "-o", "out.png")
    assert (result.status, "y 1x3 and no picture" in result.err) == (1, True)


def test_the_profile_has_a_row_for_each_layer(tmp_path):
    lines = ["Input x 0 1 x", "Interp larger 1 1 x a 0=1 1=2.0 2=2.0", "Sigmoid soft 1 1 a y"]
    rows = run(ncnn.save(tmp_path, lines), save_colours(), "-o", "out.png", "--profile").out
    times = {row.split()[-1]: float(row.split()[0]) for row in rows.splitlines()[2:]}
    assert min(times["larger"], times["soft"]) > 0


@pytest.mark.parametrize(
    "arguments",
    [
        ("-o", "out.doc"),
        ("-o", "out.png", "--size", "0x4"),
        ("-o", "out.png", "--mean", "1,2"),
        ("-o", "out.png", "--scale", "0"),
        ("-o", "out.png", "--precision", "int8"),
        ("-o", "out.png", "--memory-budget", "much"),
        ("-o", "out.png", "--memory-budget", "0"),
        ("-o", ""),
        ("-o", "in.png/out.png"),
        ("other.png", "-o", "out.png"),
    ],
)
def test_bad_usage_has_status_2(arguments, doubler):
    assert invoke("run", doubler, save_colours(), *arguments).status == 2


def test_missing_files_have_status_1(doubler):
    for model, picture in ((doubler, "gone.png"), ("gone.onnx", save_colours())):
        result = invoke("run", model, picture, "-o", "out.png")
        assert (result.status, "gone." in result.err) == (1, True)


@pytest.mark.parametrize("suffix", ["png", "npy"])
def test_a_size_that_cannot_fit_is_refused_before_memory_is_taken(suffix, doubler, monkeypatch):
    monkeypatch.setattr("wgconv.cli.host_memory.capacity", lambda: 16 << 30)
    for size in ("99999", "20000"):  # The second fits, but its result does not.
        message = refusal(doubler, save_colours(), "-o", f"out.{suffix}", "--size", size)
        assert "this machine has 16.0 GiB" in message


@pytest.mark.parametrize("operator", ["Sqrt", "Reciprocal"])
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_result_that_is_not_finite_is_no_picture(operator, precision, models):
    text = f"(float[1, 3, h, w] x) => (float[] y) {{ y = {operator} (x) }}"
    np.save("in.npy", np.tile([1.0, 0.0, -1.0], (1, 3, 2, 1)))
    message = refusal(onnx.save(models, text), "in.npy", "-o", "out.png", "--precision", precision)
    assert "NaN or infinity" in message
    assert ("--precision fp32" in message) == (precision == "fp16")
    assert not Path("out.png").exists()


def test_no_damage_to_an_array_file_stops_a_folder(doubler):
    Path("in").mkdir()
    np.save("in/z.npy", noise(1, 3, 2, 2))
    np.savez_compressed("in/y.npz", noise(1, 3, 2, 2))
    for name in ("z.npy", "y.npz"):
        whole = Path("in", name).read_bytes()
        for at in range(0, 128, 3):
            Path("in", f"{at}-changed-{name}").write_bytes(whole[:at] + b"(" + whole[at + 1 :])
            Path("in", f"{at}-cut-{name}").write_bytes(whole[:at])
    message = refusal(doubler, "in", "-o", "out")
    assert "is not a whole .npy file" in message
    assert np.load("out/y.npy").shape == np.load("out/z.npy").shape == (1, 3, 4, 4)


def test_an_archive_gives_each_input_by_name(models):
    model = onnx.save(models, "(float[2] a, float[2] b) => (float[2] y) { y = Sub (a, b) }")
    np.savez("first.npz", b=[1, 1], a=[5, 7], other=[0])
    np.savez("second.npz", a=[1, 1])
    assert "no array named 'b'" in refusal(model, ".", "-o", "out")
    assert np.load("out/first.npy").tolist() == [4, 6]


def test_a_tree_is_mirrored_and_resumed(doubler):
    Path("in/sub/.hidden").mkdir(parents=True)
    for name in ("a.png", "sub/a.jpg", "sub/.hidden/b.png"):
        save_colours(f"in/{name}")
    arguments = (doubler, "in", "-o", "in/big", "--recursive", "--skip-existing")
    run(*arguments)
    Path("in/big/a.png").write_text("kept")
    Path("in/big/sub/a.png").unlink()
    assert "1 done, 0 failed, 1 skipped" in run(*arguments).err
    assert sorted(map(str, Path("in/big").rglob("*.*"))) == ["in/big/a.png", "in/big/sub/a.png"]
    assert Path("in/big/a.png").read_text() == "kept"
