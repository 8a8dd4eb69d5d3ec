"""Every use of wgpu-py's private interfaces: raw calls into wgpu-native.

wgpu-py spends 10 us on a dispatch and wakes a thread for each read-back, which is most of a
small network's time. It also hides trusted shader modules. tests/runtime/test_native.py fails
when something that this module relies on has moved.

wgpu-native aborts the process on an invalid submission, so the callers of `Gpu.submit` must see
to it that no buffer in it is mapped, and no buffer or texture destroyed.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import re
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import _api, _helpers, _mappings
from wgpu.backends.wgpu_native._ffi import ffi, lib

from wgconv.errors import DeviceError, OutOfMemoryError
from wgconv.runtime.checks import RefusedError
from wgconv.runtime.commands import (
    Command,
    Copy,
    CopyTexture,
    Dispatch,
    Handle,
    Range,
    Recording,
    Timed,
    View,
)

# The same functions as `lib`, a microsecond slower, raising the errors that they report.
checked: Any = _api.libf

_NO_CHECKS, _BOUNDS_CHECKS = 0, 1


def _parse_with_few_typedefs(source: str) -> Any:
    """cffi parses all 480 typedefs again for each type name it meets: over a second at start-up."""
    named = {f"typedef {word}" for word in re.findall(r"\w+", source)}
    parser = type(ffi._parser)()
    parser._declarations = dict.fromkeys(named & ffi._parser._declarations.keys())
    return parser._parse(source)


ffi._parser._parse = _parse_with_few_typedefs


_FORKED = (
    "a GPU driver does not survive a fork, and this process was forked after it was loaded. "
    'Use multiprocessing\'s "spawn" method, or fork before the first device is opened'
)
_forked = False
_gpus: weakref.WeakSet[Gpu] = weakref.WeakSet()


def _abandon_driver() -> None:
    """Its threads stayed with the parent, and even releasing a device would wait for them."""
    global _forked
    _forked = _helpers._the_instance is not None
    for gpu in _gpus:
        gpu.failure = _FORKED
        gpu.wrapper._internal = gpu.wrapper.queue._internal = None
    # NVIDIA's exit handler crashes here and takes the parent's queue with it. C's handlers run last
    # to first, after Python has finished, so this one ends the child before that.
    if _forked and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        libc.on_exit(libc._exit, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_driver)


def list_adapters(opengl: bool) -> list[wgpu.GPUAdapter]:
    """The adapters of OpenGL, or else those of Vulkan, Metal and D3D12."""
    if _forked:
        raise DeviceError(_FORKED)
    instance = _helpers._the_instance
    if opengl or instance is None:
        instance = _instance(opengl)
    count = lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, ffi.NULL)
    handles = ffi.new("WGPUAdapter[]", count)
    lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, handles)
    found = [_api.gpu._create_adapter(handle) for handle in handles]
    if found and not opengl:
        # wgpu-py would make a second instance, which loads OpenGL and whose canvases our
        # devices could not draw on.
        _helpers._the_instance = instance
    return [one for one in found if one.info["backend_type"].startswith("OpenGL") == opengl]


@functools.cache
def _instance(opengl: bool) -> Handle:
    extras = ffi.new("WGPUInstanceExtras *")
    extras.chain.sType = lib.WGPUSType_InstanceExtras
    extras.backends = _mappings.native_flags[f"InstanceBackend.{'GL' if opengl else 'Primary'}"]
    extras.flags = _mappings.native_flags["InstanceFlag.Default"]
    chain = ffi.addressof(extras, "chain")
    return lib.wgpuCreateInstance(ffi.new("WGPUInstanceDescriptor *", [chain]))


def handle_of(wrapper: Any) -> Handle:
    """The handle inside one of wgpu-py's objects, which it keeps alive."""
    return ffi.gc(wrapper._internal, lambda _, keep=wrapper: None)


def device_of(wrapper: wgpu.GPUBuffer | wgpu.GPUTexture) -> wgpu.GPUDevice:
    return wrapper._device


def is_destroyed(wrapper: wgpu.GPUBuffer | wgpu.GPUTexture) -> bool:
    """For a texture, or a buffer that is not mapped. Only the error of some call will tell."""
    if wrapper._internal is None:  # The cycle collector has released it.
        return True
    try:
        if isinstance(wrapper, wgpu.GPUTexture):
            wrapper.create_view()
        else:
            checked.wgpuBufferUnmap(wrapper._internal)
    except wgpu.GPUError as error:
        return "has been destroyed" in error.message
    return False


_map_numbers = itertools.count(1)
_map_results: dict[int, int] = {}
_interruptions: list[BaseException] = []


def _on_map(status: int, _message: Any, number: Any, _unused: Any) -> None:
    _map_results[int(ffi.cast("size_t", number))] = status


# A Ctrl-C that lands in a callback cannot travel through native code, so it is raised afterwards.
_map_callback = ffi.callback(
    "WGPUBufferMapCallback", _on_map, onerror=lambda _, error, __: _interruptions.append(error)
)


class Gpu:
    """One wgpu device, driven directly."""

    def __init__(self, device: wgpu.GPUDevice) -> None:
        self.wrapper: Any = device
        self.failure: str | None = None
        """Why the device cannot be used any more."""
        self._device = device._internal
        self._queue = device._queue._internal
        self.can_record_ahead: bool | None = None
        """Whether a recording that is never submitted can be freed. The first submission tells."""
        _gpus.add(self)

    @property
    def lost(self) -> bool:
        return self.failure is not None or self.wrapper._poller is None

    def check(self) -> None:
        """Raise DeviceError if the device is known to be lost or destroyed."""
        if self.failure is not None or self.wrapper._poller is None:
            if _forked:
                raise DeviceError(_FORKED)
            cause = self.failure or "it was destroyed"
            raise DeviceError(f"the device is lost: {cause}. Make a new wgconv.Device to go on")

    def _error(self, error: wgpu.GPUError, action: str) -> DeviceError:
        cause = " ".join(re.sub(r"(?s)^.*?In wgpu\w+", "", error.message).split()).lstrip(", ")
        if re.search(r"device (is|was) lost", cause, re.IGNORECASE):
            self.failure = "the driver reset it, or it was destroyed"
        self.check()
        if isinstance(error, wgpu.GPUOutOfMemoryError) or "enough memory" in cause:
            return OutOfMemoryError(f"cannot {action}: the device is out of memory")
        return RefusedError(f"cannot {action}: {cause}")

    @contextlib.contextmanager
    def attempt(self, action: str) -> Iterator[Any]:
        """Lend wgpu-py's device, and turn its errors into ours."""
        self.check()
        try:
            yield self.wrapper
        except wgpu.GPUError as error:
            raise self._error(error, action) from None

    def _call(self, action: str, function: Any, *arguments: Any) -> Any:
        self.check()
        try:
            return function(*arguments)
        except wgpu.GPUError as error:
            raise self._error(error, action) from None

    def create_buffer(self, size: int, usage: int) -> Handle:
        description = ffi.new("WGPUBufferDescriptor *", {"size": size, "usage": usage})
        action = f"allocate {size:,} bytes"
        buffer = self._call(action, checked.wgpuDeviceCreateBuffer, self._device, description)
        return ffi.gc(buffer, lib.wgpuBufferRelease)

    def wrap_buffer(self, buffer: Handle, size: int, usage: int) -> wgpu.GPUBuffer:
        """A wgpu-py object that shares the ownership of a buffer."""
        lib.wgpuBufferAddRef(buffer)
        plain = ffi.cast("WGPUBuffer", int(ffi.cast("size_t", buffer)))
        return _api.GPUBuffer("", plain, self.wrapper, size, usage, "unmapped")

    def create_module(self, wgsl: str, name: str, trusted: bool) -> wgpu.GPUShaderModule:
        """A trusted module has no bounds checks.

        No module gets wgpu's loop counters. They end no endless loop in a lifetime, native Vulkan
        has none, and they keep drivers from unrolling, at up to 18 times the run time.
        """
        text = wgsl.encode()
        code = ffi.from_buffer(text)
        source = ffi.new("WGPUShaderSourceWGSL *", {"code": [code, len(text)]})
        source.chain.sType = lib.WGPUSType_ShaderSourceWGSL
        description = ffi.new("WGPUShaderModuleDescriptor *", [ffi.addressof(source, "chain")])
        create = checked.wgpuDeviceCreateShaderModuleTrusted
        checks = _NO_CHECKS if trusted else _BOUNDS_CHECKS
        module = self._call(f"compile {name}", create, self._device, description, checks)
        return _api.GPUShaderModule("", module, self.wrapper)

    def create_bind_group(
        self, layout: Handle, resources: Sequence[tuple[int, Range | View]]
    ) -> Handle:
        entries = ffi.new("WGPUBindGroupEntry[]", len(resources))
        for entry, (binding, resource) in zip(entries, resources, strict=True):
            entry.binding = binding
            if isinstance(resource, Range):
                entry.buffer, entry.offset, entry.size = resource
            else:
                setattr(entry, resource.field, resource.handle)
        fields = {"layout": layout, "entryCount": len(resources), "entries": entries}
        description = ffi.new("WGPUBindGroupDescriptor *", fields)
        create = checked.wgpuDeviceCreateBindGroup
        group = self._call("bind the arguments", create, self._device, description)
        return ffi.gc(group, lib.wgpuBindGroupRelease)

    def write(self, buffer: Handle, offset: int, data: Any) -> None:
        """Write contiguous bytes ahead of the next submission."""
        memory = ffi.from_buffer(data)
        write = checked.wgpuQueueWriteBuffer
        self._call("upload", write, self._queue, buffer, offset, memory, len(memory))

    def record(self, commands: Iterable[Command]) -> Recording:
        return self._begin(commands, lib.wgpuCommandBufferRelease)()

    def record_ahead(self, commands: Iterable[Command]) -> Callable[[], Recording]:
        """Begin a recording that may never be submitted, on a device that `can_record_ahead`.

        Any thread may call the result, once. That is the part in which wgpu checks the commands and
        the driver encodes them, and it does not hold the interpreter's lock.
        """
        return self._begin(commands, _release_unsubmitted)

    def _begin(self, commands: Iterable[Command], release: Any) -> Callable[[], Recording]:
        encoder = lib.wgpuDeviceCreateCommandEncoder(self._device, ffi.NULL)
        encoder, cold = ffi.gc(encoder, lib.wgpuCommandEncoderRelease), False
        for kind, run in itertools.groupby(commands, type):
            if kind is Dispatch:
                cold |= _record_pass(encoder, run)
            else:
                for command in run:
                    _record_other(encoder, command)
        return functools.partial(self._finish, encoder, cold, release)

    def _finish(self, encoder: Handle, cold: bool, release: Any) -> Recording:
        finish = checked.wgpuCommandEncoderFinish
        finished = self._call("run the queued work", finish, encoder, ffi.NULL)
        return Recording(ffi.gc(finished, release), cold)

    def submit(self, recording: Recording) -> int:
        """Returns the number to wait for."""
        self.check()
        first = self.can_record_ahead is None
        was_clear = first and _submitted_flag(recording.handle)[0] == 0
        recording.submitted = True  # Python looks for Ctrl-C after a call, so none comes between.
        number: int = lib.wgpuQueueSubmitForIndex(self._queue, 1, [recording.handle])
        if first:
            self.can_record_ahead = was_clear and _submitted_flag(recording.handle)[0] == 1
        return number

    def wait(self, submission: int) -> None:
        self.check()
        lib.wgpuDevicePoll(self._device, True, [submission])

    def spin(self, seconds: float) -> bool:
        """Wait a little for all submissions without sleeping, and say whether they are done."""
        self.check()
        deadline = time.perf_counter() + seconds
        # The header declares 32 bits, but the library sets only the lowest byte.
        while not lib.wgpuDevicePoll(self._device, False, ffi.NULL) & 0xFF:
            if time.perf_counter() > deadline:
                return False
        return True

    def map(self, buffer: Handle, mode: int, size: int) -> Any:
        """The memory of a buffer whose last submission is done. It keeps the buffer alive."""
        number = next(_map_numbers)
        request = {
            "mode": lib.WGPUCallbackMode_AllowProcessEvents,
            "callback": _map_callback,
            "userdata1": ffi.cast("void *", number),
        }
        self._call("map a buffer", checked.wgpuBufferMapAsync, buffer, mode, 0, size, request)
        while number not in _map_results:
            lib.wgpuDevicePoll(self._device, False, ffi.NULL)
            if _interruptions:
                raise _interruptions.pop()
        if _map_results.pop(number) != lib.WGPUMapAsyncStatus_Success:
            self.failure = "its memory could not be read"
        self.check()
        address = lib.wgpuBufferGetMappedRange(buffer, 0, size)
        return ffi.buffer(ffi.gc(address, lambda _, keep=buffer: None), size)

    def unmap(self, buffer: Handle) -> None:
        self._call("unmap a buffer", checked.wgpuBufferUnmap, buffer)

    def timestamp_seconds(self) -> float:
        """The length of one tick of the device's clock."""
        return float(lib.wgpuQueueGetTimestampPeriod(self._queue)) * 1e-9


def _submitted_flag(command_buffer: Handle) -> Any:
    """wgpu-native 29 frees a command buffer, and all that it binds, only if this byte is set.

    No call but a submission sets it. Its place is no part of the C API, so it is written only
    after a device's first submission was seen to set it there.
    """
    return ffi.cast("uint8_t *", command_buffer) + 16


def _release_unsubmitted(command_buffer: Handle) -> None:
    _submitted_flag(command_buffer)[0] = 1
    lib.wgpuCommandBufferRelease(command_buffer)


def _record_pass(encoder: Handle, commands: Iterable[Any], queries: Handle = None) -> bool:
    compute = lib.wgpuCommandEncoderBeginComputePass(encoder, ffi.NULL)
    set_pipeline = lib.wgpuComputePassEncoderSetPipeline
    set_group = lib.wgpuComputePassEncoderSetBindGroup
    dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
    null, last_pipeline, cold = ffi.NULL, None, False
    stamps = itertools.count()
    try:
        for pipeline, groups, x, y, z, offset in commands:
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
                lib.wgpuComputePassEncoderWriteTimestamp(compute, queries, next(stamps))
            dispatch(compute, x, y, z)
        if queries is not None:
            lib.wgpuComputePassEncoderWriteTimestamp(compute, queries, next(stamps))
        lib.wgpuComputePassEncoderEnd(compute)
    finally:
        lib.wgpuComputePassEncoderRelease(compute)
    return cold


def _record_other(encoder: Handle, command: Command) -> None:
    if isinstance(command, Copy):
        lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, *command)
    elif isinstance(command, CopyTexture):
        place = {"origin": [0, 0, command.z], "aspect": lib.WGPUTextureAspect_All}
        source, target = ([{"texture": one, **place}] for one in command[:2])
        lib.wgpuCommandEncoderCopyTextureToTexture(encoder, source, target, [command.size])
    elif isinstance(command, Timed):
        _record_pass(encoder, *command)
