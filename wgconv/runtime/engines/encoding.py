"""Writing commands into a command encoder of webgpu.h."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from wgconv.runtime.engines.commands import (
    Command,
    Copy,
    CopyTexels,
    Dispatch,
    Handle,
    TexelOrigin,
    TexelRows,
    TimedDispatches,
)

_ALL_ASPECTS = 1


def encode(ffi: Any, lib: Any, encoder: Handle, commands: Iterable[Command]) -> bool:
    """Returns whether a pipeline was recorded for the first time."""
    cold = False
    for kind, run in itertools.groupby(commands, type):
        if kind is Dispatch:
            cold |= _encode_pass(ffi, lib, encoder, run)
            continue
        for command in run:
            if isinstance(command, Copy):
                lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, *command)
            elif isinstance(command, CopyTexels):
                _encode_texel_copy(lib, encoder, command)
            elif isinstance(command, TimedDispatches):
                dispatches, queries, target = command
                cold |= _encode_pass(ffi, lib, encoder, dispatches, queries)
                count = len(dispatches) + 1
                lib.wgpuCommandEncoderResolveQuerySet(encoder, queries, 0, count, target, 0)
    return cold


def _encode_pass(
    ffi: Any, lib: Any, encoder: Handle, dispatches: Iterable[Any], queries: Handle = None
) -> bool:
    compute = lib.wgpuCommandEncoderBeginComputePass(encoder, ffi.NULL)
    set_pipeline = lib.wgpuComputePassEncoderSetPipeline
    set_group = lib.wgpuComputePassEncoderSetBindGroup
    dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
    null, last_pipeline, cold = ffi.NULL, None, False
    stamps = 0
    try:
        for pipeline, groups, x, y, z, offset, indirect in dispatches:
            if pipeline is not last_pipeline:
                set_pipeline(compute, pipeline.handle)
                last_pipeline = pipeline
                if not pipeline.recorded:
                    pipeline.recorded = cold = True
            for number, group in groups:
                if offset is None or number:
                    set_group(compute, number, group, 0, null)
                else:
                    set_group(compute, 0, group, 1, [offset])
            if queries is not None:
                lib.wgpuComputePassEncoderWriteTimestamp(compute, queries, stamps)
                stamps += 1
            if indirect is None:
                dispatch(compute, x, y, z)
            else:
                lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(compute, indirect, 0)
        if queries is not None:
            lib.wgpuComputePassEncoderWriteTimestamp(compute, queries, stamps)
        lib.wgpuComputePassEncoderEnd(compute)
    finally:
        lib.wgpuComputePassEncoderRelease(compute)
    return cold


def _encode_texel_copy(lib: Any, encoder: Handle, command: CopyTexels) -> None:
    source, target, extent = command
    if isinstance(source, TexelRows):
        copy = lib.wgpuCommandEncoderCopyBufferToTexture
    elif isinstance(target, TexelRows):
        copy = lib.wgpuCommandEncoderCopyTextureToBuffer
    else:
        copy = lib.wgpuCommandEncoderCopyTextureToTexture
    copy(encoder, [copy_info(source)], [copy_info(target)], [extent])


def copy_info(end: TexelOrigin | TexelRows) -> dict[str, Any]:
    """The fields of a WGPUTexelCopyTextureInfo or a WGPUTexelCopyBufferInfo."""
    if isinstance(end, TexelRows):
        return {"buffer": end.buffer, "layout": [end.offset, end.bytes_per_row, end.rows_per_image]}
    return {
        "texture": end.texture,
        "mipLevel": end.level,
        "origin": end.origin,
        "aspect": _ALL_ASPECTS,
    }
