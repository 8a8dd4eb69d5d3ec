"""Translates the files of `wgconv translate`, writes the results, and reports on them."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wgconv.cli.files import FileSet, write_together
from wgconv.cli.terminal import printable, progress_bars, report
from wgconv.cli.translate.emit import OutputKind, make_rules
from wgconv.cli.translate.includes import is_include_only
from wgconv.cli.translate.reading import STANDARD_INPUT, ShaderReader
from wgconv.cli.translate.tasks import ShaderTask
from wgconv.compiler import Shader
from wgconv.errors import TranslationError


@dataclass(frozen=True)
class Translator:
    reader: ShaderReader
    kind: OutputKind
    depfile: Path | None

    def translate_one(self, task: ShaderTask) -> None:
        shader = self.reader.translate(task.source)
        contents = self._contents(task, shader)
        if self.depfile:
            contents[self.depfile] = _rules(task, shader.includes)
        includes = self.reader.possible_includes([task.source])
        _write(contents, FileSet([task.source, *includes, *shader.includes]))

    def preprocess_one(self, task: ShaderTask) -> None:
        contents = dict.fromkeys(task.targets, self.reader.preprocess(task.source).encode())
        includes = self.reader.possible_includes([task.source])
        if self.depfile:
            contents[self.depfile] = _rules(task, includes)
        _write(contents, FileSet([task.source, *includes]))

    def translate_all(self, tasks: Sequence[ShaderTask]) -> bool:
        """Go on past failures, and return whether there were none."""
        shaders: dict[ShaderTask, Shader] = {}
        failed: list[ShaderTask] = []
        sources = [task.source for task in tasks]
        includes = self.reader.possible_includes(sources)
        included, entry_point = FileSet(includes), self.reader.translator_options["entry_point"]
        for task in _tracked(tasks):
            try:
                shaders[task] = self.reader.translate(task.source)
            except Exception as error:  # Whatever one file does, the others are still to be done.
                is_source_error = isinstance(error, TranslationError)
                if is_source_error and is_include_only(task.source, included, entry_point):
                    _say(f"{task.source}: skipped, as it has no main")
                else:
                    report(error, task.source)
                    failed.append(task)
        skipped = len(tasks) - len(shaders) - len(failed)

        # Only now is every include known that a result must not overwrite.
        inputs = FileSet(
            [*sources, *includes, *(path for s in shaders.values() for path in s.includes)]
        )
        for task, shader in shaders.items():
            try:
                _write(self._contents(task, shader), inputs)
            except (OSError, ValueError) as error:
                report(error, task.source)
                failed.append(task)
        if self.depfile:
            rules = (_rules(task, shader.includes) for task, shader in shaders.items())
            _write({self.depfile: b"".join(rules)}, inputs)

        for task in failed:
            print(printable(f"failed: {task.source}"))
        translated = len(tasks) - skipped - len(failed)
        print(f"{translated} translated, {len(failed)} failed, {skipped} skipped (include-only)")
        return not failed

    def _contents(self, task: ShaderTask, shader: Shader) -> dict[Path, bytes]:
        contents = {}
        if task.code:
            contents[task.code] = self.kind.text(shader, task.name).encode()
        if task.interface:
            contents[task.interface] = f"{shader.interface.to_json()}\n".encode()
        return contents


def _rules(task: ShaderTask, includes: Sequence[Path]) -> bytes:
    source = None if task.source == STANDARD_INPUT else task.source
    return os.fsencode(make_rules(task.targets, source, includes))


def _write(contents: dict[Path, bytes], inputs: FileSet) -> None:
    for target in contents:
        inputs.check_spared(target)
    write_together(contents)


def _tracked(tasks: Sequence[ShaderTask]) -> Iterator[ShaderTask]:
    """The tasks, under a bar on a terminal and with a line for each in a log."""
    with progress_bars() as bars:
        bar = bars.add_task("Translating", total=len(tasks), rate="")
        for number, task in enumerate(tasks, 1):
            if bars.disable:
                _say(f"[{number}/{len(tasks)}] {task.source}")
            yield task
            bars.advance(bar)


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
