"""naga can abort the process over an array whose length is an expression of overrides.

shared float tile[N * 2];       override tile_length: i32 = N * 2;
                                var<workgroup> tile: array<f32, tile_length>;
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Space, Variable


def name_override_lengths(module: Module) -> None:
    for array in module.variables:
        length = array.length
        if (
            length is not None
            and length.traits & has.OVERRIDE
            and not isinstance(length, tree.Name)
        ):
            named = Variable(
                f"{array.name}_length", length.type, Space.OVERRIDE, initializer=length
            )
            build.adopt(named, length)
            named.comments, array.comments = array.comments, named.comments
            module.items.insert(module.items.index(array), named)
            array.length = build.name(named)
