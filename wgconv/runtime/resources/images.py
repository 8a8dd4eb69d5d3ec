"""`Image`: a texture, with the sampler that goes with it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from wgconv.rounding import round_up
from wgconv.runtime.devices.defaults import DeviceLike, resolve_device
from wgconv.runtime.devices.device import Device, with_device_lock
from wgconv.runtime.devices.limits import check_features
from wgconv.runtime.engines.commands import (
    CopyTexels,
    Handle,
    ImageResource,
    TexelOrigin,
    TexelRows,
    TextureDescriptor,
    TextureUsage,
    Triple,
)
from wgconv.runtime.engines.wgpu_native import GPUTexture, as_wgpu, is_destroyed
from wgconv.runtime.memory.buffers import serial_numbers
from wgconv.runtime.resources.formats import default_format, texel, to_texels
from wgconv.runtime.resources.tensors import empty
from wgconv.runtime.scheduling.costs import Cost, estimate
from wgconv.runtime.scheduling.stats import Stats
from wgconv.runtime.support.checks import (
    Array,
    UnsupportedOnDeviceError,
    as_array,
    counts,
    stored_dtype,
    unknown,
)
from wgconv.runtime.support.lifetimes import Owner, keep_alive

ROW_ALIGNMENT = 256
"""Copies between textures and buffers want rows in multiples of so many bytes."""

_SAMPLING_CHOICES = {
    "filter": ("nearest", "linear"),
    "address": ("clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border"),
    "border": ("transparent-black", "opaque-black", "opaque-white"),
}
_BASIC_USAGE = TextureUsage.TEXTURE_BINDING | TextureUsage.COPY_SRC | TextureUsage.COPY_DST
_MAX_READ_BYTES = 1 << 25


class Sampling(NamedTuple):
    """The state of an image's sampler."""

    filter: str = "nearest"
    address: str = "clamp-to-edge"
    border: str = "transparent-black"


@dataclass(eq=False)
class Texture:
    """One allocation of the engine, which an image and its mip levels share."""

    handle: Handle
    descriptor: TextureDescriptor
    layered: bool
    wrapper: GPUTexture | None = None
    """Set once a wgpu-py program has the texture too, and may destroy it at any time."""
    stats: Stats | None = None
    """Where its bytes are counted, unless it was adopted."""
    owner: Owner = field(default_factory=Owner)

    def extent(self, level: int) -> Triple:
        width, height, depth = (max(1, side >> level) for side in self.descriptor.extent)
        return width, height, self.descriptor.extent[2] if self.layered else depth

    @cached_property
    def nbytes(self) -> int:
        channels, dtype = texel(self.descriptor.format)
        texels = sum(math.prod(self.extent(level)) for level in range(self.descriptor.levels))
        return texels * channels * dtype.itemsize

    def __del__(self) -> None:
        if self.stats is not None:
            self.stats.bytes_allocated -= self.nbytes


class Image:
    """A texture on a device, or one of its mip levels. `wgconv.image` makes one."""

    def __init__(
        self, device: Device, texture: Texture, sampling: Sampling, levels: range | None = None
    ) -> None:
        for name, value in sampling._asdict().items():
            if value not in _SAMPLING_CHOICES[name]:
                raise ValueError(unknown(name, value, _SAMPLING_CHOICES[name]))
        if sampling.address == "clamp-to-border":
            check_features("an image's border", ["address-mode-clamp-to-border"], device.features)
        self.device = device
        self.format = texture.descriptor.format
        self.filter, self.address, self.border = self._sampling = sampling
        channels, self.dtype = texel(self.format)
        self._texture = texture
        self._levels = levels or range(texture.descriptor.levels)
        self.levels = len(self._levels)
        self._extent = width, height, depth = texture.extent(self._levels.start)
        self._dimension = "2d-array" if texture.layered else texture.descriptor.dimension
        rank = 3 if texture.layered else int(self._dimension[0])
        self.shape = (*(depth, height, width)[-rank:], channels)
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        self._key = next(serial_numbers)
        self._owner = Owner()
        keep_alive(self, texture)

    @classmethod
    def from_wgpu(
        cls,
        texture: GPUTexture,
        device: Device,
        filter: str = "nearest",
        address: str = "clamp-to-edge",
    ) -> Image:
        """Adopt the texture of a wgpu-py program, with no copy."""
        device = resolve_device(device)
        handle, descriptor = as_wgpu(device._engine).adopt_texture(texture)
        layered = descriptor.dimension == "2d" and descriptor.extent[2] > 1
        return cls(device, Texture(handle, descriptor, layered, texture), Sampling(filter, address))

    @property
    @with_device_lock
    def wgpu(self) -> GPUTexture:
        """The wgpu-py texture, with all calls so far submitted."""
        engine, texture = as_wgpu(self.device._engine), self._texture
        self.device.flush()
        if texture.wrapper is None:
            texture.wrapper = engine.wrap_texture(texture.handle, texture.descriptor)
            texture.owner = Owner()  # Calls prepared so far took the texture to be ours alone.
        return texture.wrapper

    @property
    def _shared(self) -> bool:
        return self._texture.wrapper is not None

    def level(self, number: int) -> Image:
        """One mip level, as an image on the same memory."""
        (number,) = counts((number,), "level")
        if number >= self.levels:
            raise ValueError(f"level must be less than {self.levels}, got {number}")
        return Image(self.device, self._texture, self._sampling, self._levels[number : number + 1])

    @with_device_lock
    def numpy(self) -> Array:
        """Wait for the calls so far, and copy the texels to a new array."""
        self._require("COPY_SRC", "the image")
        width, height, depth = self._extent
        result = np.empty((depth, height, width * self.shape[-1]), self.dtype)
        row_bytes = round_up(result[0, 0].nbytes, ROW_ALIGNMENT)
        rows = max(1, min(self.device._max_buffer_bytes, _MAX_READ_BYTES) // row_bytes)
        layers = max(1, rows // height)
        for z in range(0, depth, layers):
            for y in range(0, height, rows):
                part = result[z : z + layers, y : y + rows]
                shape = (*part.shape[:2], row_bytes // self.dtype.itemsize)
                padded = empty(shape, self.dtype, self.device)
                target = TexelRows(padded._buffer.handle, 0, row_bytes, shape[1])
                copy = CopyTexels(self._origin((0, y, z)), target, (width, shape[1], shape[0]))
                self._queue_copies([copy], self._shared)
                part[...] = padded.numpy()[..., : part.shape[2]]
        return result.reshape(self.shape)

    @with_device_lock
    def write(self, array: npt.ArrayLike | Image) -> None:
        """Replace the texels, after the calls so far. An image is copied on the device."""
        self._require("COPY_DST", "the image")
        source = array if isinstance(array, Image) else as_array(array, "array")
        if source.shape != self.shape:
            raise ValueError(f"array: expected shape {self.shape}, got {source.shape}")
        if isinstance(source, Image):
            self._copy_from(source)
        else:
            self.device._queue.flush(uploads=False)
            self._upload(source)

    def _copy_from(self, source: Image) -> None:
        """Copy as many levels as both have."""
        if source.device is not self.device:
            raise ValueError("array is an image of another device; pass its .numpy()")
        if source.format != self.format:
            raise TypeError(f"array: expected an image of {self.format}, got {source.format}")
        source._require("COPY_SRC", "array")
        if source._overlaps(self) and source._levels.start == self._levels.start:
            return
        alike = source._texture.descriptor.dimension == self._texture.descriptor.dimension
        copies = []
        for level in range(min(self.levels, source.levels) if alike else 1):
            width, height, depth = self._texture.extent(self._levels[level])
            # Between a volume and layers, wgpu copies the first slice and skips the rest.
            step = depth if alike else 1
            for z in range(0, depth, step):
                start, end = source._origin((0, 0, z), level), self._origin((0, 0, z), level)
                copies.append(CopyTexels(start, end, (width, height, step)))
        self._queue_copies(copies, self._shared or source._shared)

    def _queue_copies(self, copies: list[CopyTexels], shared: bool) -> None:
        cost = Cost(estimate(self.device.adapter.kind, self.nbytes, 0))
        self.device._queue.add(copies, cost, shared)

    @with_device_lock
    def _upload(self, array: Array) -> None:
        data = to_texels(array, self.format)
        self.device._engine.write_texture(self._origin(), self._extent, data)
        self.device._queue.note_upload(self.nbytes, self._shared)

    def _origin(self, origin: Triple = (0, 0, 0), level: int = 0) -> TexelOrigin:
        return TexelOrigin(self._texture.handle, self._levels[level], origin)

    def _overlaps(self, other: Image) -> bool:
        """Whether they have a level of one texture in common."""
        same = self._texture.handle == other._texture.handle
        return same and not set(self._levels).isdisjoint(other._levels)

    def _require(self, usage: str, name: str) -> None:
        """Refuse a texture that cannot serve; wgpu would abort the process on a destroyed one."""
        self.device._engine.check()
        if not self._texture.descriptor.usage & TextureUsage[usage]:
            raise ValueError(f"{name}: this texture of {self.format} lacks the usage {usage}")
        if self._texture.wrapper is not None and is_destroyed(self._texture.wrapper):
            raise UnsupportedOnDeviceError(f"{name}: its wgpu texture was destroyed")

    def _binding(self, dimension: str, storage: bool) -> ImageResource:
        levels = self._levels[:1] if storage else self._levels
        return self.device._engine.create_view(self._texture.handle, dimension, levels)

    @cached_property
    def _sampler(self) -> ImageResource:
        sampler = self.device._engine.create_sampler(*self._sampling)
        keep_alive(self, sampler)
        return sampler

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
    *,
    border: str = "transparent-black",
    levels: int = 1,
    layered: bool = False,
) -> Image:
    """Copy an array of shape (w, c), (h, w, c) or (d, h, w, c) to a texture; c is 1, 2 or 4.

    The format follows the dtype unless it is given, and uint8 means unorm. Mip levels after the
    first begin as zeros. With `layered`, d counts layers, which do not shrink from level to level.
    """
    values = as_array(array, "array")
    if values.ndim not in (2, 3, 4) or values.shape[-1] not in (1, 2, 4) or not values.size:
        raise ValueError(
            "array: expected shape (w, c), (h, w, c) or (d, h, w, c), not empty and with c of "
            f"1, 2 or 4, got {values.shape}"
        )
    if layered and values.ndim != 4:
        raise ValueError(f"array: layers need shape (d, h, w, c), got {values.shape}")
    channels, dtype = values.shape[-1], stored_dtype(values.dtype, "array")
    if format is None:
        format = default_format(channels, dtype)
    elif texel(format)[0] != channels:
        raise ValueError(f"format {format} has {texel(format)[0]} channels, array has {channels}")
    depth, height, width = (1, 1, *values.shape[:-1])[-3:]
    dimension = "2d-array" if layered else f"{values.ndim - 1}d"
    (levels,) = counts((levels,), "levels")
    sampling = Sampling(filter, address, border)
    extent = (width, height, depth)
    result = blank(resolve_device(device), dimension, extent, format, levels, sampling)
    result._upload(values)
    return result


def blank(
    device: Device,
    dimension: str,
    extent: Triple,
    format: str,
    levels: int = 1,
    sampling: Sampling | None = None,
) -> Image:
    """An image of zeros. `dimension` is "1d", "2d", "2d-array" or "3d"."""
    rank = int(dimension[0])
    limit = f"max-texture-dimension-{rank}d"
    if max(extent[:rank]) > device.limits[limit]:
        raise UnsupportedOnDeviceError(
            f"array: an image of {' x '.join(map(str, extent))} texels is beyond the device's "
            f"{limit} of {device.limits[limit]}"
        )
    most = 1 if rank == 1 else max(extent[:rank]).bit_length()
    if not 1 <= levels <= most:
        raise ValueError(f"levels must be from 1 to {most} for this shape, got {levels}")
    descriptor = TextureDescriptor(f"{rank}d", extent, format, levels, _BASIC_USAGE)
    writable = descriptor._replace(usage=_BASIC_USAGE | TextureUsage.STORAGE_BINDING)
    create = device._allocator.create_texture
    try:
        handle, descriptor = create(writable), writable
    except UnsupportedOnDeviceError:  # Shaders cannot write every format on every device.
        handle = create(descriptor)
    texture = Texture(handle, descriptor, dimension == "2d-array", stats=device.stats)
    device.stats._allocate(texture.nbytes)
    return Image(device, texture, sampling or Sampling())
