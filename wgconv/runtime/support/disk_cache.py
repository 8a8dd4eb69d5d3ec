"""A small cache on disk, of JSON values by key. Whatever is wrong with it only costs time."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import uuid
from pathlib import Path
from typing import Any

import platformdirs

VERSION = 1
MAX_BYTES = 64 << 20
_BLOCK_BYTES = 4096
_PUTS_BETWEEN_PRUNINGS = 64

_puts = itertools.count()


def folder() -> Path:
    try:
        root = os.environ.get("WGCONV_CACHE_DIR") or platformdirs.user_cache_dir("wgconv")
    except RuntimeError as error:  # The user has no home, as in some containers and services.
        raise FileNotFoundError(str(error)) from None
    return Path(root) / f"v{VERSION}"


def get(key: str) -> Any:
    """The value that was put under `key`, or None."""
    try:
        path = _path(key)
        entry = json.loads(path.read_bytes())
        if entry["version"] != VERSION or entry["checksum"] != _checksum(key, entry["value"]):
            return None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Pruning spares what was used last.
    return entry["value"]


def put(key: str, value: Any) -> None:
    value = json.loads(json.dumps(value))
    entry = {"version": VERSION, "checksum": _checksum(key, value), "value": value}
    with contextlib.suppress(OSError):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.wgconv")
        draft.write_text(json.dumps(entry), encoding="utf-8")
        draft.replace(path)
        if next(_puts) % _PUTS_BETWEEN_PRUNINGS == 0:
            prune()


def prune() -> None:
    """Remove the entries that were used longest ago, until the rest fit in MAX_BYTES."""
    entries = [(path.stat(), path) for path in folder().glob("*.wgconv")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += max(status.st_size, _BLOCK_BYTES)
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


def _path(key: str) -> Path:
    return folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.wgconv"


def _checksum(key: str, value: Any) -> str:
    return hashlib.sha256(json.dumps([key, value]).encode()).hexdigest()
