"""Lifetimes: the one kind of cache that the runtime keeps in memory, and what ends its entries."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Owner:
    """Something whose end takes cache entries with it."""

    __slots__ = ("__weakref__",)


def keep_alive(holder: object, *held: object) -> None:
    """Keep `held`, which must not refer to `holder`, from being finalised along with it.

    The cycle collector finalises garbage in any order, so a user's `__del__` could otherwise reach
    handles that have been released, and the engine would abort the process.
    """
    weakref.finalize(holder, _let_go, held).atexit = False


def _let_go(held: object) -> None:
    """`weakref.finalize` holds its arguments until it has called this."""


class BoundedCache(Generic[Value]):
    """Keeps the newest `limit` entries, each no longer than its owners live.

    A bind group holds on to its buffers, so it must leave the cache when they are dropped.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[Hashable, Value] = {}
        self._watches: OrderedDict[Hashable, list[weakref.ref[Owner]]] = OrderedDict()
        self.get = self._values.get

    def __len__(self) -> int:
        return len(self._values)

    def put(self, key: Hashable, value: Value, owners: Iterable[Owner] = ()) -> Value:
        if len(self._watches) >= self._limit:
            self._values.pop(self._watches.popitem(last=False)[0], None)
        weak_self = weakref.ref(self)  # A cycle would hold device memory until a collection.

        def forget(_: object) -> None:
            if (cache := weak_self()) is not None:
                cache._values.pop(key, None)
                cache._watches.pop(key, None)

        self._watches[key] = [weakref.ref(owner, forget) for owner in owners]
        self._values[key] = value
        return value
