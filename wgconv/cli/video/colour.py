"""A video's pixels to RGB and back, with its own matrix and range."""

from __future__ import annotations

from dataclasses import dataclass, replace

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from wgconv.cli.pictures.frames import Frame, SampleFormat, Size, split_alpha

# Matrices as ITU-T H.273 numbers them, which FFmpeg follows.
_RGB, _BT709, _UNSPECIFIED, _BT601 = 0, 1, 2, 6

# Without the last two, a round trip darkens a picture by about a level.
_EXACTLY = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class VideoColour:
    """How a video stores its colours."""

    format: av.VideoFormat
    matrix: int
    range: int
    primaries: int
    transfer: int

    @staticmethod
    def of(frame: av.VideoFrame) -> VideoColour:
        """What a frame says, or else what players assume from its size.

        The result is tagged with that, as they would assume otherwise of a larger picture.
        """
        format = av.VideoFormat(frame.format.name.replace("yuvj", "yuv"))
        is_rgb = format.is_rgb or format.has_palette
        matrix = _RGB if is_rgb else frame.colorspace
        if not is_rgb and matrix in (_RGB, _UNSPECIFIED):
            is_hd = frame.width >= 1280 or frame.height > 576
            matrix = _BT709 if is_hd else _BT601
        is_full = is_rgb or frame.color_range == ColorRange.JPEG or "yuvj" in frame.format.name
        range = ColorRange.JPEG if is_full else ColorRange.MPEG
        return VideoColour(format, matrix, range, frame.color_primaries, frame.color_trc)

    @property
    def is_deep(self) -> bool:
        return self.format.components[0].bits > 8

    @property
    def has_alpha(self) -> bool:
        return self.format.has_palette or any(part.is_alpha for part in self.format.components)

    def for_encoder(self, codec: av.Codec, size: Size) -> VideoColour:
        """The same in the nearest format that an encoder takes at this size."""
        is_even = size[0] % 2 == size[1] % 2 == 0
        own = (
            [] if self.format.has_palette or self.format.name.startswith("gray") else [self.format]
        )
        depths = ("10le", "") if self.is_deep else ("", "10le")
        usual = [f"yuv{chroma}p{depth}" for depth in depths for chroma in (420, 422, 444)]
        taken = codec.video_formats
        choices = [
            format
            for format in (*own, *map(av.VideoFormat, usual), *(taken or ()))
            if taken is None or format.name in {other.name for other in taken}
        ]
        # Chroma at half the resolution needs an even size.
        format = next((f for f in choices if is_even or f.chroma_width(2) == 2), choices[0])
        if format.is_rgb:
            return replace(self, format=format, matrix=_RGB, range=ColorRange.JPEG)
        if self.matrix == _RGB:
            return replace(self, format=format, matrix=_BT709, range=ColorRange.MPEG)
        return replace(self, format=format)


class RgbConverter:
    """Converts frames of one colour. Each thread needs its own."""

    def __init__(self, colour: VideoColour) -> None:
        self._colour, self._reformatter = colour, VideoReformatter()

    def to_rgb(self, frame: av.VideoFrame, size: Size) -> Frame:
        colour = self._colour
        frame.colorspace = colour.matrix
        samples = self._reformatter.reformat(
            frame,
            *size,
            format=_rgb_format(colour.is_deep, colour.has_alpha),
            interpolation=_EXACTLY,
            src_color_range=colour.range,
            dst_color_range=ColorRange.JPEG,
        ).to_ndarray()
        stored = SampleFormat("uint16", 65535) if colour.is_deep else SampleFormat()
        return Frame(*split_alpha(samples), samples=stored)

    def from_rgb(self, frame: Frame, size: Size) -> av.VideoFrame:
        colour, is_deep = self._colour, frame.pixels.dtype != np.uint8
        samples = np.ascontiguousarray(frame.with_alpha(np.uint16 if is_deep else np.uint8))
        rgb = av.VideoFrame.from_numpy_buffer(samples, _rgb_format(is_deep, samples.shape[2] == 4))
        rgb.colorspace = colour.matrix  # The result takes it over.
        rgb.color_primaries, rgb.color_trc = colour.primaries, colour.transfer
        return self._reformatter.reformat(
            rgb,
            *size,
            format=colour.format.name,
            interpolation=_EXACTLY,
            src_color_range=ColorRange.JPEG,
            dst_color_range=colour.range,
        )


def _rgb_format(is_deep: bool, has_alpha: bool) -> str:
    if is_deep:
        return "rgba64le" if has_alpha else "rgb48le"
    return "rgba" if has_alpha else "rgb24"
