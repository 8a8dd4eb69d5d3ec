"""Reads a video as upright RGB frames, each with the other streams' packets that came before it."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from wgconv.cli.pictures.frames import Frame
from wgconv.cli.pictures.geometry import turned
from wgconv.cli.video.colour import RgbConverter, VideoColour

_USUAL_RATE = Fraction(25)

_STATE_THEIR_LENGTH = ("matroska", "avi")
_MOST_MISSING_SECONDS = 0.5

_ORIENTATIONS = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
"""EXIF's orientation, by the signs of the display matrix's upper left 2×2."""


@dataclass(frozen=True)
class VideoSegment:
    """A stretch of a file: packets of sound and subtitles, then a frame unless it is the last."""

    packets: Sequence[av.Packet[Any]]
    frame: Frame | None = None
    pts: int = 0
    duration: int = 0
    """Both are in the video stream's time base."""


class VideoReader:
    """A container's main video stream. Its first frame tells what the rest are like."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        videos = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not videos or videos[0].codec_context is None:
            raise ValueError("it has no video that can be decoded")
        self.stream = videos[0]
        self.stream.thread_type = "AUTO"
        self.rate = self.stream.guessed_rate or self.stream.average_rate or _USUAL_RATE
        self.time_base = self.stream.time_base or 1 / self.rate

        self._check_index()
        items, head = self._demuxed(), []
        for first in items:
            head.append(first)
            if isinstance(first, av.VideoFrame):
                break
        else:
            raise ValueError("its video has no frames")
        self._items = chain(head, items)
        self._first_dts = first.dts or 0
        self.size = first.width, first.height
        self.colour = VideoColour.of(first)
        self.is_interlaced = bool(first.interlaced_frame)
        matrix = first.side_data.get("DISPLAYMATRIX")
        self.display_matrix = None if matrix is None else struct.unpack("9i", bytes(matrix))

    @property
    def orientation(self) -> int:
        if self.display_matrix is None:
            return 1
        a, b, _, c, d, *_ = ((entry > 0) - (entry < 0) for entry in self.display_matrix)
        return _ORIENTATIONS.get((a, b, c, d), 1)

    @property
    def frame_count(self) -> int | None:
        """As the file states it, or as its length suggests."""
        seconds = (self.container.duration or 0) / av.time_base
        return self.stream.frames or round(seconds * self.rate) or None

    def segments(self) -> Iterator[VideoSegment]:
        """Each is held until the next gives its duration, which FFmpeg muddles among B-frames."""
        converter = RgbConverter(self.colour)
        usual_duration = max(1, round(1 / self.rate / self.time_base))
        packets: list[av.Packet[Any]] = []
        held: VideoSegment | None = None
        for item in self._items:
            if not isinstance(item, av.VideoFrame):
                packets.append(item)
                continue
            pts = self._time_of(item)
            if pts is None or (held and pts <= held.pts):
                pts = held.pts + held.duration if held else 0
            if held:
                yield replace(held, duration=pts - held.pts)
            frame = turned(converter.to_rgb(item, self.size), self.orientation)
            held, packets = VideoSegment(packets, frame, pts, item.duration or usual_duration), []
        assert held is not None
        left = (self.stream.start_time or 0) + (self.stream.duration or 0) - held.pts
        is_stated = left > 0 and self.container.format.name.startswith("mov")
        yield replace(held, duration=left) if is_stated else held
        yield VideoSegment(packets)

    def _time_of(self, frame: av.VideoFrame) -> int | None:
        if self.container.format.name != "avi":
            return frame.pts
        # AVI has only the times of decoding, which run late by as much as the decoder holds back.
        return None if frame.dts is None else frame.dts - self._first_dts

    def _check_index(self) -> None:
        for stream in self.container.streams:
            last = stream.index_entries[-1] if len(stream.index_entries) else None
            if last and 0 < (self.container.size or 0) < last.pos + last.size:
                raise ValueError("it is cut short")

    def _demuxed(self) -> Iterator[av.VideoFrame | av.Packet[Any]]:
        end = Fraction(0)
        for packet in self.container.demux():
            if (time := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, (time + (packet.duration or 0)) * packet.time_base)
            if packet.stream.index == self.stream.index:
                yield from self.stream.decode(packet)
            elif packet.size:
                yield packet
        # FFmpeg takes the end of a file that was cut short for the end of the video.
        stated = (self.container.duration or 0) / av.time_base
        margin = max(2 / float(self.rate), min(_MOST_MISSING_SECONDS, stated / 10))
        if self.container.format.name.startswith(_STATE_THEIR_LENGTH) and end < stated - margin:
            raise ValueError(f"it is cut short, at {float(end):.1f} of {stated:.1f} seconds")
