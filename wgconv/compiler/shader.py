"""The translator's public face: `translate`, `translate_file` and the `Shader` they give."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from wgconv.compiler.interface import Interface


class Shader:
    """A translated shader."""

    wgsl: str
    interface: Interface
    name: str

    def specialize(
        self,
        *,
        constants: Mapping[Any, Any] | None = None,
        local_size: Sequence[int] | None = None,
        formats: Mapping[str, str] | None = None,
    ) -> Shader:
        """Translate again with more given, without parsing again."""
        raise NotImplementedError


def variant(
    shader: Shader,
    *,
    constants: Mapping[Any, Any] | None = None,
    local_size: Sequence[int] | None = None,
    formats: Mapping[str, str] | None = None,
    fold_defaults: bool = False,
    partitioned: bool = False,
    writable: Collection[tuple[int, int]] = (),
) -> Shader:
    """`Shader.specialize`, with the choices that only the runtime makes."""
    raise NotImplementedError


def translate(
    text: str,
    *,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    constants: Mapping[Any, Any] | None = None,
    local_size: Sequence[int] | None = None,
    precision: str = "fp32",
    formats: Mapping[str, str] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    target: str = "wgpu",
) -> Shader:
    """Translate a Vulkan GLSL compute shader into WGSL."""
    raise NotImplementedError


def translate_file(path: str | os.PathLike[str], **options: Any) -> Shader:
    """Translate the shader in a file."""
    raise NotImplementedError
