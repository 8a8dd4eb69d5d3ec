"""Calls of the functions in the .wgsl files beside this one."""

from __future__ import annotations

import functools
from importlib import resources
from string import Template

from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.module import Helper
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import DOUBLE, FLOAT, INT, UINT, UINT64, Matrix, Scalar, Type
from wgconv.compiler.wgsl.spelling import numeric_type

_FILES = ("helpers.wgsl", "int64_pairs.wgsl")
_OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}


@functools.cache
def _templates() -> dict[str, tuple[Template, Template]]:
    """Each function's name and the rest of it, by its name up to the first placeholder."""
    folder = resources.files(__package__)
    files = (folder.joinpath(name).read_text(encoding="utf-8") for name in _FILES)
    definitions = [definition for text in files for definition in text.split("\nfn ")[1:]]
    templates = {}
    for definition in definitions:
        name, rest = definition.rstrip().split("(", 1)
        templates[name.split("_$")[0]] = Template(name), Template(f"({rest}")
    return templates


def _suffix(type: Type) -> str:
    return numeric_type(type).replace("<", "_").rstrip(">")


@functools.cache
def _helper(key: str, first: Type, second: Type, result: Type, **details: str) -> Helper:
    scalar, size = types.component(first), 1 if isinstance(first, Matrix) else types.size_of(first)
    shapes = {"T": first, "second": second, "S": scalar}
    shapes |= {"F": types.vector(scalar if scalar is DOUBLE else FLOAT, size)}
    shapes |= {"I": types.vector(INT, size), "L": types.vector(UINT64, size)}
    shapes |= {"U": types.vector(UINT, size), "R": first if result is types.VOID else result}
    words = {letter: numeric_type(type) for letter, type in shapes.items()}
    words |= {letter.lower(): _suffix(shapes[letter]) for letter in "TRS"} | details
    words["zero"] = "0" if first is scalar else f"{words['T']}()"
    name, rest = _templates()[key]
    return Helper(name.substitute(words).replace("mod_int", "mod"), rest.substitute(words))


def call(
    key: str, result: Type, arguments: list[Expression], traits: int = 0, /, **details: str
) -> Expression:
    helper = _helper(key, arguments[0].type, arguments[:2][-1].type, result, **details)
    return tree.Native(result, helper, arguments, traits)


def is_call(node: Expression, key: str) -> bool:
    if not isinstance(node, tree.Native) or not isinstance(node.function, Helper):
        return False
    return node.function == _helper(key, node.type, node.type, node.type)


def by_component(key: str, scalar: Scalar, value: Expression) -> Expression:
    """A helper for scalars, on each component of a value."""
    size = types.size_of(value.type)
    parts = [call(key, scalar, [build.swizzle(value, [i])]) for i in range(size)]
    return parts[0] if size == 1 else tree.Construct(types.vector(scalar, size), parts)


def by_column(operator: str, result: Matrix, left: Expression, right: Expression) -> Expression:
    """An operator between the columns of two matrices, or of one matrix and a scalar."""
    a, b = (x + "[{0}]" * (side.type is result) for x, side in (("a", left), ("b", right)))
    columns = ", ".join(f"{a} {operator} {b}".format(i) for i in range(result.columns))
    operation = _OPERATIONS[operator]
    return call("columnwise", result, [left, right], operation=operation, columns=columns)
