"""The rule that chooses a kernel."""

from __future__ import annotations

from wgconv.ops.base import Target
from wgconv.ops.conv.depthwise import Depthwise
from wgconv.ops.conv.problem import Method, Problem
from wgconv.ops.conv.product import Direct, Product, Shared


def ranked(problem: Problem, target: Target) -> list[Method]:
    tile = Direct(1, 32, 1, 4) if target.cpu else Shared(8, 8, 4, 1)
    methods: list[Method] = [Depthwise(1, 1), Product(tile)]
    return [method for method in methods if method.fits(problem, target)]
