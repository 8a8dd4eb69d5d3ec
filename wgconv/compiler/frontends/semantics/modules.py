"""The last step of a front end."""

from __future__ import annotations

import math

from wgconv.compiler.frontends.semantics import bindings, specialization
from wgconv.compiler.frontends.semantics.context import Context
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module
from wgconv.compiler.ir.positions import error

MAX_CALL_DEPTH = 200
MAX_INVOCATIONS = 16384


def assemble(context: Context, main: Function) -> Module:
    """The module of all that was declared, once the caller's choices are found to suit it."""
    local_size = specialization.local_size(context)
    if (invocations := math.prod(size.value or 1 for size in local_size)) > MAX_INVOCATIONS:
        cause = f"a workgroup of {invocations} invocations is beyond the limit of any device"
        if any(size.traits & has.SPECIALIZED and context.is_given(size) for size in local_size):
            raise ValueError(f"local_size: {cause}")
        raise error(main.position, cause)
    specialization.reject_unknown(context)
    bindings.reject_unknown_formats(context)
    return Module(
        context.options,
        main,
        context.items,
        local_size,
        specialization.open_axes(context),
        context.constants,
        context.inputs,
        context.workgroup_size is not None,
        binding_arrays=tuple(context.binding_arrays),
    )
