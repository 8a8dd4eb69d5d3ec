"""Dataclasses for the objects of which planning makes thousands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

Record = TypeVar("Record")


@dataclass_transform(frozen_default=True)
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[Record]], type[Record]]:
    """A dataclass that the type checker keeps frozen.

    One that is frozen at run time too takes four times as long to make.
    """

    def decorate(cls: type[Record]) -> type[Record]:
        hashed = eq and "__hash__" not in vars(cls)
        return dataclass(slots=True, eq=eq, unsafe_hash=hashed, kw_only=kw_only)(cls)

    return decorate
