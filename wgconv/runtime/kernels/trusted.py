"""Our own kernels: they run without bounds checks, and their translations are kept on disk."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wgconv import compiler
from wgconv.compiler import (
    Binding,
    BlockMember,
    Capabilities,
    Interface,
    Shader,
    SpecializationConstant,
)
from wgconv.compiler.frontends.glsl.lexer import read_text
from wgconv.compiler.options import Options
from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.commands import Triple
from wgconv.runtime.kernels.local_sizes import declared_size
from wgconv.runtime.kernels.pipeline import Translation, VariantKey, Variants
from wgconv.runtime.kernels.signature import Signature
from wgconv.runtime.support import disk_cache

if TYPE_CHECKING:
    from wgconv.compiler.frontends.parsed import ParsedShader

_RECORDS = {
    kind.__name__: kind for kind in (Binding, SpecializationConstant, Interface, BlockMember)
}


def _digest(folder: Path) -> str:
    """A hash of every file in a folder and below it."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts[len(folder.parts) :]:
            digest.update(f"{path.relative_to(folder)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


_COMPILER_FOLDER = Path(compiler.__file__).parent
_COMPILER = _digest(_COMPILER_FOLDER)


@cache
def _same_compiler() -> bool:
    """Whether wgconv was not upgraded or edited between its import and its first translation."""
    return _digest(_COMPILER_FOLDER) == _COMPILER


@dataclasses.dataclass(frozen=True)
class _KernelSource:
    """A shader file with its defines and constants, parsed only when the disk cache misses."""

    path: Path
    folder_digest: str
    defines: dict[str, Any]
    constants: dict[Any, Any]

    def translate(self, variant: VariantKey, capabilities: Capabilities) -> Translation:
        settings = sorted(self.defines.items()), sorted(self.constants.items(), key=str)
        source = f"{self.folder_digest} {self.path.name} {settings}"
        key = f"translation {_COMPILER} {capabilities} {source} {variant}"
        if (stored := disk_cache.get(key)) is not None:
            return Translation(stored["wgsl"], _decode(stored["interface"]))
        unit, current = _parsed(self.path, self.folder_digest, frozenset(self.defines.items()))
        options = Options(
            self.constants,
            capabilities=capabilities,
            fold_defaults=True,
            partitioned=variant.partitioned,
            writable=frozenset(variant.writable),
        )
        shader = Shader(unit, options)
        if current and _same_compiler():
            disk_cache.put(key, {"wgsl": shader.wgsl, "interface": _encode(shader.interface)})
        return Translation(shader.wgsl, shader.interface)


@lru_cache(maxsize=32)
def _parsed(
    path: Path, digest: str, defines: frozenset[tuple[str, Any]]
) -> tuple[ParsedShader, bool]:
    """A tree for all sets of constants, and whether the folder still had that digest."""
    from wgconv.compiler import stages

    unit = stages.parse_shader(read_text(path), path, dialect="plain", defines=dict(defines))
    return unit, _digest(path.parent) == digest  # It has not while someone edits the shaders.


class TrustedKernel:
    """A kernel that never leaves its buffers and whose loops end. `CommandList` runs it."""

    def __init__(self, device: Device, name: str, source: _KernelSource) -> None:
        self.name = name
        self.variants = Variants(device, name, source.translate, trusted=True)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.variants.translation(VariantKey()).interface, self.name)

    @cached_property
    def local_size(self) -> Triple:
        return declared_size(self.variants.translation(VariantKey()).interface)


def load_kernel(
    path: Path,
    device: Device,
    defines: Mapping[str, Any] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> TrustedKernel:
    """The kernel in a file, whose includes are the .glsl files in its folder."""
    defines, constants = dict(defines or {}), dict(constants or {})
    key = (path, frozenset(defines.items()), frozenset(constants.items()))
    with device._lock:
        kernel: TrustedKernel | None = device._kernels.get(key)
        if kernel is None:
            folder = path.parent
            digest = device._kernels.get(folder) or device._kernels.put(folder, _digest(folder))
            kernel = TrustedKernel(
                device, path.name, _KernelSource(path, digest, defines, constants)
            )
            device._kernels.put(key, kernel)
    return kernel


def translate_kernel(
    path: Path,
    capabilities: Capabilities,
    defines: Mapping[str, Any],
    constants: Mapping[str, Any],
    partitioned: bool,
) -> Translation:
    """The WGSL of such a kernel for another host to run. It needs no device."""
    source = _KernelSource(path, _digest(path.parent), dict(defines), dict(constants))
    return source.translate(VariantKey(partitioned=partitioned), capabilities)


def _encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = [_encode(getattr(value, field.name)) for field in dataclasses.fields(value)]
        return {type(value).__name__: fields}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if isinstance(value, dict) and (name := next(iter(value), "")) in _RECORDS:
        return _RECORDS[name](*_decode(value[name]))
    return value
