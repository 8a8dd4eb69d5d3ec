"""A recipe says what to feed an upstream shader; this turns one into jobs."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tools.native.frameworks import SETS, native_source
from tools.native.glslang import compile_glsl
from tools.native.job import Argument, Array, Job, Picture
from tools.native.spirv import Binding, Module

Triple = tuple[int, int, int]
# Switches that wgconv turns on by default, and a recipe only on request.
_OFF_NATIVELY = {"ncnn": {"NCNN_shader_local_memory": "0"}}
_IMAGE_SIDES = {1: (256,), 2: (128, 256), 3: (32, 32, 64)}


@dataclass(frozen=True)
class Recipe:
    """Shapes and parameters for the shaders of a set whose names match a pattern of `files`.

    `values` feeds specialization constants, push constants and uniform blocks alike, by name.
    Every buffer and image is random, outputs too, so that a stray write shows. `ranges` bounds
    the contents of those whose name contains its key.
    """

    kind: str
    sets: str
    files: str
    values: Mapping[str, Any]
    threads: Triple = (16, 16, 24)
    local_size: Triple | None = (4, 4, 4)
    defines: Mapping[str, str] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    precisions: tuple[str, ...] = ("fp32", "fp16-storage", "fp16")
    buffer_length: int = 1 << 16

    def shaders(self, checkouts: Path) -> Iterator[tuple[str, Path]]:
        """The set and path of each shader that the recipe is for and the checkouts hold."""
        for shader_set in self.sets.split():
            folder = checkouts / SETS[shader_set][0]
            paths = {path for name in self.files.split() for path in folder.glob(f"{name}.comp")}
            yield from ((shader_set, path) for path in sorted(paths))

    def job(
        self, checkouts: Path, shader_set: str, path: Path, precision: str, shapes_by_push: bool
    ) -> Job:
        """With `shapes_by_push`, what can be a constant or pushed is only pushed."""
        text = path.read_text(encoding="utf-8")
        native = native_source(
            checkouts, shader_set, text, precision, self.defines, self.local_size
        )
        module = Module(compile_glsl(native, [path.parent]))
        push = {name: self.values[name] for name in module.members(module.push_type)}
        constants = {
            name: self.values[name]
            for name in module.constants
            if name in self.values and not (shapes_by_push and name in push)
        }
        size = module.local_size(self.local_size)
        x, y, z = (-(-count // side) for count, side in zip(self.threads, size, strict=True))
        random = np.random.default_rng(zlib.crc32(path.name.encode()))
        return Job(
            text,
            [self._argument(module, binding, random) for binding in module.bindings],
            groups=(x, y, z),
            push=push,
            constants=constants,
            local_size=self.local_size if size == self.local_size else None,
            include_dirs=[path.parent],
            options={
                "dialect": SETS[shader_set][1],
                "precision": precision,
                "defines": _OFF_NATIVELY.get(shader_set, {}) | dict(self.defines),
            },
            native_source=native,
        )

    def _argument(self, module: Module, binding: Binding, random: np.random.Generator) -> Argument:
        if binding.kind == "uniform":
            return {
                name: self.values.get(f"{binding.name}.{name}", self.values.get(name))
                for name in module.members(binding.type)
            }
        if binding.kind == "storage":
            return self._contents(
                binding, (self.buffer_length,), module.dtype(binding.type), random
            )
        dtype, channels = module.texel(binding.type)
        shape = (*_IMAGE_SIDES[module.image_dimensions(binding.type)], channels)
        return Picture(self._contents(binding, shape, dtype, random))

    def _contents(
        self,
        binding: Binding,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        random: np.random.Generator,
    ) -> Array:
        whole = (-1, 1) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        low, high = next((r for key, r in self.ranges.items() if key in binding.name), whole)
        return random.uniform(low, high, shape).astype(dtype)
