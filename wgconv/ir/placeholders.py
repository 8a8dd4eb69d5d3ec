"""Constants that stand for weights, in a graph that is built once for several sets of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any, NoReturn, cast

from wgconv.ir.constants import Constant
from wgconv.ir.records import record
from wgconv.ir.types import DType, Shape

Binder = Callable[[Any], Any]
"""From an operator or a recipe to the same with weights for its placeholders."""


class PlaceholderReadError(Exception):
    """What is being built depends on the values of a weight, so it would not suit any other."""


@record()
class Placeholder(Constant):
    """A weight of which only the shape and the type are known. Its arguments are those of `at`."""

    __hash__ = Constant.__hash__

    @staticmethod
    def at(index: int, shape: Shape, dtype: DType) -> Placeholder:
        return Placeholder(shape, _unknown, (index, dtype))

    @property
    def dtype(self) -> DType:
        return cast(DType, self.arguments[1])


def _unknown(index: int, dtype: DType) -> NoReturn:
    raise PlaceholderReadError


def has_placeholders(item: Any) -> bool:
    """Whether an operator or a recipe holds any, however deep."""
    if isinstance(item, Placeholder):
        return True
    parts = item if type(item) is tuple else _fields(item).values()
    return any(map(has_placeholders, parts))


def binder(weights: Sequence[Constant]) -> Binder:
    """What puts these weights in. Its results are kept, since each new shape asks for the same."""
    return lru_cache(maxsize=256)(partial(_bound, weights))


def _bound(weights: Sequence[Constant], item: Any) -> Any:
    if isinstance(item, Placeholder):
        return weights[cast(int, item.arguments[0])]
    if type(item) is tuple:
        return tuple(_bound(weights, part) for part in item)
    if not has_placeholders(item):
        return item
    return replace(item, **{name: _bound(weights, part) for name, part in _fields(item).items()})


def _fields(item: Any) -> dict[str, Any]:
    return {name: getattr(item, name) for name in _field_names(item.__class__)}


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else []
