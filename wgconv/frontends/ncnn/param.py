"""The text of an ncnn .param file.

    7767517
    <layers> <blobs>
    <type> <name> <input count> <output count> <inputs...> <outputs...> <id>=<value>...

A value is a number, a string, or a list, which is written `3=1,2` or, in the older way, with its
length in front and its id moved: `-23303=2,1,2`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wgconv.errors import ModelError
from wgconv.frontends.files import open_model_file
from wgconv.text import printable

MAGIC = 7767517
_OLD_LIST = -23300
_HINTS = {30, 31}
"""Ids that any layer may carry: its output shapes, and which of ncnn's code paths to avoid."""

_WORD = re.compile(r'[^\s"]*"[^"]*"|\S+')
_INTEGER = re.compile(r"[-+]?\d{1,10}")

Setting = tuple[float, ...] | str
"""Its numbers are ints where the file writes them so."""


@dataclass
class Settings:
    """A layer's parameters by id. It notes which are read, so that none is ignored in silence."""

    values: dict[int, Setting]
    _read: set[int] = field(default_factory=set)

    def numbers(self, key: int) -> tuple[float, ...]:
        self._read.add(key)
        value = self.values.get(key, ())
        if isinstance(value, str):
            raise ValueError(f"parameter {key} should be a number, not {value!r}")
        return tuple(map(float, value))

    def number(self, key: int, default: float = 0.0) -> float:
        values = self.numbers(key)
        if len(values) > 1:
            raise ValueError(f"parameter {key} should be one number, not {len(values)}")
        return values[0] if values else default

    def integers(self, key: int) -> tuple[int, ...]:
        return tuple(_whole(key, value) for value in self.numbers(key))

    def integer(self, key: int, default: int = 0) -> int:
        return _whole(key, self.number(key, default))

    def size(self, key: int, default: int = 0) -> int:
        """An integer that must be positive."""
        value = self.integer(key, default)
        if value < 1:
            raise ValueError(f"parameter {key} should be positive, not {value}")
        return value

    def text(self, key: int) -> str:
        self._read.add(key)
        value = self.values.get(key, "")
        return value if isinstance(value, str) else ",".join(f"{number:g}" for number in value)

    def keywords(self) -> dict[str, Any]:
        """For a user's function: `p0`, `p1` and so on, each a number, a text or an array."""
        keys = sorted(self.values.keys() - _HINTS)
        return {f"p{key}": _plain(self.values[key]) for key in keys}

    def ignore(self, *keys: int) -> None:
        """Pass over parameters that tune ncnn's own kernels and do not change the result."""
        self._read.update(keys)

    def unread(self) -> list[int]:
        """The ids that are set to something and that nobody has asked for."""
        unread = self.values.keys() - self._read - _HINTS
        return sorted(key for key in unread if self.values[key] not in ((), (0,)))


def _plain(value: Setting) -> Any:
    if isinstance(value, str):
        return value
    return value[0] if len(value) == 1 else np.array(value)


def _whole(key: int, value: float) -> int:
    if not float(value).is_integer():
        raise ValueError(f"parameter {key} should be a whole number, not {value}")
    return int(value)


@dataclass(frozen=True)
class ParamLayer:
    type: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: Settings
    line: int

    @property
    def label(self) -> str:
        return f"{self.type} layer {self.name!r} (line {self.line})"


def read_layers(path: Path) -> list[ParamLayer]:
    with open_model_file(path) as file:
        if file.read(4) == MAGIC.to_bytes(4, "little"):
            raise ModelError(f"{path} is the binary form that ncnn2mem makes; give the text .param")
        file.seek(0)
        text = file.read().decode("utf-8-sig", errors="replace")
    lines = [
        (number, words)
        for number, line in enumerate(text.splitlines(), 1)
        if (words := _WORD.findall(line))
    ]
    if not lines or lines[0][1] != [str(MAGIC)]:
        raise ModelError(
            f"{path} is not an ncnn .param file in UTF-8: it should begin with {MAGIC}"
        )
    if len(lines) < 2 or len(lines[1][1]) != 2 or not lines[1][1][0].isdecimal():
        raise ModelError(f"{path}: the numbers of layers and blobs should follow {MAGIC}")

    if any(words[0] == "pnnx.Input" for _, words in lines):
        raise ModelError(f"{path} is pnnx's own format; give the .ncnn.param that it also writes")

    # Like ncnn, it reads no more layers than are declared: one of ncnn's own files has more.
    declared, layers = int(lines[1][1][0]), []
    for number, words in lines[2 : 2 + declared]:
        try:
            layers.append(_layer(words, number))
        except ValueError as error:
            raise ModelError(f"{path}:{number}: {printable(str(error))}") from None
    if declared > len(layers):
        raise ModelError(
            f"{path} is truncated: it declares {declared} layers and holds {len(layers)}"
        )
    return layers


def _layer(words: list[str], line: int) -> ParamLayer:
    if len(words) < 4 or not (words[2].isdecimal() and words[3].isdecimal()):
        raise ValueError("expected a layer's type, name, and numbers of inputs and outputs")
    first_output = 4 + int(words[2])
    end = first_output + int(words[3])
    if len(words) < end:
        raise ValueError(f"expected {end - 4} blob names and found {len(words) - 4}")
    settings = Settings(dict(_setting(word) for word in words[end:]))
    inputs, outputs = tuple(words[4:first_output]), tuple(words[first_output:end])
    return ParamLayer(words[0], words[1], inputs, outputs, settings, line)


def _setting(word: str) -> tuple[int, Setting]:
    name, _, text = word.partition("=")
    try:
        key = int(name)
        if text.startswith('"') or (text[:1].isalpha() and text not in ("inf", "nan")):
            return key, text.strip('"')
        numbers = tuple(map(_number, text.removesuffix(",").split(",")))
    except ValueError:
        raise ValueError(f"expected id=value and found {word!r}") from None
    if key > _OLD_LIST:
        return key, numbers
    if numbers[0] != len(numbers) - 1:
        raise ValueError(f"{word!r} declares {numbers[0]:g} items and holds {len(numbers) - 1}")
    return _OLD_LIST - key, numbers[1:]


def _number(text: str) -> float:
    return int(text) if _INTEGER.fullmatch(text) else float(text)
