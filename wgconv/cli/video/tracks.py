"""Carries sound, subtitles and attachments over: as they are, or converted where they must be."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypeAlias

import av
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.stream import SubtitleStream

from wgconv.cli.video.containers import Container

Packet: TypeAlias = "av.Packet[Any]"

Track: TypeAlias = "Callable[[Packet | None], list[Packet]]"
"""Gives the output's packets for one of the source's. None asks for what it still holds."""

_BITS_A_SECOND_A_CHANNEL = 96_000
_SAMPLE_RATE = 48_000
_MILLISECOND = Fraction(1, 1000)


def add_track(output: OutputContainer, container: Container, source: Stream) -> Track | None:
    """Add a stream for one of the source's, unless it is of a kind that cannot be carried over."""
    if source.type == "attachment" and container.name == "matroska":  # the subtitles' fonts
        output.add_stream_from_template(source)
        return lambda packet: []
    if not isinstance(source, av.AudioStream | SubtitleStream) or source.codec_context is None:
        return None
    if _may_hold(container, source):
        with suppress(ValueError):
            return _copier(describe_like(source, output.add_stream_from_template(source)))
    if isinstance(source, av.AudioStream):
        return _audio_converter(output, container.audio, source)
    if container.subtitles and source.codec_context.codec.text_sub:
        return _subtitle_converter(output, container.subtitles, source)
    raise ValueError(f"{container.name} cannot hold its {source.codec.name} subtitles: use .mkv")


def describe_like(source: Stream, stream: Stream) -> Stream:
    """Give a stream the language, title and flags of its source."""
    kept = ("language", "title", "handler_name")  # The rest are about the old encoding.
    stream.metadata.update({key: text for key, text in source.metadata.items() if key in kept})
    stream.disposition = source.disposition
    return stream


def _may_hold(container: Container, source: Stream) -> bool:
    """Muxers refuse most of what they cannot hold. This knows what they would let pass."""
    codec = source.codec_context.codec.canonical_name
    if source.container.format.name.startswith(container.name):
        return True
    if container.subtitles is None:
        return codec in ("aac", "ac3", "mp2", "mp3")
    return codec != "mov_text" or container.subtitles == codec


def _copier(stream: Stream) -> Track:
    def copy(packet: Packet | None) -> list[Packet]:
        if packet is None:
            return []
        packet.stream = stream
        return [packet]

    return copy


def _audio_converter(output: OutputContainer, codec: str, source: av.AudioStream) -> Track:
    rates = av.Codec(codec, "w").audio_rates or [source.rate]
    stream = output.add_stream(codec, source.rate if source.rate in rates else _SAMPLE_RATE)
    assert isinstance(stream, av.AudioStream)
    stream.layout = f"{source.channels}c"  # the usual layout of so many, which encoders all take
    stream.bit_rate = _BITS_A_SECOND_A_CHANNEL * source.channels
    describe_like(source, stream)

    def convert(packet: Packet | None) -> list[Packet]:
        frames = source.decode(packet)
        encoded = [result for frame in frames for result in stream.encode(frame)]
        return encoded + stream.encode(None) if packet is None else encoded

    return convert


def _subtitle_converter(output: OutputContainer, codec: str, source: SubtitleStream) -> Track:
    """Text subtitles all decode to ASS events, with a header of styles that the encoder needs."""
    stream = output.add_stream(codec, time_base=_MILLISECOND)
    encoder = stream.codec_context
    assert isinstance(encoder, SubtitleCodecContext)
    source.codec_context.open(strict=False)
    encoder.subtitle_header = source.codec_context.subtitle_header
    describe_like(source, stream)

    def convert(packet: Packet | None) -> list[Packet]:
        if packet is None or not (event := source.codec_context.decode2(packet)):
            return []
        result: Packet = encoder.encode_subtitle(event)
        result.stream, result.time_base = stream, packet.time_base
        result.pts = result.dts = packet.pts
        result.duration = packet.duration
        return [result]

    return convert
