"""Writes frames as a video like the one that they came from."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
from av.container import OutputContainer

from wgconv.cli.pictures.frames import Frame, Size
from wgconv.cli.pictures.geometry import INVERSE_ORIENTATION, turned
from wgconv.cli.pictures.transparency import on_white
from wgconv.cli.terminal import note
from wgconv.cli.video.colour import RgbConverter
from wgconv.cli.video.containers import Container
from wgconv.cli.video.read import VideoReader, VideoSegment
from wgconv.cli.video.tracks import add_track, describe_like

_ENCODERS = {"h264": "libx264", "h265": "libx265", "hevc": "libx265", "av1": "libsvtav1"}
"""By the names that people know. FFmpeg would take whichever it lists first."""

_QUALITY_OPTIONS = {
    "libx264": (("crf",), 18),
    "libx264rgb": (("crf",), 18),
    "libx265": (("crf",), 20),
    "libvpx-vp9": (("crf",), 24),
    "libsvtav1": (("crf",), 24),
    "h264_nvenc": (("cq",), 20),
    "hevc_nvenc": (("cq",), 20),
    "av1_nvenc": (("cq",), 24),
    "mpeg4": (("qmin", "qmax"), 2),
}
"""The options that set an encoder's constant quality, and a value whose loss is hard to see."""

_HOLD_ASPECT = {"mp4", "mov", "h264", "hevc", "mpeg4", "mpeg2video"}
"""The containers and codecs in which PyAV can state the shape of a pixel."""


@dataclass(frozen=True)
class Encoder:
    codec: av.Codec
    options: dict[str, str]


def choose_encoder(container: Container, name: str | None, quality: float | None) -> Encoder:
    name = name or container.video
    try:
        codec = av.Codec(_ENCODERS.get(name, name), "w")
    except ValueError:
        codec = None
    if codec is None or codec.type != "video":
        raise ValueError(f"--codec {name} is no video encoder: try h264, hevc, vp9, av1 or ffv1")
    names, usual = _QUALITY_OPTIONS.get(codec.name, ((), 0))
    if quality is not None and not names:
        raise ValueError(f"--codec {name} takes no --quality")
    options = dict.fromkeys(names, f"{usual if quality is None else quality:g}")
    if codec.name == "libx265":
        options["x265-params"] = "log-level=error"
    return Encoder(codec, options)


class VideoWriter:
    """Encodes frames of `size`, as they are shown, and carries the source's other streams over."""

    def __init__(
        self,
        output: OutputContainer,
        target: Path,
        container: Container,
        encoder: Encoder,
        reader: VideoReader,
        size: Size,
    ) -> None:
        self._output, self._reader = output, reader
        self._tell = cache(lambda text: note(f"{target}: {text}"))
        # Frames are stored as the source's were, unless the file cannot say how to turn them.
        self._turn = INVERSE_ORIENTATION[reader.orientation] if container.holds_rotation else 1
        self.size = (size[1], size[0]) if self._turn >= 5 else size
        self._aspect = reader.stream.sample_aspect_ratio or Fraction(1)
        if reader.orientation >= 5 and not container.holds_rotation:
            self._aspect = 1 / self._aspect
        if self._aspect != 1 and not {container.name, encoder.codec.canonical_name} & _HOLD_ASPECT:
            self.size = 2 * round(self.size[0] * self._aspect / 2), self.size[1]
            self._aspect = Fraction(1)
            self._tell("its pixels cannot be marked as oblong, so they are resampled to squares")
        self._colour = reader.colour.for_encoder(encoder.codec, self.size)
        self._converter = RgbConverter(self._colour)
        self._time_base = 1 / reader.rate if container.fixed_rate else reader.time_base
        self._last_pts: int | None = None
        self._durations: dict[int | None, int] = {}
        self._stream = self._add_video(container, encoder)
        self._tracks = {}
        for source in reader.container.streams:
            if source.index == reader.stream.index:
                continue
            if track := add_track(output, container, source):
                self._tracks[source.index] = track
            else:
                self._tell(f"stream {source.index}, of {source.type}, is left out")
        output.metadata.update(reader.container.metadata)
        output.set_chapters(reader.container.chapters())
        if reader.colour.is_deep and not self._colour.is_deep:
            self._tell(f"{encoder.codec.name} is written with 8 bits a sample")
        if reader.is_interlaced:
            self._tell("its source is interlaced, and the model sees both fields as one picture")
        try:
            output.start_encoding()
        except av.FFmpegError as error:
            what = f"{self.size[0]}x{self.size[1]} with {encoder.codec.name}"
            raise ValueError(f"{container.name} cannot be written at {what}: {error}") from None

    @property
    def shown_size(self) -> Size:
        return (self.size[1], self.size[0]) if self._turn >= 5 else self.size

    def _add_video(self, container: Container, encoder: Encoder) -> av.VideoStream:
        reader, colour = self._reader, self._colour
        stream = self._output.add_stream(
            encoder.codec.name, reader.rate, dict(encoder.options), time_base=self._time_base
        )
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height = self.size
        context.pix_fmt, context.time_base = colour.format.name, self._time_base
        context.colorspace, context.color_range = colour.matrix, colour.range
        context.color_primaries, context.color_trc = colour.primaries, colour.transfer
        context.thread_type = "AUTO"
        if encoder.options:
            context.bit_rate = 0  # Some take a bit rate as a cap on the quality.
        context.sample_aspect_ratio = self._aspect
        if container.holds_rotation:
            stream.set_display_matrix(reader.display_matrix)
        if encoder.codec.name == "libx265" and container.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players take no other.
        describe_like(reader.stream, stream)
        return stream

    def write(self, segment: VideoSegment) -> None:
        for packet in segment.packets:
            if track := self._tracks.get(packet.stream.index):
                self._output.mux(track(packet))
        if segment.frame is None:
            return
        frame = self._converter.from_rgb(self._as_stored(segment.frame), self.size)
        ticks = self._reader.time_base / self._time_base
        pts = round(segment.pts * ticks)
        self._last_pts = pts if self._last_pts is None else max(pts, self._last_pts + 1)
        frame.pts, frame.time_base = self._last_pts, self._time_base
        self._durations[self._last_pts] = max(1, round(segment.duration * ticks))
        self._encode(frame)

    def finish(self) -> None:
        """Write what the encoders still hold."""
        self._encode(None)
        for track in self._tracks.values():
            self._output.mux(track(None))

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)  # Encoders do not pass it on.
            self._output.mux(packet)

    def _as_stored(self, frame: Frame) -> Frame:
        frame = turned(frame.in_rgb(), self._turn)
        if frame.alpha is not None and not self._colour.has_alpha:
            self._tell("it is written with no transparency, so it is laid on white")
            return on_white(frame)
        return frame
