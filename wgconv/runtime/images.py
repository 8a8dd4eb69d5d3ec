"""`Image`: a texture, with the sampler that goes with it."""

from __future__ import annotations

import math
import weakref
from functools import cached_property

import numpy as np
import numpy.typing as npt
import wgpu as wgpu_py

from wgconv.runtime import native
from wgconv.runtime.checks import (
    Array,
    DType,
    RefusedError,
    as_array,
    check_convertible,
    stored_dtype,
    unknown,
)
from wgconv.runtime.commands import CopyTexture, View
from wgconv.runtime.costs import Cost, guess
from wgconv.runtime.device import Device, DeviceLike, resolve
from wgconv.runtime.memo import Owner, keep_alive
from wgconv.runtime.memory import serial_numbers
from wgconv.runtime.stats import Stats

_CHANNELS = {"r": 1, "rg": 2, "rgba": 4}
# Of the encodings of one dtype, the first is its default.
_ENCODINGS = {
    "32float": "float32",
    "16float": "float16",
    "32sint": "int32",
    "32uint": "uint32",
    "16sint": "int16",
    "16uint": "uint16",
    "8sint": "int8",
    "8unorm": "uint8",
    "8uint": "uint8",
    "8snorm": "int8",
    "16unorm": "uint16",
    "16snorm": "int16",
}
FORMATS: dict[str, tuple[int, DType]] = {
    prefix + encoding: (channels, np.dtype(dtype))
    for encoding, dtype in _ENCODINGS.items()
    for prefix, channels in _CHANNELS.items()
}
_FILTERS = ("nearest", "linear")
_ADDRESS_MODES = ("clamp-to-edge", "repeat", "mirror-repeat")
_USAGE = wgpu_py.TextureUsage
_BASIC_USAGE = _USAGE.TEXTURE_BINDING | _USAGE.COPY_SRC | _USAGE.COPY_DST


class Image:
    """A texture on a device. `wgconv.image` makes one."""

    def __init__(
        self, device: Device, texture: wgpu_py.GPUTexture, filter: str, address: str, shared: bool
    ) -> None:
        for name, value, known in (
            ("filter", filter, _FILTERS),
            ("address", address, _ADDRESS_MODES),
        ):
            if value not in known:
                raise ValueError(unknown(name, value, known))
        self.device = device
        self.format: str = texture.format
        self.filter = filter
        self.address = address
        channels, self.dtype = _format(self.format)
        self._extent: tuple[int, int, int] = texture.size
        width, height, depth = self._extent
        layered = texture.dimension == "2d" and depth > 1
        self._dimension: str = "2d-array" if layered else texture.dimension
        rank = 3 if layered else int(texture.dimension[0])
        self.shape = (*(depth, height, width)[-rank:], channels)
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        self._texture = texture
        self._handle = native.handle_of(texture)
        self._shared = shared
        """Whether a wgpu-py program has the texture too, and may destroy it at any time."""
        self._owner = Owner()
        self._key = next(serial_numbers)
        keep_alive(self, texture)

    @classmethod
    def from_wgpu(
        cls,
        texture: wgpu_py.GPUTexture,
        device: Device,
        filter: str = "nearest",
        address: str = "clamp-to-edge",
    ) -> Image:
        """Adopt the texture of a wgpu-py program, with no copy."""
        if not isinstance(texture, wgpu_py.GPUTexture):
            raise TypeError(f"texture must be a wgpu.GPUTexture, got {type(texture).__name__}")
        device = resolve(device)
        if native.device_of(texture) is not device.wgpu:
            raise ValueError("texture belongs to another device; adopt that with Device.from_wgpu")
        if texture.sample_count != 1:
            raise ValueError("texture is multisampled")
        return cls(device, texture, filter, address, shared=True)

    @property
    def wgpu(self) -> wgpu_py.GPUTexture:
        """The wgpu-py texture, with all calls so far submitted."""
        with self.device._lock:
            self.device.flush()
            self._shared, self._owner = True, Owner()
        return self._texture

    def numpy(self) -> Array:
        """Wait for the calls so far, and copy the texels to a new array."""
        self._require("COPY_SRC", "the image")
        width, height, depth = self._extent
        result = np.empty((depth, height, width, self.shape[-1]), self.dtype)
        layout = {"bytes_per_row": result[0, 0].nbytes}
        # wgpu stages what it reads in one buffer, with each row padded to 256 bytes.
        rows = max(1, min(self.device._max_buffer_bytes, 1 << 25) // (result[0, 0].nbytes + 256))
        with self.device._lock, self.device._gpu.attempt("read the image") as gpu:
            self.device.wait()
            layers = max(1, rows // height)
            for z in range(0, depth, layers):
                for y in range(0, height, rows):
                    part = result[z : z + layers, y : y + rows]
                    source = {"texture": self._texture, "origin": (0, y, z)}
                    data = gpu.queue.read_texture(source, layout, part.shape[2::-1])
                    part[...] = np.frombuffer(data, self.dtype).reshape(part.shape)
        return result.reshape(self.shape)

    def write(self, array: npt.ArrayLike | Image) -> None:
        """Replace the texels, after the calls so far. An image is copied on the device."""
        self._require("COPY_DST", "the image")
        source = array if isinstance(array, Image) else as_array(array, "array")
        if source.shape != self.shape:
            raise ValueError(f"array: expected shape {self.shape}, got {source.shape}")
        with self.device._lock:
            if isinstance(source, Image):
                self._copy_from(source)
            else:
                self.device._queue.flush(uploads=False)
                self._upload(source)

    def _copy_from(self, source: Image) -> None:
        if source.device is not self.device:
            raise ValueError("array is an image of another device; pass its .numpy()")
        if source.format != self.format:
            raise TypeError(f"array: expected an image of {self.format}, got {source.format}")
        source._require("COPY_SRC", "array")
        if source._texture is not self._texture:
            width, height, depth = self._extent
            # Between a volume and layers, wgpu copies the first slice and skips the rest.
            step = depth if source._texture.dimension == self._texture.dimension else 1
            copies = [
                CopyTexture(source._handle, self._handle, z, (width, height, step))
                for z in range(0, depth, step)
            ]
            cost = Cost(guess(self.device.adapter.kind, self.nbytes, 0))
            self.device._queue.add(copies, cost, self._shared or source._shared)

    def _upload(self, array: Array) -> None:
        if self.format.endswith("norm") and array.dtype.kind == "f":
            lowest = -1.0 if self.format.endswith("snorm") else 0.0
            array = np.rint(np.clip(array.astype(np.float32), lowest, 1) * np.iinfo(self.dtype).max)
        else:
            check_convertible(array, self.dtype, "array")
        data = np.ascontiguousarray(array, self.dtype)
        layout = {"bytes_per_row": self.nbytes // (self._extent[1] * self._extent[2])}
        with self.device._gpu.attempt("write the image") as gpu:
            gpu.queue.write_texture({"texture": self._texture}, data, layout, self._extent)
        self.device._queue.note_upload(self.nbytes, self._shared)

    def _require(self, usage: str, name: str) -> None:
        """Refuse a texture that cannot serve; wgpu would abort the process on a destroyed one."""
        self.device._gpu.check()
        if not self._texture.usage & getattr(_USAGE, usage):
            raise ValueError(f"{name}: this texture of {self.format} lacks the usage {usage}")
        if self._shared and native.is_destroyed(self._texture):
            raise RefusedError(f"{name}: its wgpu texture was destroyed")

    def _binding(self, dimension: str, storage: bool) -> View:
        with self.device._gpu.attempt("bind the image"):
            view = self._texture.create_view(
                dimension=dimension, mip_level_count=1 if storage else None
            )
        return View("textureView", native.handle_of(view))

    @cached_property
    def _sampler(self) -> View:
        with self.device._gpu.attempt("make a sampler") as gpu:
            sampler = gpu.create_sampler(
                **dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), self.filter),
                **{f"address_mode_{axis}": self.address for axis in "uvw"},
            )
        keep_alive(self, sampler)
        return View("sampler", native.handle_of(sampler))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an image cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<wgconv.Image {self.shape} {self.format} on {self.device.name}>"


def image(
    array: npt.ArrayLike,
    format: str | None = None,
    filter: str = "nearest",
    address: str = "clamp-to-edge",
    device: DeviceLike = None,
) -> Image:
    """Copy an array of shape (w, c), (h, w, c) or (d, h, w, c) to a texture; c is 1, 2 or 4.

    The format follows the dtype unless it is given, and uint8 means unorm.
    """
    values = as_array(array, "array")
    if values.ndim not in (2, 3, 4) or values.shape[-1] not in (1, 2, 4) or not values.size:
        raise ValueError(
            "array: expected shape (w, c), (h, w, c) or (d, h, w, c), not empty and with c of "
            f"1, 2 or 4, got {values.shape}"
        )
    if values.dtype == bool:
        raise TypeError("array: an image holds numbers, got bool")
    texel = (values.shape[-1], stored_dtype(values.dtype, "array"))
    if format is None:
        format = next(name for name, holds in FORMATS.items() if holds == texel)
    elif _format(format)[0] != texel[0]:
        raise ValueError(f"format {format} has {FORMATS[format][0]} channels, array has {texel[0]}")
    depth, height, width = (1, 1, *values.shape[:-1])[-3:]
    dimension = f"{values.ndim - 1}d"
    result = blank(resolve(device), dimension, (width, height, depth), format, filter, address)
    with result.device._lock:
        result._upload(values)
    return result


def blank(
    device: Device,
    dimension: str,
    extent: tuple[int, int, int],
    format: str,
    filter: str = "nearest",
    address: str = "clamp-to-edge",
) -> Image:
    """An image of zeros, whose `extent` is width, height and depth."""
    limit = f"max-texture-dimension-{dimension}"
    if max(extent[: int(dimension[0])]) > device.limits[limit]:
        raise RefusedError(
            f"array: an image of {' x '.join(map(str, extent))} texels is beyond the device's "
            f"{limit} of {device.limits[limit]}"
        )
    description = {"size": extent, "dimension": dimension, "format": format}
    try:
        with device._gpu.attempt("make the image") as gpu:
            texture = gpu.create_texture(**description, usage=_BASIC_USAGE | _USAGE.STORAGE_BINDING)
    except RefusedError:  # Shaders cannot write every format on every device.
        with device._gpu.attempt("make the image") as gpu:
            texture = gpu.create_texture(**description, usage=_BASIC_USAGE)
    result = Image(device, texture, filter, address, shared=False)
    device.stats._allocate(result.nbytes)
    weakref.finalize(result, Stats._allocate, device.stats, -result.nbytes)
    return result


def _format(name: str) -> tuple[int, DType]:
    if not isinstance(name, str) or name not in FORMATS:
        raise ValueError(unknown("format", name, list(FORMATS)))
    return FORMATS[name]
