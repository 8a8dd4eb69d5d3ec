"""Which files `wgconv translate` reads, and where their translations go."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from wgconv.compiler.frontends.glsl.lexer import Directive, lex, make_source, read_text
from wgconv.errors import TranslationError

SHADER_SUFFIXES = (".comp", ".glsl", ".csh", ".compute")


@dataclass(frozen=True)
class ShaderJob:
    source: Path
    wgsl: Path | None
    interface: Path | None


def plan_translations(sources: Sequence[Path], output: str, interface: bool) -> list[ShaderJob]:
    target = Path(output)
    single = len(sources) == 1 and not sources[0].is_dir()
    if single and not target.is_dir() and not output.endswith(("/", os.sep)):
        if interface and target.suffix == ".json":
            jobs = [ShaderJob(sources[0], None, target)]
        else:
            jobs = [_job(sources[0], target, interface)]
    elif not target.is_dir() and (target.exists() or target.suffix == ".wgsl"):
        raise typer.BadParameter(f"{output!r} must be a folder", param_hint="-o")
    else:
        names = _output_names(sources)
        jobs = [_job(source, target / name, interface) for source, name in names.items()]
    inputs = {os.path.realpath(job.source) for job in jobs}
    for job in jobs:
        if any(path and os.path.realpath(path) in inputs for path in (job.wgsl, job.interface)):
            raise typer.BadParameter("the output would overwrite a shader", param_hint="-o")
    return jobs


def _job(source: Path, wgsl: Path, interface: bool) -> ShaderJob:
    return ShaderJob(source, wgsl, wgsl.with_suffix(".json") if interface else None)


def _output_names(sources: Sequence[Path]) -> dict[Path, Path]:
    """A folder's tree is mirrored. Names that would clash keep more of their sources' paths."""
    found: dict[Path, Path] = {}
    for source in sources:
        if not source.is_dir():
            found.setdefault(source, Path(source.name))
        elif files := list(_shaders_in(source)):
            found |= {file: file.relative_to(source) for file in files}
        else:
            raise ValueError(f"{source} holds no files that end in {', '.join(SHADER_SUFFIXES)}")
    root = os.path.commonpath([os.path.realpath(file.parent) for file in found])
    stems = Counter(str(name.with_suffix("")).casefold() for name in found.values())
    for file, name in found.items():
        if stems[str(name.with_suffix("")).casefold()] == 1:
            found[file] = name.with_suffix(".wgsl")
        else:
            found[file] = file.parent.resolve().relative_to(root) / f"{file.name}.wgsl"
    return found


def _shaders_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(SHADER_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def is_include_only(path: Path, failure: TranslationError) -> bool:
    """Whether a file failed only because it is meant to be included by others."""
    try:
        runs = lex(make_source(str(path), read_text(path)))
    except TranslationError:
        return False
    if any(token.text == "main" for run in runs for token in run):
        return False
    directives = {run[1].text for run in runs if isinstance(run, Directive) and len(run) > 1}
    # A whole shader may have its main in an include. Then only the lack of one excuses it.
    lacks_main = (failure.file, failure.line, failure.column) == (str(path), 1, 1)
    return lacks_main or not {"version", "include"} <= directives
