"""The instructions on cooperative matrices."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics import cooperative
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.memory import Accesses
from wgconv.compiler.frontends.spirv.typing_rules import as_int32, as_type
from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import INT, UINT, Cooperative

_OPERATORS = {
    **{
        kind + name: sign
        for kind in "FI"
        for name, sign in (("Add", "+"), ("Sub", "-"), ("Mul", "*"))
    },
    **dict.fromkeys(("FDiv", "SDiv", "UDiv"), "/"),
    "MatrixTimesScalar": "*",
}
_KINDS = {
    **{"SDiv": "ii", "UDiv": "uu", "FConvert": "ff", "SConvert": "ii", "UConvert": "uu"},
    **{"ConvertFToS": "fi", "ConvertFToU": "fu", "ConvertSToF": "if", "ConvertUToF": "uf"},
}
"""Those of the operand and of the result, where an instruction says them."""
_SATURATING = 0x10


def _matrix_type(body: Accesses, id: int) -> Cooperative:
    type = body.declarations.value_type(id)
    if not isinstance(type, Cooperative):
        raise InvalidInstruction(f"it takes a cooperative matrix, not {type}")
    return type


def compute(body: Accesses, instruction: Instruction, type: Cooperative) -> Expression:
    """Arithmetic element by element."""
    op, position = instruction.op, body.position(instruction)
    first, *others = (body.take(id) for id in instruction.ids)
    kinds = first.type.scalar.kind + type.scalar.kind if isinstance(first.type, Cooperative) else ""
    if _KINDS.get(op, kinds) != kinds:
        raise NotTranslated(f"Op{op} on cooperative matrices of the other sign")
    if op in _OPERATORS:
        return cooperative.binary(_OPERATORS[op], as_type(first, type), others[0], position)
    if op in ("FNegate", "SNegate"):
        sign = build.number(type.scalar, -1)
        return cooperative.binary("*", as_type(first, type), sign, position)
    if "Convert" in op or op.startswith("CompositeConstruct"):
        return cooperative.construct(type, [first, *others], position)
    raise NotTranslated(f"Op{op} on cooperative matrices")


def _memory(
    body: Accesses, id: int, layout: int, rest: list[int]
) -> tuple[Expression, list[Expression]]:
    """The array that a pointer points into, and the index, the stride and the layout."""
    pointer = body.pointer(id)
    element = body.place_of(pointer)
    if not isinstance(element, tree.Index):
        raise InvalidInstruction("it needs a pointer to an array's element")
    require(rest, "it needs a stride")
    body.note_access(pointer, rest[1:])
    numbers = [as_int32(x, UINT) for x in (element.index, body.take(rest[0], lazily=True))]
    return element.base, [*numbers, body.declarations.constant(layout)]


def load(body: Accesses, instruction: Instruction) -> None:
    type = _matrix_type(body, instruction.type)
    id, layout, *rest = instruction.operands
    array, numbers = _memory(body, id, layout, rest)
    matrix = cooperative.load(body.context, type, array, numbers, body.position(instruction))
    body.read(body.pointer(id).writable_memory)
    body.anchor()
    body.define(instruction.result, matrix)


def store(body: Accesses, instruction: Instruction) -> None:
    id, given, layout, *rest = instruction.operands
    matrix = body.take(given, lazily=True)
    require(isinstance(matrix.type, Cooperative), "it takes a cooperative matrix")
    array, numbers = _memory(body, id, layout, rest)
    call = cooperative.store(body.context, matrix, array, numbers, body.position(instruction))
    body.anchor([body.pointer(id).writable_memory])
    body.emit(tree.Evaluate(call))


def multiply_add(body: Accesses, instruction: Instruction) -> None:
    type = _matrix_type(body, instruction.type)
    matrices = [body.take(id) for id in instruction.operands[:3]]
    mask, *_ = instruction.operands[3:] or [0]
    saturates = tree.Literal(INT, mask & _SATURATING)
    position = body.position(instruction)
    result = cooperative.call(body.context, "coopMatMulAdd", [*matrices, saturates], position)
    # The low bits say which of the factors, the sum and the result are signed.
    for bit, each in enumerate([*(matrix.type for matrix in matrices), type]):
        if isinstance(each, Cooperative) and (each.scalar.kind == "i") != bool(mask >> bit & 1):
            raise NotTranslated("a product that takes a cooperative matrix with the other sign")
    body.anchor()
    body.define(instruction.result, as_type(result, type))


def length(body: Accesses, instruction: Instruction) -> None:
    count = cooperative.length(body.context, _matrix_type(body, instruction.operands[0]))
    body.define(instruction.result, as_type(count, body.declarations.value_type(instruction.type)))
