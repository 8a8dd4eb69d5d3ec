"""A WGSL parameter would have to name an image's format and access, and split a sampler in two.

So a function is copied for each set of images and samplers that it is called with.

    vec4 at(sampler2D s, ivec2 p) {         fn at(p: vec2<i32>) -> vec4<f32> {
        return texelFetch(s, p, 0);             return textureLoad(photo, p, 0);
    }                                       }
    ... at(photo, p) ...                    ... at(p) ...
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types, walk
from wgconv.compiler.ir.module import Function, Module


def inline_handle_parameters(
    module: Module, is_bound: Callable[[types.Type], bool] = types.is_handle
) -> None:
    copies: dict[tuple[object, ...], Function] = {}

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if not isinstance(node, tree.Call):
            return node
        function = node.function
        pairs = zip(function.parameters, node.arguments, strict=True)
        handles = {each: argument for each, argument in pairs if is_bound(each.type)}
        if not handles:
            return node
        names = [inner for handle in handles.values() for inner in walk.find(handle)]
        key = (function, *(inner.variable for inner in names if isinstance(inner, tree.Name)))
        if key not in copies:

            def substitute(inner: tree.TreeNode) -> tree.TreeNode:
                return handles.get(inner.variable, inner) if isinstance(inner, tree.Name) else inner

            body = walk.rewrite(function.body, has.NODE, substitute)
            parameters = [each for each in function.parameters if each not in handles]
            body = walk.rewrite(body, has.CALL, rule)
            copies[key] = dataclasses.replace(function, parameters=parameters, body=body)
            module.items.insert(module.items.index(function), copies[key])
        arguments = [each for each in node.arguments if not is_bound(each.type)]
        marked = zip(function.parameters, node.variables, strict=True)
        variables = tuple(mark for each, mark in marked if each not in handles)
        return tree.Call(node.type, copies[key], arguments, node.position, variables)

    functions = module.functions
    generic = [f for f in functions if any(is_bound(each.type) for each in f.parameters)]
    for function in functions if generic else []:
        if function not in generic:
            function.body = walk.rewrite(function.body, has.CALL, rule)
