"""Lowering: each pass removes one way in which GLSL differs from WGSL."""

from collections.abc import Callable

from wgconv.compiler.ir.module import Module
from wgconv.compiler.passes.browser import for_browser
from wgconv.compiler.passes.lowering.assignment_values import lower_assignment_values
from wgconv.compiler.passes.lowering.barriers import lower_barriers
from wgconv.compiler.passes.lowering.binding_arrays import split_binding_arrays
from wgconv.compiler.passes.lowering.bindings import assign_bindings, drop_unused_aliases
from wgconv.compiler.passes.lowering.buffers import lower_buffers
from wgconv.compiler.passes.lowering.builtin_functions import lower_builtin_functions
from wgconv.compiler.passes.lowering.case_variables import hoist_case_variables
from wgconv.compiler.passes.lowering.conditionals import lower_conditionals
from wgconv.compiler.passes.lowering.constants import fold_constants
from wgconv.compiler.passes.lowering.cooperative import lower_cooperative_matrices
from wgconv.compiler.passes.lowering.doubles import refuse_doubles
from wgconv.compiler.passes.lowering.early_errors import defer_early_errors
from wgconv.compiler.passes.lowering.evaluation_order import hoist_statements
from wgconv.compiler.passes.lowering.function_bodies import complete_functions
from wgconv.compiler.passes.lowering.handle_parameters import inline_handle_parameters
from wgconv.compiler.passes.lowering.image_atomics import lower_image_atomics
from wgconv.compiler.passes.lowering.image_shapes import reshape_images
from wgconv.compiler.passes.lowering.images import lower_images
from wgconv.compiler.passes.lowering.inputs import pass_inputs
from wgconv.compiler.passes.lowering.int64 import lower_int64_functions
from wgconv.compiler.passes.lowering.int64_pairs import lower_int64_to_pairs
from wgconv.compiler.passes.lowering.loops import lower_loops
from wgconv.compiler.passes.lowering.narrow_integers import lower_narrow_integers
from wgconv.compiler.passes.lowering.operators import lower_operators
from wgconv.compiler.passes.lowering.out_parameters import lower_out_parameters
from wgconv.compiler.passes.lowering.overloads import name_overloads
from wgconv.compiler.passes.lowering.precise import keep_precise
from wgconv.compiler.passes.lowering.shadow_samplers import declare_shadow_samplers
from wgconv.compiler.passes.lowering.stored_halves import find_stored_halves, widen_stored_halves
from wgconv.compiler.passes.lowering.subgroups import lower_subgroups
from wgconv.compiler.passes.lowering.switches import lower_switches
from wgconv.compiler.passes.lowering.swizzle_stores import lower_swizzle_stores
from wgconv.compiler.passes.lowering.unreachable import drop_unreachable
from wgconv.compiler.passes.lowering.unroll import unroll_loops
from wgconv.compiler.passes.workarounds.bounds_checks import check_bounds
from wgconv.compiler.passes.workarounds.division import divide_magnitudes
from wgconv.compiler.passes.workarounds.else_if_chains import split_else_if_chains
from wgconv.compiler.passes.workarounds.initializers import assign_first_values
from wgconv.compiler.passes.workarounds.many_jumps import flatten_many_jumps
from wgconv.compiler.passes.workarounds.override_lengths import name_override_lengths
from wgconv.compiler.passes.workarounds.override_vectors import defer_override_vectors

PASSES: tuple[Callable[[Module], None], ...] = (
    # What runs at all.
    hoist_case_variables,
    fold_constants,
    unroll_loops,
    split_binding_arrays,
    inline_handle_parameters,
    declare_shadow_samplers,
    drop_unreachable,
    refuse_doubles,
    drop_unused_aliases,
    name_overloads,
    # Effects leave expressions. From here on, a pass may copy or reorder an operand.
    lower_out_parameters,
    lower_assignment_values,
    lower_conditionals,
    hoist_statements,
    # Operations that WGSL lacks.
    keep_precise,
    lower_cooperative_matrices,
    lower_swizzle_stores,
    lower_narrow_integers,
    divide_magnitudes,
    lower_operators,
    reshape_images,
    lower_image_atomics,
    lower_images,
    lower_subgroups,
    lower_int64_functions,
    lower_int64_to_pairs,
    find_stored_halves,
    lower_buffers,
    lower_barriers,
    lower_builtin_functions,
    widen_stored_halves,
    check_bounds,
    # Forms that WGSL lacks.
    assign_first_values,
    lower_switches,
    flatten_many_jumps,
    lower_loops,
    complete_functions,
    pass_inputs,
    defer_early_errors,
    defer_override_vectors,
    name_override_lengths,
    for_browser,
    split_else_if_chains,
    assign_bindings,
)


def lower(module: Module) -> None:
    for run in PASSES:
        run(module)
