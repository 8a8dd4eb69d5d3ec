"""The translator's public face: `translate`, `translate_file` and the `Shader` they give."""

from __future__ import annotations

import dataclasses
import os
import pickle
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.frontends import spirv
from wgconv.compiler.frontends.glsl.lexer import read_text
from wgconv.compiler.interface import Interface, Source
from wgconv.compiler.options import Options
from wgconv.compiler.recursion import deep_recursion
from wgconv.errors import Error
from wgconv.version import __version__

if TYPE_CHECKING:
    from wgconv.compiler.frontends.parsed import ParsedShader

PathLike: TypeAlias = str | os.PathLike[str]


class Shader:
    """A translated shader: `translate` and `translate_file` make one."""

    wgsl: str
    """The text. Its entry point is main."""
    interface: Interface
    name: str
    """The file that it came from, as errors name it."""
    dialect: str
    """The one that was asked for or found, or "spirv"."""
    includes: tuple[Path, ...]
    """The files that it includes, directly or not."""

    def __init__(self, parsed: ParsedShader, options: Options) -> None:
        from wgconv.compiler import stages

        self._parsed = parsed
        self._options = options
        self.wgsl, self.interface = stages.translate_unit(parsed, options)
        self.name = parsed.name
        self.dialect = parsed.dialect
        self.includes = parsed.includes

    def __repr__(self) -> str:
        return f"<Shader {self.name!r}, {len(self.interface.bindings)} bindings>"

    def __reduce__(self) -> tuple[Any, ...]:
        with deep_recursion():
            return restore, (__version__, pickle.dumps(vars(self)))

    def specialize(
        self,
        *,
        constants: Mapping[Any, Any] | None = None,
        local_size: Sequence[int] | None = None,
        formats: Mapping[str, str] | None = None,
    ) -> Shader:
        """Translate again with more given, without parsing again. New values replace old ones."""
        return variant(self, constants=constants, local_size=local_size, formats=formats)


def restore(version: str, state: bytes) -> Shader:
    """Unpickle a shader. The pickle holds its syntax tree, which only the same version can read."""
    if version != __version__:
        raise Error(f"the shader was pickled by wgconv {version}: translate its source again")
    shader = Shader.__new__(Shader)
    vars(shader).update(pickle.loads(state))
    return shader


def variant(
    shader: Shader,
    *,
    constants: Mapping[Any, Any] | None = None,
    local_size: Sequence[int] | None = None,
    formats: Mapping[str, str] | None = None,
    capabilities: Capabilities | None = None,
    fold_defaults: bool = False,
    partitioned: bool = False,
    writable: Collection[Source] = (),
    padding: Collection[tuple[Source, int]] = (),
) -> Shader:
    """`Shader.specialize`, with the choices that only the runtime makes: see `Options`."""
    old = shader._options
    options = dataclasses.replace(
        old.extended(constants, local_size, formats),
        capabilities=capabilities
        or (Capabilities.preset("wgpu") if fold_defaults else old.capabilities),
        fold_defaults=old.fold_defaults or fold_defaults,
        partitioned=old.partitioned or partitioned,
        writable=old.writable | frozenset(writable),
        padding=old.padding | frozenset(padding),
    )
    return Shader(shader._parsed, options)


def translate(
    text: str | bytes,
    *,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    constants: Mapping[Any, Any] | None = None,
    local_size: Sequence[int] | None = None,
    precision: str = "fp32",
    formats: Mapping[str, str] | None = None,
    include_dirs: Sequence[PathLike] | None = None,
    target: str = "wgpu",
    entry_point: str | None = None,
    version: str | None = None,
    unroll: bool = True,
    name: str | None = None,
) -> Shader:
    """Translate a compute shader into WGSL.

    Args:
        text: GLSL, the bytes of a SPIR-V module, or C or C++ that holds one as an array.
        dialect: "auto", "ncnn", "mnn", "opencv" or "plain": whose macros the shader expects.
        defines: Macros, as for -D. "" is a macro with no value.
        constants: Values for specialization constants, by name or id. They are folded in.
        local_size: The workgroup size, where the shader leaves it open.
        precision: "fp32", "fp16-storage" or "fp16": what the dialect's type macros mean.
        formats: For storage images that declare none, by name, such as "rgba16float".
        include_dirs: Where #include looks.
        target: "wgpu"; "browser" for standard WGSL; or "dawn" for native Dawn.
        entry_point: The function to start at. In the WGSL it is always main.
        version: Which of the `#[versions]` of a file of Godot's. The first is the default.
        unroll: False leaves every loop a loop in `Shader.wgsl`.
        name: What errors call the text.

    Raises:
        TranslationError: The shader has a mistake, or needs what WGSL cannot express.
    """
    if not isinstance(text, str | bytes | bytearray | memoryview):
        raise TypeError(
            f"text must be a str or bytes, not {type(text).__name__}; translate_file takes a path"
        )
    options = Options(
        precision=precision,
        capabilities=Capabilities.preset(target),
        entry_point=entry_point,
        unroll=unroll,
    ).extended(constants, local_size, formats)
    if not isinstance(text, str) or spirv.is_spirv(text):
        data = text if isinstance(text, str) else bytes(text)
        return Shader(spirv.parse(data, name or "<shader>", entry_point), options)
    return _translate(
        text,
        None,
        options,
        include_dirs,
        dialect=dialect,
        defines=defines,
        version=version,
        name=name,
    )


def translate_file(
    path: PathLike,
    *,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    constants: Mapping[Any, Any] | None = None,
    local_size: Sequence[int] | None = None,
    precision: str = "fp32",
    formats: Mapping[str, str] | None = None,
    include_dirs: Sequence[PathLike] | None = None,
    target: str = "wgpu",
    entry_point: str | None = None,
    version: str | None = None,
    unroll: bool = True,
) -> Shader:
    """`translate` the shader in a file. #include also looks beside it."""
    options = Options(
        precision=precision,
        capabilities=Capabilities.preset(target),
        entry_point=entry_point,
        unroll=unroll,
    ).extended(constants, local_size, formats)
    path = Path(path)
    with path.open("rb") as file:  # Once, since it may be a pipe.
        data = file.read(spirv.MAX_TEXT + 1)
    if spirv.is_spirv(data) or path.suffix == ".spv":
        return Shader(spirv.parse(data, str(path), entry_point), options)
    return _translate(
        data.decode("utf-8", errors="replace").replace("\r\n", "\n"),
        path,
        options,
        include_dirs,
        dialect=dialect,
        defines=defines,
        version=version,
    )


def preprocess(
    source: str | os.PathLike[str],
    *,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    precision: str = "fp32",
    include_dirs: Sequence[PathLike] | None = None,
    target: str = "wgpu",
    version: str | None = None,
    name: str | None = None,
) -> str:
    """The GLSL as the translator sees it: includes read, macros expanded and comments dropped.

    `source` is the text itself if it is a str, and else the path of a file.
    """
    from wgconv.compiler.frontends.glsl.reader import preprocessed_text

    path = None if isinstance(source, str) else Path(source)
    return preprocessed_text(
        read_text(path) if path else str(source),
        path,
        name=name,
        dialect=dialect,
        defines=defines,
        precision=precision,
        include_dirs=_folders(include_dirs),
        version=version,
        capabilities=Capabilities.preset(target),
    )


def _translate(
    text: str,
    path: Path | None,
    options: Options,
    include_dirs: Sequence[PathLike] | None,
    **settings: Any,
) -> Shader:
    from wgconv.compiler import stages

    parsed = stages.parse_shader(
        text,
        path,
        precision=options.precision,
        include_dirs=_folders(include_dirs),
        capabilities=options.capabilities,
        **settings,
    )
    return Shader(parsed, options)


def _folders(include_dirs: Sequence[PathLike] | None) -> list[Path]:
    if isinstance(include_dirs, (str, os.PathLike)):
        include_dirs = [include_dirs]
    return [Path(folder) for folder in include_dirs or ()]
