"""The second engine: Dawn, as the wgpudawn wheel ships it. It reaches tensor cores.

Only the wheel's cffi bindings and its tables of names are used. They are private, so the extra
`dawn` pins its version. The instance is our own, so a program may use wgpudawn beside wgconv, with
other toggles.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import tempfile
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from wgpudawn.backends.dawn import _api, _mappings, extras
from wgpudawn.backends.dawn._ffi import ffi, lib

from wgconv.compiler import Capabilities
from wgconv.errors import DeviceError
from wgconv.runtime.engines import forks
from wgconv.runtime.engines.adapter import AdapterInfo, MatrixShape, describe
from wgconv.runtime.engines.base import Engine, interruptions, keep_interruption
from wgconv.runtime.engines.commands import MAP_READ, Command, Handle, Recording

_FEATURES = frozenset(
    {
        "bgra8unorm-storage",
        "chromium-experimental-subgroup-matrix",
        "chromium-experimental-timestamp-query-inside-passes",
        "float32-filterable",
        # Pipelines are compiled, and objects released, on any thread.
        "implicit-device-synchronization",
        "shader-f16",
        "subgroup-size-control",
        "subgroups",
        "texture-formats-tier1",
        "texture-formats-tier2",
        "timestamp-query",
        "unorm16-filterable",
        "unorm16-texture-formats",
    }
)
# Subgroup matrices are experimental, and f16 is held back on NVIDIA for failures of graphics tests.
_ADAPTER_TOGGLES = ("allow_unsafe_apis", "vulkan_enable_f16_on_nvidia")
# Robustness is all or nothing, so users' shaders get their bounds checks from the translator.
# GLSL leaves shared memory undefined at the start.
_DEVICE_TOGGLES = ("disable_robustness", "disable_workgroup_init")
_DEVICE_TOGGLES_OFF = ("timestamp_quantization",)

_STDERR = 2
_FOREVER = 2**64 - 1
# Dawn talks to the driver only during a submission, and the GPU idles until that ends. So a long
# run goes in several, each of which keeps the GPU busy while the next and larger one is made. That
# takes about half as long for a dispatch as a small one runs.
_FIRST_BATCH = 16
_BATCH_GROWTH = 2
_TRIM_SECONDS = 1.0
_TRIM_PAUSE_SECONDS = 0.001

_engines: weakref.WeakSet[DawnEngine] = weakref.WeakSet()
_errors: dict[int, tuple[int, str]] = {}
"""The type and message of what the current call reported, by thread."""


def _text(view: Any) -> str:
    return " ".join(ffi.string(view.data, view.length).decode().split()) if view.length else ""


def _on_error(_device: Any, kind: int, message: Any, *_: Any) -> None:
    _errors.setdefault(threading.get_ident(), (kind, _text(message)))


def _event(kind: str, handler: Callable[..., None]) -> list[Any]:
    """The callback info of a future. `handler` runs only when that future is waited for."""
    callback = ffi.callback(f"WGPU{kind}Callback", handler, onerror=keep_interruption)
    # Every field is given: cffi leaves the others undefined in a struct that is passed by value.
    return [ffi.NULL, lib.WGPUCallbackMode_WaitAnyOnly, callback, ffi.NULL, ffi.NULL]


def _on_lost(_device: Any, kind: int, message: Any, *_: Any) -> None:
    _errors[threading.get_ident()] = kind, _text(message)


_ERROR = {
    "callback": ffi.callback("WGPUUncapturedErrorCallback", _on_error, onerror=keep_interruption)
}
_LOST = _event("DeviceLost", _on_lost)
_WORK_DONE = _event("QueueWorkDone", lambda *_: None)
_MAPPED = _event("BufferMap", lambda *_: None)


class DawnEngine(Engine):
    """A device of Dawn."""

    name = "dawn"
    ffi = ffi
    lib = lib
    enums = _mappings.enummap
    allows_aliasing = False

    def __init__(self, adapter: AdapterInfo, device: Handle, features: Collection[str]) -> None:
        super().__init__(
            adapter,
            ffi.gc(device, lib.wgpuDeviceRelease),
            ffi.gc(lib.wgpuDeviceGetQueue(device), lib.wgpuQueueRelease),
            _with_standard_names(features),
            adapter.limits,
        )
        self.can_record_ahead = True
        self._loss = lib.wgpuDeviceGetLostFuture(device).id
        self._submissions = 0
        self._pending: deque[tuple[int, int]] = deque()
        """The number and the future of each submission that is not known to be done."""
        _engines.add(self)

    @classmethod
    def list_adapters(cls, opengl: bool) -> list[AdapterInfo]:
        forks.check()
        if opengl:
            return []
        options = [{"nextInChain": _toggles(_ADAPTER_TOGGLES)}]
        with _without_notes_on_limits():
            count = lib.wgpu_dawn_enumerate_adapters(_instance(), options, ffi.NULL, 0)
            handles = ffi.new("WGPUAdapter[]", count)
            lib.wgpu_dawn_enumerate_adapters(_instance(), options, handles, count)
        return [_describe(handle) for handle in handles]

    @classmethod
    def open(cls, adapter: AdapterInfo) -> DawnEngine:
        handle, features = adapter._native._internal, _FEATURES & adapter.features
        numbers = [_feature_number(name) for name in features]
        limits = ffi.new("WGPULimits *")
        lib.wgpuAdapterGetLimits(handle, limits)
        descriptor = {
            "nextInChain": _toggles(_DEVICE_TOGGLES, _DEVICE_TOGGLES_OFF),
            "requiredFeatureCount": len(numbers),
            "requiredFeatures": ffi.new("WGPUFeatureName[]", numbers),
            "requiredLimits": limits,
            "deviceLostCallbackInfo": _LOST,
            "uncapturedErrorCallbackInfo": _ERROR,
        }
        answers = []
        request = _event(
            "RequestDevice",
            lambda _, device, message, *__: answers.append((device, _text(message))),
        )
        _is_done(lib.wgpuAdapterRequestDevice(handle, [descriptor], request).id, _FOREVER)
        device, message = answers[0]
        if not device:
            raise DeviceError(f"cannot open {adapter} with Dawn: {message}")
        return cls(adapter, device, features)

    def capabilities(self, trusted: bool) -> Capabilities:
        return dataclasses.replace(super().capabilities(trusted), checks_bounds=trusted)

    def _call(self, action: str, function: str, *arguments: Any) -> Any:
        self.check()
        result = getattr(lib, function)(*arguments)
        if interruptions:
            _errors.pop(threading.get_ident(), None)
            raise interruptions.pop()
        if _errors and (error := _errors.pop(threading.get_ident(), None)):
            if function.startswith("wgpuDeviceCreate"):  # What failed is an object too.
                getattr(lib, f"{function.replace('DeviceCreate', '')}Release")(result)
            self._check_loss()
            kind, message = error
            raise self._error(action, message, kind == lib.WGPUErrorType_OutOfMemory)
        return result

    def _check_loss(self) -> None:
        """A lost device may report no errors, and says that all its work is done."""
        if _is_done(self._loss, 0):
            _, message = _errors.pop(threading.get_ident(), (0, ""))
            self.failure = self.failure or message.rstrip(".") or "the driver reset it"
        self.check()

    def _create(self, action: str, kind: str, descriptor: Any) -> Handle:
        made = super()._create(action, kind, descriptor)
        self._check_loss()
        return made

    def _create_module(self, action: str, descriptor: Any, trusted: bool) -> Handle:
        return self._call(action, "wgpuDeviceCreateShaderModule", self._device, descriptor)

    def record_ahead(self, commands: Sequence[Command]) -> Callable[[], Recording]:
        batches, start, size = [], 0, _FIRST_BATCH
        while len(commands) - start > 3 * size // 2:
            batches.append(commands[start : start + size])
            start, size = start + size, size * _BATCH_GROWTH
        return self._begin([*batches, commands[start:]], lib.wgpuCommandBufferRelease)

    def submit(self, recording: Recording) -> int:
        self.check()
        try:
            for buffer in recording.buffers:
                recording.submitted = True  # Python looks for Ctrl-C only after the next call.
                lib.wgpuQueueSubmit(self._queue, 1, [buffer])
        finally:
            self._submissions += 1
            future = lib.wgpuQueueOnSubmittedWorkDone(self._queue, _WORK_DONE)
            self._pending.append((self._submissions, future.id))
        if _errors and (error := _errors.pop(threading.get_ident(), None)):
            self.failure = f"a submission failed: {error[1]}"
        self._check_loss()
        return self._submissions

    def wait(self, submission: int) -> None:
        self.check()
        pending = self._pending
        while pending and pending[0][0] <= submission:
            while not _is_done(pending[0][1], _FOREVER):
                self._check_loss()
            pending.popleft()
        self._check_loss()

    def spin(self, seconds: float) -> bool:
        self.check()
        pending, deadline = self._pending, time.perf_counter() + seconds
        while pending and time.perf_counter() <= deadline:
            if _is_done(pending[0][1], 0):
                pending.popleft()
        self._check_loss()
        return not pending

    def trim(self) -> None:
        # Dawn frees memory behind submissions of its own, for which it gives no future.
        deadline = time.perf_counter() + _TRIM_SECONDS
        while lib.wgpu_dawn_reduce_memory_usage(self._device) and time.perf_counter() < deadline:
            time.sleep(_TRIM_PAUSE_SECONDS)
            lib.wgpuDeviceTick(self._device)

    def _map(self, buffer: Handle, mode: int, size: int) -> Any:
        future = self._call("map a buffer", "wgpuBufferMapAsync", buffer, mode, 0, size, _MAPPED)
        if not _is_done(future.id, 0):
            _is_done(future.id, _FOREVER)
        if mode == MAP_READ:
            return lib.wgpuBufferGetConstMappedRange(buffer, 0, size)
        return lib.wgpuBufferGetMappedRange(buffer, 0, size)

    def timestamp_seconds(self) -> float:
        return 1e-9


def _is_done(future: int, nanoseconds: int) -> bool:
    status = lib.wgpuInstanceWaitAny(_instance(), 1, [[[future], 0]], nanoseconds)
    if interruptions:
        raise interruptions.pop()
    return bool(status == lib.WGPUWaitStatus_Success)


@contextlib.contextmanager
def _without_notes_on_limits() -> Iterator[None]:
    """Dawn prints that it has lowered a limit straight to stderr, past any callback."""
    with contextlib.ExitStack() as stack:
        try:
            original = stack.enter_context(os.fdopen(os.dup(_STDERR), "wb"))
            captured = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # There is no stderr, or no room for a file.
            yield
            return
        try:
            os.dup2(captured.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original.fileno(), _STDERR)
            captured.seek(0)
            original.writelines(line for line in captured if b"artificially reduced" not in line)


@functools.cache
def _instance() -> Handle:
    features = ffi.new("WGPUInstanceFeatureName[]", [lib.WGPUInstanceFeatureName_TimedWaitAny])
    descriptor = {
        "nextInChain": _toggles(("allow_unsafe_apis",)),
        "requiredFeatureCount": len(features),
        "requiredFeatures": features,
    }
    return lib.wgpuCreateInstance([descriptor])


@functools.cache
def _toggles(enabled: tuple[str, ...], disabled: tuple[str, ...] = ()) -> Any:
    """A chained struct that sets toggles. It keeps what it points to alive."""
    names = [ffi.new("char[]", name.encode()) for name in (*enabled, *disabled)]
    array = ffi.new("const char *[]", names)
    chain = {"sType": lib.WGPUSType_DawnTogglesDescriptor}
    fields = [chain, len(enabled), array, len(disabled), array + len(enabled)]
    toggles = ffi.new("WGPUDawnTogglesDescriptor *", fields)
    return ffi.gc(ffi.addressof(toggles, "chain"), lambda _, keep=(names, array, toggles): None)


def _describe(handle: Handle) -> AdapterInfo:
    adapter = _api.gpu._create_adapter(handle)
    properties = extras.get_adapter_properties(adapter)
    shapes = [
        MatrixShape(
            one["m"], one["n"], one["k"], one["component_type"], one["result_component_type"]
        )
        for one in properties.get("subgroup_matrix_configs", ())
    ]
    info = ffi.new("WGPUAdapterInfo *")
    lib.wgpuAdapterGetInfo(handle, info)
    sizes = info.subgroupMinSize, info.subgroupMaxSize
    lib.wgpuAdapterInfoFreeMembers(info[0])
    uuids = properties.get("vulkan_uuids")
    return dataclasses.replace(
        describe(adapter, DawnEngine.name, _with_standard_names(adapter.features)),
        matrix_shapes=tuple(dict.fromkeys(shapes)),
        subgroup_sizes=sizes if "subgroups" in adapter.features else None,
        uuid=uuids["device_uuid"].hex() if uuids else None,
    )


def _feature_number(name: str) -> int:
    standard = _mappings.enummap.get(f"FeatureName.{name}")
    return int(standard or _mappings.enum_str2int["FeatureName"][name])


def _with_standard_names(features: Collection[str]) -> frozenset[str]:
    if "chromium-experimental-timestamp-query-inside-passes" in features:
        return frozenset({*features, "timestamp-query-inside-passes"})
    return frozenset(features)


def _abandon() -> bool:
    """The driver's threads stayed with the parent, and releasing a device would wait for them."""
    for engine in _engines:
        if engine.failure != "the process was forked":
            ffi.gc(engine._device, None)
        engine.failure = "the process was forked"
    return _instance.cache_info().currsize > 0


forks.on_fork(_abandon)
