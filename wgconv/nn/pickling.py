"""Layers pickle as their class and its arguments, which later versions will go on taking."""

from __future__ import annotations

import array
import copy
import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from wgconv.errors import Error
from wgconv.nn.arguments import weights
from wgconv.runtime import Device

PICKLE_VERSION = 1


def recording_arguments(init: Callable[..., None]) -> Callable[..., None]:
    """A constructor that copies its arguments, keeps the copies, and builds the layer on them.

    So the caller may go on to change the originals, and weights lie in memory once.
    """
    names = list(inspect.signature(init).parameters)[1:]

    @functools.wraps(init)
    def record(layer: Any, /, *args: Any, **named: Any) -> None:
        if "_arguments" not in vars(layer):  # Else a subclass is calling its base.
            args = (*map(_copied, names, args), *args[len(names) :])
            named = {name: _copied(name, given) for name, given in named.items()}
            layer._arguments = args, named
        init(layer, *args, **named)

    return record


def pickled(layer: Any) -> tuple[Any, ...]:
    """The result of `__reduce__`. A Device is left out, since another machine has others."""
    args, named = layer._arguments
    named = {name: given for name, given in named.items() if not isinstance(given, Device)}
    kind = type(layer)
    # Ours go by their public names, since the modules that hold them may move.
    ours = kind.__module__.startswith("wgconv.")
    return restore, (PICKLE_VERSION, kind.__name__ if ours else kind, args, named)


def restore(version: int, kind: str | type, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Unpickle a layer. Stored pickles name this function, so it has to stay where it is."""
    if version > PICKLE_VERSION:
        raise Error("the layer was pickled by a newer wgconv")
    constructor = getattr(import_module("wgconv.nn"), kind) if isinstance(kind, str) else kind
    return constructor(*args, **named)


def _copied(name: str, given: Any) -> Any:
    if isinstance(given, list | tuple | array.array):
        return copy.deepcopy(given)
    is_array = hasattr(given, "shape") or hasattr(given, "detach") or hasattr(given, "__array__")
    return np.array(weights(name, given)) if is_array and not np.isscalar(given) else given
