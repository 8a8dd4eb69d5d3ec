"""Translates or preprocesses a shader from a file or from standard input."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wgconv.cli.translate.includes import possible_includes
from wgconv.compiler import Shader, preprocess, translate, translate_file
from wgconv.compiler.frontends.spirv import is_spirv
from wgconv.errors import TranslationError

STANDARD_INPUT = Path("-")
_STANDARD_INPUT_NAME = "<stdin>"


@dataclass(frozen=True)
class ShaderReader:
    include_dirs: Sequence[Path]
    preprocessor_options: Mapping[str, Any]
    translator_options: Mapping[str, Any]
    """Those that only `translate` takes."""

    def translate(self, source: Path) -> Shader:
        options = {**self._options(source), **self.translator_options}
        with _blaming(source):
            if source != STANDARD_INPUT:
                return translate_file(source, **options)
            piped = self._piped if is_spirv(self._piped) else self._piped_text
            return translate(piped, name=_STANDARD_INPUT_NAME, **options)

    def preprocess(self, source: Path) -> str:
        with _blaming(source):
            if source != STANDARD_INPUT:
                return preprocess(source, **self._options(source))
            return preprocess(self._piped_text, name=_STANDARD_INPUT_NAME, **self._options(source))

    def possible_includes(self, sources: Sequence[Path]) -> list[Path]:
        if sources == [STANDARD_INPUT]:
            return possible_includes([], self.include_dirs, self._piped)
        return possible_includes(sources, self.include_dirs)

    def _options(self, source: Path) -> dict[str, Any]:
        beside = [Path()] if source == STANDARD_INPUT else []
        return {**self.preprocessor_options, "include_dirs": [*beside, *self.include_dirs]}

    @cached_property
    def _piped(self) -> bytes:
        return sys.stdin.buffer.read()

    @property
    def _piped_text(self) -> str:
        return self._piped.decode(errors="replace")  # Only comments can hold other bytes.


@contextmanager
def _blaming(source: Path) -> Iterator[None]:
    """An option that does not suit a shader is an error in that shader."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise TranslationError(f"error: {source}: {error}", str(source)) from error
