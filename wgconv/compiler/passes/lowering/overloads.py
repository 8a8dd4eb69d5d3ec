"""WGSL has no overloads, so functions that share a name are told apart by their parameters.

float widen(int x)          fn widen_int(x: i32) -> f32
vec2 widen(ivec2 x)         fn widen_ivec2(x: vec2<i32>) -> vec2<f32>
"""

from __future__ import annotations

from collections import defaultdict

from wgconv.compiler.ir import types
from wgconv.compiler.ir.module import Function, Module


def name_overloads(module: Module) -> None:
    by_name: defaultdict[str, list[Function]] = defaultdict(list)
    for function in module.functions:
        by_name[function.name].append(function)
    for name, functions in by_name.items():
        signatures = [[types.word(each.type) for each in f.parameters] for f in functions]
        for function, signature in zip(functions, signatures, strict=True):
            telling = [
                word
                for number, word in enumerate(signature)
                if any(other[number : number + 1] != [word] for other in signatures)
            ]
            function.name = "_".join([name, *telling])
