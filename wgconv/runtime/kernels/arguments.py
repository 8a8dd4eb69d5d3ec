"""Turning the arguments of a call into what WebGPU can bind.

What it cannot bind as it is goes through a stand-in, which is copied before the dispatch, and
back after it if the shader writes it.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from wgconv.compiler import Binding
from wgconv.rounding import round_up
from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.commands import BufferRange, Resource
from wgconv.runtime.kernels.pipeline import PUSH, Source, slot
from wgconv.runtime.kernels.signature import Parameter, Signature
from wgconv.runtime.kernels.structs import mismatch
from wgconv.runtime.resources.images import Image, blank
from wgconv.runtime.resources.tensors import Tensor, overlap, upload, zeros
from wgconv.runtime.resources.texel_buffers import TexelCopy, buffer_for
from wgconv.runtime.support.checks import UnsupportedOnDeviceError
from wgconv.runtime.support.lifetimes import Owner

_LAYERED = ("2d-array", "cube", "cube-array")
_FILTERING = {"float32-filterable", "texture-adapter-specific-format-features"}


class Arguments:
    """The checked arguments of one call. Those of uniform blocks come packed, as bytes."""

    def __init__(
        self, device: Device, signature: Signature, values: Sequence[Any], push: bytes
    ) -> None:
        device._engine.check()
        self._device = device
        self.resources: dict[Hashable, Resource] = {}
        self.formats: dict[str, str] = {}
        self.writable: list[Source] = []
        self.unfiltered: list[Source] = []
        self.padding: list[tuple[Source, int]] = []
        self.owners: list[Owner] = []
        self.shared = False
        """Whether to submit at once: a wgpu-py program holds one, or they may be refused."""
        self.temporaries: list[Tensor | Image] = []
        self.copies_in: list[tuple[Any, Any]] = []
        """Targets and sources."""
        self.copies_out: list[tuple[Any, Any]] = []

        self.push = push
        if push:
            self.resources[PUSH] = device._uniforms.place(push)
        tensors, images = [], []
        for parameter, value in zip(signature.used, values, strict=True):
            if parameter.bindings[0].kind not in ("storage", "uniform"):
                images.append((parameter, self._image(parameter, value)))
            elif parameter.block is not None and isinstance(value, bytes):
                self._bind(parameter, device._uniforms.place(value))
            elif parameter.bindings[0].dimension and isinstance(value, Image):
                tensors.append((parameter, self._as_buffer(parameter, value)))
            else:
                tensors.append((parameter, self._tensor(parameter, value)))
        self._bind_tensors(tensors)
        self._bind_images(images)

    def _bind(self, parameter: Parameter, resource: BufferRange) -> None:
        for binding in parameter.bindings:
            self.resources[slot(binding)] = resource

    def _tensor(self, parameter: Parameter, value: Any) -> Tensor:
        name = f"argument {parameter.name!r}"
        if not isinstance(value, Tensor) and (
            parameter.written or not isinstance(value, np.ndarray)
        ):
            if parameter.written:
                wanted = "is a buffer that the shader may write: expected a wgconv.Tensor"
            elif parameter.block is not None:
                wanted = "is a uniform block: expected a dict or a wgconv.Tensor"
            else:
                wanted = "is a buffer: expected a wgconv.Tensor or a NumPy array"
            raise TypeError(f"{name} {wanted}, got {type(value).__name__}")
        if isinstance(value, np.ndarray):
            value = upload(value, self._device, name, narrow=not parameter.wide)
            self.temporaries.append(value)
        tensor: Tensor = value
        if tensor.device is not self._device:
            raise ValueError(f"{name} is a tensor of another device")
        if parameter.wide and tensor._narrowed:
            raise ValueError(
                f"{name}: the shader declares 64-bit values, and the tensor's were narrowed to "
                f"{tensor.dtype}. Make it with narrow=False"
            )
        if tensor.nbytes < parameter.least_bytes:
            raise ValueError(
                f"{name}: the shader declares {parameter.least_bytes} bytes, "
                f"and the tensor has {tensor.nbytes}"
            )
        if parameter.block is None and tensor.nbytes > self._device.max_binding_bytes:
            limit = "max-storage-buffer-binding-size"
            raise UnsupportedOnDeviceError(
                f"{name} has {tensor.nbytes} bytes, and the device's {limit} is "
                f"{self._device.limits[limit]}. Pass it in parts, as views"
            )
        if tensor.dtype.names:
            problems = [mismatch(tensor.dtype, binding) for binding in parameter.bindings]
            if all(problems):
                raise ValueError(f"{name}: {problems[0]}. kernel.dtype({parameter.name!r}) fits")
        tensor._buffer.require("STORAGE" if parameter.block is None else "UNIFORM", name)
        self.owners.append(tensor._buffer.owner)
        self.shared |= tensor._buffer.wrapper is not None
        return tensor

    def _as_buffer(self, parameter: Parameter, value: Image) -> Tensor:
        """An image that the shader has atomic functions on."""
        image = self._image(parameter, value)
        for usage in ("COPY_SRC", "COPY_DST"):
            image._require(usage, f"argument {parameter.name!r}")
        copy = TexelCopy(image, buffer_for(image))
        self.temporaries.append(copy.buffer)
        self.copies_in.append((copy, image))
        self.copies_out.append((copy, copy.buffer))
        return self._tensor(parameter, copy.buffer)

    def _bind_tensors(self, tensors: Sequence[tuple[Parameter, Tensor]]) -> None:
        written = [tensor for parameter, tensor in tensors if parameter.written]
        stand_ins: dict[Hashable, Tensor] = {}
        bound = []
        for parameter, tensor in tensors:
            if parameter.block is not None:
                bound.append(self._uniform(parameter, tensor, written))
            elif self._bindable(tensor, "storage", parameter.bound_bytes):
                bound.append(tensor)
            else:
                bound.append(self._stand_in(parameter, tensor, tensors, stand_ins))
        if not self._device._engine.allows_aliasing:
            bound = self._without_aliases([parameter for parameter, _ in tensors], bound)
        writes = {
            one._buffer.handle for (p, _), one in zip(tensors, bound, strict=True) if p.written
        }
        for (parameter, given), tensor in zip(tensors, bound, strict=True):
            size = parameter.bound_bytes if parameter.block else round_up(tensor.nbytes, 4)
            self._bind(parameter, tensor._bound(size))
            if size > given.nbytes and any(one.reads_length for one in parameter.bindings):
                self.padding.append((parameter.source, size - given.nbytes))
            if tensor._buffer.handle in writes and any(
                b.access == "read" for b in parameter.bindings
            ):
                self.writable.append(parameter.source)

    def _without_aliases(
        self, parameters: Sequence[Parameter], tensors: Sequence[Tensor]
    ) -> list[Tensor]:
        """Copy what is only read, where writable bindings would overlap.

        Every binding of a buffer is writable if one is.
        """
        pairs = list(zip(parameters, tensors, strict=True))
        writes = {tensor._buffer.handle for parameter, tensor in pairs if parameter.written}
        result = []
        for parameter, tensor in pairs:
            others = [
                one for one, other in pairs if one is not parameter and overlap(tensor, other)
            ]
            if parameter.stores:
                for other in others:
                    if other.stores:
                        raise UnsupportedOnDeviceError(
                            f"arguments {parameter.name!r} and {other.name!r} overlap and may "
                            f"both be written, which the engine {self._device.engine} forbids"
                        )
            elif tensor._buffer.handle in writes and (others or len(parameter.bindings) > 1):
                tensor = self._copied(tensor, max(tensor.nbytes, parameter.bound_bytes), False)
            result.append(tensor)
        return result

    def _bindable(self, tensor: Tensor, kind: str, least: int) -> bool:
        alignment = self._device.limits[f"min-{kind}-buffer-offset-alignment"]
        return tensor.offset % alignment == 0 and round_up(tensor.nbytes, 4) >= least

    def _uniform(self, parameter: Parameter, tensor: Tensor, written: Sequence[Tensor]) -> Tensor:
        size = parameter.bound_bytes
        conflict = any(tensor._buffer.handle == other._buffer.handle for other in written)
        if self._bindable(tensor, "uniform", size) and not conflict:
            return tensor
        return self._copied(tensor.view(min(size, tensor.nbytes), "uint8"), size, False)

    def _stand_in(
        self,
        parameter: Parameter,
        tensor: Tensor,
        tensors: Sequence[tuple[Parameter, Tensor]],
        made: dict[Hashable, Tensor],
    ) -> Tensor:
        """For a view at an odd offset, or a tensor that is smaller than one element."""
        for other_parameter, other in tensors:
            both_written = parameter.written and other_parameter.written
            if both_written and overlap(tensor, other) and tensor._key != other._key:
                alignment = self._device.limits["min-storage-buffer-offset-alignment"]
                raise ValueError(
                    f"arguments {parameter.name!r} and {other_parameter.name!r} overlap and may "
                    f"both be written, so their offsets must be multiples of {alignment} bytes"
                )
        if tensor._key not in made:
            users = [one for one, other in tensors if other._key == tensor._key]
            size = max(tensor.nbytes, *(one.bound_bytes for one in users))
            made[tensor._key] = self._copied(tensor, size, any(one.written for one in users))
        return made[tensor._key]

    def _copied(self, tensor: Tensor, size: int, written: bool) -> Tensor:
        stand_in = zeros(size, "uint8", self._device)
        self._exchange(tensor, stand_in.view(tensor.shape, tensor.dtype), written)
        return stand_in

    def _exchange(self, original: Tensor | Image, stand_in: Tensor | Image, written: bool) -> None:
        self.temporaries.append(stand_in)
        self.copies_in.append((stand_in, original))
        if written:
            self.copies_out.append((original, stand_in))

    def _image(self, parameter: Parameter, value: Any) -> Image:
        name = f"argument {parameter.name!r}"
        if not isinstance(value, Image):
            raise TypeError(
                f"{name} is an image or a sampler: expected a wgconv.Image, "
                f"got {type(value).__name__}"
            )
        if value.device is not self._device:
            raise ValueError(f"{name} is an image of another device")
        textures = [binding for binding in parameter.bindings if binding.kind != "sampler"]
        if textures and not any(_fits(value, binding) for binding in textures):
            wanted = " or ".join(str(binding.dimension) for binding in textures)
            raise ValueError(f"{name}: expected a {wanted} image, got shape {value.shape}")
        for binding in textures:
            if _fits(value, binding):
                self._check_format(name, binding, value)
        unfiltered = any(one.sampler_type == "non-filtering" for one in parameter.bindings)
        if unfiltered and value.filter != "nearest":
            raise ValueError(f'{name}: an image of integers needs filter="nearest"')
        self.owners += value._owner, value._texture.owner
        self.shared |= value._shared
        return value

    def _check_format(self, name: str, binding: Binding, image: Image) -> None:
        if binding.multisampled or binding.sample_type == "depth":
            raise ValueError(f"{name}: Kernel cannot bind a depth or a multisampled texture")
        storage = binding.kind != "texture"
        image._require("STORAGE_BINDING" if storage else "TEXTURE_BINDING", name)
        if storage and not binding.formatless and binding.format != image.format:
            raise ValueError(f"{name}: the shader declares {binding.format}, got {image.format}")
        wanted = _texel_kind((binding.format if storage else binding.sample_type) or "")
        if wanted != _texel_kind(image.format):
            raise ValueError(f"{name}: expected an image of {wanted} texels, got {image.format}")

    def _bind_images(self, images: Sequence[tuple[Parameter, Image]]) -> None:
        for parameter, image in images:
            others = [
                one for one, other in images if one is not parameter and image._overlaps(other)
            ]
            conflict = any(one.written for one in others)
            self._bind_image(parameter, image, conflict and not parameter.written)
            if parameter.written and (conflict or len(parameter.bindings) > 1):
                # Engines differ on this. Refused in a batch, it would take the other calls with it.
                self.shared = True
        unfilterable = [pair for pair in images if self._cannot_filter(*pair)]
        for parameter, image in unfilterable:
            has_sampler = any(binding.kind == "sampler" for binding in parameter.bindings)
            if has_sampler and image.filter != "nearest":
                raise UnsupportedOnDeviceError(
                    f"argument {parameter.name!r}: linear sampling of {image.format} needs a "
                    "device with float32-filterable"
                )
            self.unfiltered.append(parameter.source)
        if unfilterable:
            self.unfiltered += [
                parameter.source
                for parameter, image in images
                if image.filter == "nearest"
                and all(binding.kind == "sampler" for binding in parameter.bindings)
            ]

    def _cannot_filter(self, parameter: Parameter, image: Image) -> bool:
        sampled = any(binding.sample_type == "float" for binding in parameter.bindings)
        return sampled and "32float" in image.format and not _FILTERING & self._device.features

    def _bind_image(self, parameter: Parameter, image: Image, written_elsewhere: bool) -> None:
        for binding in parameter.bindings:
            if binding.dimension is None:
                self.resources[slot(binding)] = image._sampler
                continue
            storage, bound = binding.kind == "storage-texture", image
            dimension = "2d" if binding.dimension in _LAYERED else binding.dimension
            if binding.formatless:
                self.formats[(binding.source_names or (binding.name,))[0]] = image.format
            if not _fits(image, binding):  # An alias of another dimension, for other calls.
                declared = binding.format if storage and not binding.formatless else None
                bound = blank(self._device, dimension, (1, 1, 1), declared or image.format)
            elif written_elsewhere or dimension != image._texture.descriptor.dimension:
                if image.levels > 1 and dimension != image._texture.descriptor.dimension:
                    raise ValueError(
                        f"argument {parameter.name!r}: the mip levels of a volume cannot serve as "
                        "those of layers; make the image with layered=True"
                    )
                kind = "2d-array" if binding.dimension in _LAYERED else dimension
                bound = blank(self._device, kind, image._extent, image.format, image.levels)
                bound.shape = image.shape
                self._exchange(image, bound, parameter.written)
            self.resources[slot(binding)] = bound._binding(binding.dimension, storage)


def _fits(image: Image, binding: Binding) -> bool:
    if binding.dimension not in _LAYERED:
        return binding.dimension == image._dimension
    width, height, layers = image._extent
    if binding.dimension == "2d-array":
        return image._dimension != "1d"
    return width == height and (layers == 6 if binding.dimension == "cube" else layers % 6 == 0)


def _texel_kind(name: str) -> str:
    """Of a format or a sample type."""
    return name[-4:] if name.endswith("int") else "float"
