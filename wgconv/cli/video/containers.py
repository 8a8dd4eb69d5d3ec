"""The kinds of video file, by their suffixes. This needs no extra."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Container:
    """FFmpeg's name for a kind of file, and the encoders that suit it."""

    name: str
    video: str = "libx264"
    audio: str = "aac"
    subtitles: str | None = None
    holds_rotation: bool = True

    fixed_rate: bool = False
    """Whether it counts time in frames."""


_MP4 = Container("mp4", subtitles="mov_text")
_TRANSPORT_STREAM = Container("mpegts", holds_rotation=False)
_WRITTEN = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", subtitles="mov_text"),
    ".mkv": Container("matroska", subtitles="ass"),
    ".webm": Container("webm", "libvpx-vp9", "libopus", "webvtt"),
    ".avi": Container("avi", "mpeg4", holds_rotation=False, fixed_rate=True),
    ".ts": _TRANSPORT_STREAM,
    ".mts": _TRANSPORT_STREAM,
    ".m2ts": _TRANSPORT_STREAM,
}
_ONLY_READ = (".3gp", ".flv", ".mpeg", ".mpg", ".mxf", ".ogv", ".vob", ".wmv", ".y4m")


def container_for(path: Path) -> Container | None:
    """The container in which a video of this name is written, if there is one."""
    return _WRITTEN.get(path.suffix.lower())


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in (*_WRITTEN, *_ONLY_READ)


def result_suffix(source: Path) -> str:
    """The source's own suffix, or that of Matroska, which holds nearly any stream."""
    return source.suffix.lower() if container_for(source) else ".mkv"
