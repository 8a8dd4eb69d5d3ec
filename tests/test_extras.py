import shlex
import sys
import tomllib
from pathlib import Path

import pytest

import wgconv
from wgconv import extras

PYPROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"


def test_the_extras_are_those_of_the_package():
    declared = tomllib.loads(PYPROJECT.read_text())["project"]["optional-dependencies"]
    known = {extra: set(needs.values()) for extra, needs in extras.EXTRAS.items()}
    assert known == {extra: set(needs) for extra, needs in declared.items()}


def test_a_missing_extra_gives_the_line_that_installs_what_it_lacks(monkeypatch):
    extras.require("video")
    for module in ("av", "tifffile"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(wgconv.Error, match="the extra 'video'") as raised:
        extras.require("video")
    line = str(raised.value).partition(": ")[2]
    assert shlex.split(line) == ["pip", "install", "av>=18", "tifffile>=2025.3.30"]
