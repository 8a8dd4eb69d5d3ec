"""Passes a video's frames through a function, while other threads decode and encode."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import av
from av.container import OutputContainer

from wgconv.cli.files import replacing
from wgconv.cli.pictures.frames import Frame
from wgconv.cli.terminal import TaskProgress, counted
from wgconv.cli.video.containers import container_for
from wgconv.cli.video.read import VideoReader, VideoSegment
from wgconv.cli.video.write import VideoWriter, choose_encoder

_FRAMES_IN_FLIGHT = 3
"""How far decoding may run ahead and encoding may lag, which bounds the memory."""


def transform_video(
    source: Path,
    target: Path,
    transform: Callable[[Frame], Frame],
    progress: TaskProgress,
    *,
    codec: str | None = None,
    quality: float | None = None,
) -> str:
    """Write the video with each frame transformed, and describe what was written."""
    container = container_for(target)
    assert container is not None
    encoder = choose_encoder(container, codec, quality)
    with _naming_ffmpegs_errors(), ExitStack() as stack:
        # Given a relative name, FFmpeg would take what precedes a colon for a protocol.
        reader = VideoReader(
            stack.enter_context(av.open(str(source.absolute()), "r", metadata_errors="replace"))
        )
        output = stack.enter_context(
            _muxing(stack.enter_context(replacing(target)), container.name)
        )
        decoding, encoding = (stack.enter_context(ThreadPoolExecutor(1)) for _ in range(2))
        writer: VideoWriter | None = None
        writes: deque[Future[None]] = deque()
        done, start = 0, time.monotonic()
        for segment in _ahead(reader.segments(), decoding):
            if segment.frame is not None:
                frame = transform(segment.frame)
                segment, done = replace(segment, frame=frame), done + 1
                if writer is None:
                    writer = VideoWriter(output, target, container, encoder, reader, frame.size)
                    start = time.monotonic()  # The first frame includes compiling.
                rate = f"{(done - 1) / (time.monotonic() - start):.1f} frames/s" if done > 1 else ""
                progress(done, reader.frame_count, rate)
            assert writer is not None
            writes.append(encoding.submit(writer.write, segment))
            if len(writes) > _FRAMES_IN_FLIGHT:
                writes.popleft().result()
        for write in writes:
            write.result()
        assert writer is not None
        writer.finish()
    return f"{writer.shown_size[0]}x{writer.shown_size[1]}, {counted(done, 'frame')}"


def _ahead(segments: Iterator[VideoSegment], thread: ThreadPoolExecutor) -> Iterator[VideoSegment]:
    """The segments, which the thread makes a few in advance."""

    def following() -> VideoSegment | None:
        return next(segments, None)

    reads = deque(thread.submit(following) for _ in range(_FRAMES_IN_FLIGHT))
    while segment := reads.popleft().result():
        reads.append(thread.submit(following))
        yield segment


class _FailingOnce:
    """A file that raises only its first error. PyAV prints a traceback for any further one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._has_failed = file, False
        self.tell = file.tell

    def write(self, data: bytes) -> int:
        return self._attempt(self._file.write, data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._attempt(self._file.seek, offset, whence)

    def _attempt(self, call: Callable[..., int], *arguments: object) -> int:
        if self._has_failed:
            return -1
        self._has_failed = True
        result = call(*arguments)
        self._has_failed = False
        return result


@contextmanager
def _muxing(file: BinaryIO, format: str) -> Iterator[OutputContainer]:
    output = av.open(_FailingOnce(file), "w", format)
    try:
        yield output
    except BaseException:
        with suppress(Exception):  # The first error is the one to report.
            output.close()
        raise
    output.close()


@contextmanager
def _naming_ffmpegs_errors() -> Iterator[None]:
    try:
        yield
    except av.InvalidDataError:
        raise ValueError("it is no video, or is damaged or cut short") from None
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise ValueError(f"FFmpeg: {error}") from None
