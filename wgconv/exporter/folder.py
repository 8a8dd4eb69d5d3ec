"""The folder of an export. An earlier export in it stays whole until the new one is."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

VERSION = 1
MANIFEST = "model.json"
_PAGE = "index.html"
_STATIC = Path(__file__).with_name("static")


class ExportFolder:
    """Collects files aside, and moves them into place at `commit`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._earlier = _earlier_manifest(path / MANIFEST)

    def __enter__(self) -> Self:
        self._path.mkdir(parents=True, exist_ok=True)
        self._temporary = tempfile.TemporaryDirectory(prefix=".wgconv-", dir=self._path)
        self._aside = Path(self._temporary.name)
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def add(self, stem: str, suffix: str, data: bytes | memoryview) -> dict[str, Any]:
        """A file named for its content, so that no cache can mix two exports."""
        name = f"{stem}-{_digest(data)}{suffix}"
        (self._aside / name).write_bytes(data)
        return {"file": name, "size": len(data)}

    def commit(self, description: Mapping[str, Any]) -> Path:
        """Add the player and the page, and replace the earlier export."""
        page = _page()
        manifest = {"format": "wgconv", "version": VERSION, **description, "page": _digest(page)}
        (self._aside / MANIFEST).write_text(json.dumps(manifest, allow_nan=False))
        for name in ("wgconv.js", "wgconv.d.ts"):
            (self._aside / name).write_bytes((_STATIC / name).read_bytes())
        present = self._path / _PAGE
        if present.exists() and _digest(present.read_bytes()) != self._earlier.get("page"):
            message = f"{present} was kept, since no export wrote it as it is"
            warnings.warn(message, stacklevel=3)
        else:
            (self._aside / _PAGE).write_bytes(page)

        for file in sorted(self._aside.iterdir(), key=lambda file: file.name == MANIFEST):
            with suppress(FileNotFoundError, PermissionError):  # FAT has no modes.
                shutil.copymode(self._path / file.name, file)
            file.replace(self._path / file.name)
        for name in _data_files(self._earlier) - _data_files(manifest):
            (self._path / name).unlink(missing_ok=True)
        return self._path / MANIFEST


def _earlier_manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != "wgconv":
        raise FileExistsError(f"{path} is not of an export: remove it, or choose another folder")
    return manifest


def _data_files(manifest: Mapping[str, Any]) -> set[str]:
    """The weights and programs that it names in its own folder."""
    names = {one["file"] for key in ("weights", "variants") for one in manifest.get(key, ())}
    return {name for name in names if Path(name).name == name}


def _page() -> bytes:
    """One file, so that it can be edited or removed as a whole."""
    html, script = ((_STATIC / name).read_bytes() for name in (_PAGE, "page.js"))
    return html.replace(b' src="page.js">', b">\n" + script)


def _digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
