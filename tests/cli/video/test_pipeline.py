import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.subtitles.subtitle import SubtitleSet
from PIL import Image

from tests.cli.samples import doubled, refusal, run
from tests.cli.test_files import files_of_at_most
from tests.frontends.onnx import models as onnx
from wgconv.cli.video import pipeline
from wgconv.cli.video.read import VideoReader
from wgconv.cli.video.write import VideoWriter

TIMES = [0, 40, 80, 200, 240, 500, 540, 580]
COLOUR = np.array([0.8, 0.3, 0.2])
WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
"""Of red and blue in luma, by the matrix's number in H.273: BT.709, BT.601 and BT.2020."""

STYLES = b"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Default,Arial,16

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""


def yuv(colour, matrix, is_full, bits=8):
    red, blue = WEIGHTS[matrix]
    luma = colour @ [red, 1 - red - blue, blue]
    chroma = (colour[[2, 0]] - luma) / (2 - 2 * np.array([blue, red]))
    if is_full:
        return np.round([luma * (2**bits - 1), *(chroma * (2**bits - 1) + 2 ** (bits - 1))])
    return np.round(np.array([16 + 219 * luma, *(128 + 224 * chroma)]) * 2 ** (bits - 8))


def planes_of(frame):
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width] for p in frame.planes]


def save_video(name, *, times=TIMES, levels=None, codec="libx264", rotation=0, **settings):
    """Frames that grow brighter and have one white corner, or are flat at `levels`."""
    audio, subtitles = settings.pop("audio", None), settings.pop("subtitles", None)
    muxing = settings.pop("container_options", None)
    settings = {"width": 32, "height": 16, "pix_fmt": "yuv420p"} | settings
    with av.open(f"./{name}", "w", container_options=muxing) as output:
        options = {"crf": "1"} if codec == "libx264" else {}
        stream = output.add_stream(codec, 25, options, time_base=Fraction(1, 1000), **settings)
        if rotation:
            stream.set_display_rotation(rotation)
        packets = sound(output, audio) if audio else []
        packets += captions(output, subtitles) if subtitles else []
        for index, time in enumerate(times):
            frame = av.VideoFrame(stream.width, stream.height, stream.pix_fmt)
            flat = (40 + 20 * (index % 8), 128, 128) if levels is None else levels
            for plane, level in zip(planes_of(frame), flat, strict=True):
                plane[...] = level
            if levels is None:
                planes_of(frame)[0][:8, :8] = 235
            frame.pts, frame.duration, frame.time_base = time, 40, Fraction(1, 1000)
            frame.colorspace, frame.color_range = stream.colorspace, stream.color_range
            packets += stream.encode(frame)
        packets += stream.encode()
        output.mux(packets)
    return name


def sound(output, codec):
    stream = output.add_stream(codec, 44100, layout="mono")
    stream.metadata["language"] = "fra"
    tone = np.sin(np.arange(26460, dtype=np.float32) / 10)[None] / 2
    frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
    frame.rate, frame.pts = 44100, 0
    return stream.encode(frame) + stream.encode()


def captions(output, codec):
    stream = output.add_stream(codec, time_base=Fraction(1, 1000))
    stream.codec_context.subtitle_header = STYLES
    event = SubtitleSet.create("0,0,Default,,0,0,0,,Grüße".encode(), 0, 300, pts=200)
    packet = stream.codec_context.encode_subtitle(event)
    packet.stream, packet.time_base = stream, Fraction(1, 1000)
    return [packet]


def frames_of(name):
    with av.open(f"./{name}") as video:
        return list(video.decode(video=0))


@pytest.mark.parametrize("source", ["in.mp4", "a:b.mkv"])
@pytest.mark.parametrize("target", ["out.mp4", "out.mkv", "out.webm", "out.mov"])
def test_every_frame_is_run_and_keeps_its_time(source, target, doubler):
    assert "64x32, 8 frames" in run(doubler, save_video(source), "-o", target).out
    after = frames_of(target)
    assert [round(frame.time * 1000) for frame in after] == TIMES
    for old, new in zip(frames_of(source), after, strict=True):
        assert abs(planes_of(new)[0].astype(int) - doubled(planes_of(old)[0])).mean() < 1.5
    with av.open(target) as video:
        assert video.duration == 620_000


@pytest.mark.parametrize(("source", "target"), [("in.avi", "out.avi"), ("in.ts", "out.ts")])
def test_containers_of_their_own_kind_keep_a_steady_rate(source, target, doubler):
    run(doubler, save_video(source, times=range(0, 480, 40)), "-o", target)
    assert np.diff([frame.time for frame in frames_of(target)]) == pytest.approx([0.04] * 11)


@pytest.mark.parametrize("matrix", WEIGHTS)
@pytest.mark.parametrize(("is_full", "bits"), [(False, 8), (True, 8), (False, 10)])
def test_the_model_sees_true_rgb_and_the_matrix_and_range_are_kept(matrix, is_full, bits, models):
    text = "(float[1, 3, h, w] x) => (float[] y) { y = Mul (x, x) }"
    tags = {"colorspace": matrix, "color_range": 1 + is_full, "color_primaries": 9, "color_trc": 18}
    pixels = "yuv420p10le" if bits == 10 else "yuv420p"
    save_video("in.mp4", levels=yuv(COLOUR, matrix, is_full, bits), pix_fmt=pixels, **tags)
    run(onnx.save(models, text), "in.mp4", "-o", "out.mp4", "--quality", "1")
    frame = frames_of("out.mp4")[0]
    assert {name: getattr(frame, name) for name in tags} == tags
    levels = [plane.mean() for plane in planes_of(frame)]
    np.testing.assert_allclose(
        levels, yuv(COLOUR**2, matrix, is_full, bits), atol=2 if bits > 8 else 1
    )


def test_an_untagged_small_video_is_tagged_as_what_players_took_it_for(doubler):
    run(doubler, save_video("in.mp4"), "-o", "out.mp4")
    assert frames_of("out.mp4")[0].colorspace == 6


@pytest.mark.parametrize("rotation", [90, -90, 180])
@pytest.mark.parametrize("target", ["out.mp4", "out.mkv", "out.ts"])
def test_the_model_sees_frames_upright_and_they_are_shown_as_before(rotation, target, models):
    text = """(float[1, 3, h, w] x) => (float[] y) { y = Concat <axis = 2> (x, x) }"""
    run(onnx.save(models, text), save_video("in.mp4", rotation=rotation), "-o", target)
    old, new = frames_of("in.mp4")[0], frames_of(target)[0]
    assert new.rotation == (0 if target == "out.ts" else old.rotation)
    before, after = (np.rot90(planes_of(f)[0] > 128, f.rotation // 90) for f in (old, new))
    np.testing.assert_array_equal(after, np.vstack([before, before]))


@pytest.mark.parametrize(
    ("source", "audio", "subtitles", "target", "is_copied"),
    [
        ("in.mp4", "aac", "mov_text", "out.mp4", True),
        ("in.mp4", "aac", "mov_text", "out.mkv", True),
        ("in.mkv", "flac", "subrip", "out.mkv", True),
        ("in.mkv", "aac", "ass", "out.mp4", True),
        ("in.mkv", "pcm_u8", "subrip", "out.mp4", False),
        ("in.mp4", "aac", "mov_text", "out.webm", False),
    ],
)
def test_sound_and_subtitles_are_kept(source, audio, subtitles, target, is_copied, doubler):
    def packets(name, kind):
        with av.open(name) as video:
            return [bytes(packet) for packet in video.demux(**{kind: 0})]

    run(doubler, save_video(source, audio=audio, subtitles=subtitles), "-o", target)
    assert (packets(source, "audio") == packets(target, "audio")) == is_copied
    with av.open(target) as video:
        assert video.streams.audio[0].language == "fra"
        seconds = sum(frame.samples / frame.rate for frame in video.decode(audio=0))
        assert seconds == pytest.approx(0.6, abs=0.05)
    with av.open(target) as video:
        [(start, length, text)] = [
            (packet.pts * packet.time_base, packet.duration * packet.time_base, event.dialogue)
            for packet in video.demux(subtitles=0)
            if packet.size
            for event in packet.decode()
        ]
    assert (start, length, text.decode()) == pytest.approx((0.2, 0.3, "Grüße"), abs=0.03)


def test_the_codec_and_the_quality_are_chosen_and_the_pixels_shape_is_kept(doubler):
    save_video("in.mp4", sample_aspect_ratio=Fraction(4, 3))
    for name, options in {
        "a.mp4": "--quality 2",
        "b.mp4": "--quality 45",
        "c.mp4": "--codec hevc",
        "d.mkv": "--codec ffv1",
    }.items():
        run(doubler, "in.mp4", "-o", name, *options.split())
    assert Path("a.mp4").stat().st_size > Path("b.mp4").stat().st_size
    for name, codec in {"a.mp4": "h264", "c.mp4": "hevc", "d.mkv": "ffv1"}.items():
        with av.open(name) as video:
            assert video.streams.video[0].codec.name == codec
            stream = video.streams.video[0]
            assert stream.width * (stream.sample_aspect_ratio or 1) == pytest.approx(85.3, abs=1)
    assert "no video encoder" in refusal(doubler, "in.mp4", "-o", "e.mp4", "--codec", "aac")
    assert "webm" in refusal(doubler, "in.mp4", "-o", "e.webm", "--codec", "h264")


def test_an_animation_of_odd_size_becomes_a_video(models):
    first, second = (Image.new("RGB", (33, 17), colour) for colour in ("red", "blue"))
    first.save("in.gif", save_all=True, append_images=[second], duration=[100, 300])
    model = onnx.save(models, "(float[1, 3, h, w] x) => (float[] y) { y = Relu (x) }")
    run(model, "in.gif", "-o", "out.mp4")
    frames = frames_of("out.mp4")
    assert [(frame.time, frame.width) for frame in frames] == [(0, 33), (0.1, 33)]
    np.testing.assert_allclose(frames[1].to_ndarray(format="rgb24")[8, 8], [0, 0, 255], atol=4)


@pytest.mark.parametrize("target", [(), ("-o", "top.csv"), ("-o", "out.mp4")])
def test_a_classifier_refuses_a_video_and_asks_for_no_other_output(target, models):
    body = "{ p = GlobalAveragePool (x)  y = Flatten (p) }"
    model = onnx.save(models, f"(float[1, 3, h, w] x) => (float[1, 3] y) {body}")
    message = refusal(model, save_video("in.mkv"), *target)
    assert "to classify frames" in message
    assert "-o" not in message


def test_a_folder_of_videos_goes_on_past_those_that_are_damaged(doubler):
    whole = Path(save_video("good.mkv", times=range(0, 4000, 40), codec="ffv1")).read_bytes()
    Path("cut.mkv").write_bytes(whole[: len(whole) // 2])
    indexed_first = {"movflags": "faststart"}
    whole = Path(save_video("cut.mov", container_options=indexed_first)).read_bytes()
    Path("cut.mov").write_bytes(whole[:-20])
    Path("text.mp4").write_text("no video")
    message = refusal(doubler, ".", "-o", "out")
    assert all(
        text in message
        for text in (
            "cut.mkv: it is cut short",
            "cut.mov: it is cut short",
            "text.mp4: it is no video",
        )
    )
    assert [path.name for path in Path("out").iterdir()] == ["good.mkv"]


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv"])
def test_a_full_disk_leaves_the_old_video(target, doubler):
    run(doubler, save_video("in.mp4"), "-o", target)
    whole = Path(target).stat().st_size
    Path(target).write_text("old")
    with files_of_at_most(whole - 50):
        message = refusal(doubler, "in.mp4", "-o", target)
    assert message == f"error: {target}: File too large\n"
    assert Path(target).read_text() == "old"


def test_decoding_the_model_and_encoding_overlap_by_a_few_frames(monkeypatch):
    counts = {"read": 0, "transformed": 0, "written": 0}
    changed = threading.Condition()
    segments, write = VideoReader.segments, VideoWriter.write

    def count(stage, once=lambda: True):
        with changed:
            assert changed.wait_for(once, timeout=20)
            counts[stage] += 1
            assert counts["read"] - counts["written"] <= 8
            changed.notify_all()

    def counted_segments(reader):
        for segment in segments(reader):
            count("read")
            yield segment

    def transform(frame):
        count("transformed", once=lambda: counts["read"] >= 2)
        return frame

    def counted_write(writer, segment):
        count("written", once=lambda: counts["transformed"] >= 2)
        write(writer, segment)

    monkeypatch.setattr(VideoReader, "segments", counted_segments)
    monkeypatch.setattr(VideoWriter, "write", counted_write)
    reports = []
    source = Path(save_video("in.mp4", times=range(0, 2000, 40)))
    pipeline.transform_video(source, Path("out.mp4"), transform, lambda *r: reports.append(r))
    assert reports[-1][:2] == (50, 50)
    assert reports[-1][2].endswith("frames/s")
