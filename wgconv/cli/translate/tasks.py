"""Which files `wgconv translate` reads, and where their translations go."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from wgconv.cli.files import FileSet, distinct_names, visible_files

SHADER_SUFFIXES = (".comp", ".glsl", ".csh", ".compute", ".cs", ".spv")

_C_SHARP = re.compile(
    rb"^(\xef\xbb\xbf)?\s*(using [\w. =]+;|namespace |(public|internal) )", re.MULTILINE
)


@dataclass(frozen=True)
class ShaderTask:
    source: Path
    name: str
    """What the result is called in generated code."""

    code: Path | None
    interface: Path | None

    @property
    def targets(self) -> list[Path]:
        return [path for path in (self.code, self.interface) if path]


def plan_translations(
    sources: Sequence[Path], output: str, suffix: str, interface: bool
) -> list[ShaderTask]:
    """`suffix` is that of the results in a folder, and `interface` asks for JSON beside each."""

    def task(source: Path, name: str, code: Path) -> ShaderTask:
        return ShaderTask(source, name, code, code.with_suffix(".json") if interface else None)

    target = Path(output)
    single = len(sources) == 1 and not sources[0].is_dir()
    if single and not target.is_dir() and not output.endswith(("/", os.sep)):
        if interface and target.suffix.lower() == ".json":
            tasks = [ShaderTask(sources[0], target.stem, None, target)]
        else:
            tasks = [task(sources[0], target.stem, target)]
    elif not target.is_dir() and (target.exists() or target.suffix == suffix):
        raise typer.BadParameter(f"{output!r} must be a folder", param_hint="-o")
    else:
        stems = _output_stems(sources).items()
        tasks = [task(source, str(stem), target / f"{stem}{suffix}") for source, stem in stems]
    shaders = FileSet(task.source for task in tasks)
    if any(path in shaders for task in tasks for path in task.targets):
        raise typer.BadParameter("the output would overwrite a shader", param_hint="-o")
    return tasks


def _is_shader(path: Path) -> bool:
    if path.suffix.lower() == ".cs" and path.is_file():
        return not _C_SHARP.search(path.read_bytes())
    return path.suffix.lower() in SHADER_SUFFIXES


def _output_stems(sources: Sequence[Path]) -> dict[Path, Path]:
    """A folder's tree is mirrored. Names that would clash keep more of their sources' paths."""
    found: dict[Path, Path] = {}
    for source in sources:
        if not source.is_dir():
            found.setdefault(source, Path(source.name))
            continue
        files = visible_files(source, recursive=True)
        shaders = [file for file in files if _is_shader(file)]
        if not shaders:
            raise ValueError(f"{source} holds no files that end in {', '.join(SHADER_SUFFIXES)}")
        found |= {file: file.relative_to(source) for file in shaders}
    root = os.path.commonpath([file.parent.resolve() for file in found])
    uses = Counter(str(name.with_suffix("")).casefold() for name in found.values())
    stems = (
        name.with_suffix("")
        if uses[str(name.with_suffix("")).casefold()] == 1
        else file.parent.resolve().relative_to(root) / file.name
        for file, name in found.items()
    )
    return dict(zip(found, distinct_names(stems), strict=True))
