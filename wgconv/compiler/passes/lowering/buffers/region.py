"""Memory that WGSL sees as plain numbers, and addresses in it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.layout import MemoryLayout
from wgconv.compiler.ir.module import Function
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import UINT, Array, Scalar, Type, Vector


@dataclass(slots=True, eq=False)
class FlatMemory:
    name: str
    unit: Scalar
    atomic: bool
    type: Type
    """A unit, or a vector or an array of them. In a uniform, also an array of vectors of them."""
    place: Expression = field(init=False)
    functions: dict[object, Function] = field(default_factory=dict)
    """Those that have been made to reach into it."""

    @property
    def unit_size(self) -> int:
        return self.unit.bits // 8

    @property
    def cell_size(self) -> int:
        """The bytes of what one index selects."""
        wide = isinstance(self.type, Array) and isinstance(self.type.element, Vector)
        return 16 if wide else self.unit_size


@dataclass(frozen=True, slots=True)
class Address:
    """A place in a region: `offset` bytes, plus each index times its stride."""

    region: FlatMemory
    layout: MemoryLayout
    offset: int = 0
    terms: tuple[tuple[Expression, int], ...] = ()

    def member(self, name: str) -> Address:
        offset, layout = self.layout.members[name]
        return replace(self, layout=layout, offset=self.offset + offset)

    def element(self, index: Expression) -> Address:
        layout, stride = self.layout.element, self.layout.stride
        assert layout is not None
        if isinstance(index, tree.Literal) and 0 <= index.constant * stride < 1 << 31:
            return replace(self, layout=layout, offset=self.offset + index.constant * stride)
        return replace(self, layout=layout, terms=(*self.terms, (index, stride)))

    @property
    def grain(self) -> int:
        """The largest step, up to a cell, that all the strides are multiples of."""
        return math.gcd(self.region.cell_size, *(stride for _, stride in self.terms))

    def count(self, step: int) -> Expression:
        """How many whole steps of that many bytes lie before it."""
        grain = math.gcd(step, *(stride for _, stride in self.terms))
        if grain < step:
            return build.binary("/", build.convert(self.count(grain), UINT), step // grain)
        if len(self.terms) == 1 and self.terms[0][1] == step and self.offset < step:
            return self.terms[0][0]
        parts = [
            build.convert(index, UINT)
            if stride == step
            else build.binary("*", build.convert(index, UINT), stride // step)
            for index, stride in self.terms
        ]
        if self.offset >= step or not parts:
            parts.append(build.number(UINT, self.offset // step))
        total = parts[0]
        for part in parts[1:]:
            total = build.binary("+", total, part)
        return total

    def within(self, outer: int, step: int) -> Expression:
        """How many whole steps lie between the last multiple of `outer` bytes and it."""
        if all(stride % outer == 0 for _, stride in self.terms):
            return build.uint(self.offset % outer // step)
        return build.binary("%", build.convert(self.count(step), UINT), outer // step)

    def unit(self) -> Expression:
        """The unit that it starts in, as a place."""
        region = self.region
        place = region.place
        if isinstance(place.type, Array):
            place = build.index(place, self.count(region.cell_size))
        if isinstance(place.type, Vector):
            component = self.within(16, 4)
            if isinstance(component, tree.Literal):
                return build.swizzle(place, [min(component.constant, place.type.size - 1)])
            return build.index(place, component)
        return place

    def shift(self) -> Expression:
        """The bit of its word at which it starts."""
        size = self.layout.size
        fields = self.within(4, size)
        if isinstance(fields, tree.Literal):
            return build.uint(fields.constant * size * 8)
        return build.binary("*", fields, size * 8)

    def length(self) -> Expression:
        """How many elements fit, for an array of open length."""
        region, stride = self.region, self.layout.stride
        assert types.is_open(region.type)
        length: Expression = tree.Native(UINT, "arrayLength", [build.reference(region.place)])
        grain = math.gcd(region.unit_size, self.offset, stride)
        for operator, operand, neutral in (
            ("*", region.unit_size // grain, 1),
            ("-", self.offset // grain, 0),
            ("/", stride // grain, 1),
        ):
            length = length if operand == neutral else build.binary(operator, length, operand)
        return length
