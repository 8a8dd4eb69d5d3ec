"""Types and constants. Each is translated when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from wgconv.compiler.frontends.semantics import cooperative, specialization, variables
from wgconv.compiler.frontends.semantics.context import Context, Unsupported, require_expressible
from wgconv.compiler.frontends.spirv import composites, enumerants, opcodes, operations
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.dataflow import FALSE, TRUE
from wgconv.compiler.frontends.spirv.enumerants import Decoration, StorageClass
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.sections import Sections
from wgconv.compiler.frontends.spirv.typing_rules import as_type, scalar_in
from wgconv.compiler.ir import build, tree, types, values
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Variable
from wgconv.compiler.ir.positions import NOWHERE
from wgconv.compiler.ir.tree import Expression, Literal
from wgconv.compiler.ir.types import BOOL, Array, Field, ImageType, Scalar, Struct, Type, Vector

T = TypeVar("T")

MAX_CHAIN = 2000
"""Declarations that refer to one another in a row."""
MAX_CONSTANT_NUMBERS = 1_000_000
"""In all composite constants together, with their parts written out."""
_MAX_UNNAMED_DEPTH = 4
"""An expression of specialization constants that is deeper gets a name."""
_MAX_UNNAMED_NUMBERS = 16
"""So does a composite that has more, since each use would spell it out."""

_IMAGE_PREFIXES = {types.FLOAT: "", types.INT: "i", types.UINT: "u"}
_STORAGE_IMAGE = 2


class Declarations:
    def __init__(self, sections: Sections, context: Context) -> None:
        self.sections, self.context = sections, context
        self.constants: dict[int, Expression] = {
            TRUE: Literal(BOOL, True),
            FALSE: Literal(BOOL, False),
        }
        self.axes: dict[int, int] = {}
        """The axis of the local size that each constant id stands for."""
        self._types: dict[int, Type] = {}
        self._value_types: dict[int, Type] = {}
        self._structs: dict[object, Struct] = {}
        self._numbers: dict[int, int] = {}
        """How many scalars each composite constant has."""
        self._total_numbers = 0
        self._chain = 0

    def name(self, id: int, otherwise: str) -> str:
        return self.sections.names.get(id) or otherwise

    def declaration(self, id: int, what: str) -> Instruction:
        instruction = self.sections.globals.get(id)
        if instruction is None or instruction.op.startswith("Type") != (what == "type"):
            raise InvalidInstruction(f"%{id} is not a {what} that can be used here")
        return instruction

    def reading(self, instruction: Instruction, read: Callable[[Instruction], T]) -> T:
        """Read a declaration, and blame it for whatever is wrong."""
        self._chain += 1
        try:
            require(
                self._chain <= MAX_CHAIN, f"it depends on itself, or on over {MAX_CHAIN} others"
            )
            return read(instruction)
        except InvalidInstruction as problem:
            raise self.sections.error(instruction, str(problem)) from None
        finally:
            self._chain -= 1

    def type(self, id: int) -> Type:
        if id not in self._types:
            self._types[id] = self.reading(self.declaration(id, "type"), self._type)
        return self._types[id]

    def value_type(self, id: int) -> Type:
        """A type whose values can be computed with, copied and held in a variable."""
        if id not in self._value_types:
            type = self.type(id)
            self.require_value(type, self.sections.globals[id], variables.MAX_PRIVATE_BYTES)
            self._value_types[id] = type
        return self._value_types[id]

    def require_value(self, type: Type, instruction: Instruction, most_bytes: int) -> None:
        require_expressible(type, NOWHERE)
        if any(types.is_handle(leaf) for leaf in types.leaves(type)):
            raise NotTranslated("images and samplers in variables, structs or choices")
        require(type is not types.VOID and not is_unsized(type), f"a value cannot be {type}")
        position = self.sections.position(instruction)
        variables.require_within_limits(self.context, type, str(type), position, most_bytes)
        longest = self.context.options.capabilities.max_array_length
        if longest and isinstance(type, Array) and (type.length or 0) > longest:
            raise Unsupported(position, f"arrays of over {longest} elements in a browser")

    def pointee(self, id: int) -> tuple[int, int]:
        """The storage class of a pointer type, and the id of the type that it points to."""
        pointer = self.declaration(id, "type")
        require(pointer.op == "TypePointer", f"%{id} is not a pointer type")
        return pointer.operands[0], pointer.operands[1]

    def is_pointer(self, id: int) -> bool:
        return self.declaration(id, "type").op == "TypePointer"

    def _type(self, instruction: Instruction) -> Type:
        match instruction.op, instruction.operands:
            case "TypeVoid", _:
                return types.VOID
            case "TypeBool", _:
                return BOOL
            case "TypeInt", [bits, signed]:
                return _scalar("i" if signed else "u", bits)
            case "TypeFloat", [bits]:
                return _scalar("f", bits)
            case "TypeFloat", [bits, _]:
                raise Unsupported(NOWHERE, "bfloat16 types" if bits == 16 else "8-bit floats")
            case "TypeVector", [component, size]:
                scalar = self.type(component)
                if not (isinstance(scalar, Scalar) and 2 <= size <= 4):
                    raise InvalidInstruction("a vector has 2 to 4 scalars")
                return types.vector(scalar, size)
            case "TypeMatrix", [component, size]:
                column = self.type(component)
                if not (isinstance(column, Vector) and 2 <= size <= 4):
                    raise InvalidInstruction("a matrix has 2 to 4 vectors")
                return types.matrix(scalar_in(column, "f"), size, column.size)
            case "TypeArray", [element, length]:
                count = self.array_length(length)
                self.context.pin(count)
                return self._array(instruction, element, max(1, count.value or 0))
            case "TypeRuntimeArray", [element]:
                return self._array(instruction, element, None)
            case "TypeStruct", _:
                struct = self.new_struct(instruction)
                key = struct.name, *struct.fields.values()
                if self._structs.setdefault(key, struct) is struct:
                    self.context.items.append(struct)
                return self._structs[key]
            case "TypeCooperativeMatrixKHR", [component, *ids]:
                numbers, position = (
                    [self.constant(id) for id in ids],
                    self.sections.position(instruction),
                )
                return cooperative.matrix_type(
                    self.context, self.type(component), numbers, position
                )
            case "TypeSampler", _:
                return types.SAMPLER
            case "TypeImage", _:
                return self._image(instruction, combined=False)
            case "TypeSampledImage", [image]:
                return self._image(self.declaration(image, "type"), combined=True)
            case "TypePointer", [StorageClass.PHYSICAL_STORAGE_BUFFER, _]:
                raise Unsupported(NOWHERE, "buffer references")
            case "TypePointer", _:
                raise Unsupported(NOWHERE, "variable pointers")
        raise NotTranslated(f"Op{instruction.op}")

    def array_length(self, id: int) -> Expression:
        length = self.constant(id)
        require(isinstance(length.type, Scalar) and length.value is not None, "it needs a length")
        scalar_in(length.type, "iu")
        count: int = length.value or 0
        # A default of 0 only says that the host is expected to give a value.
        is_possible = count >= 1 or length.traits & has.SPECIALIZED
        require(is_possible and count <= variables.MAX_BYTES, f"an array cannot be {count} long")
        if count < 1 and self.context.is_given(length):
            raise ValueError(f"the given constants leave an array with length {count}")
        return length

    def _array(self, instruction: Instruction, element: int, length: int | None) -> Type:
        type = Array(self._part(element), length)
        self._require_simple_enough(type, instruction)
        return type

    def _part(self, id: int) -> Type:
        """A member or an element. A buffer reference is refused only where it is used."""
        declaration = self.declaration(id, "type")
        storage = declaration.operands[0] if declaration.op == "TypePointer" else None
        if storage == StorageClass.PHYSICAL_STORAGE_BUFFER:
            return types.Opaque("reference", "buffer references")
        type = self.type(id)
        require(type is not types.VOID, "a part cannot be void")
        return type

    def new_struct(self, instruction: Instruction) -> Struct:
        if not instruction.operands:
            raise NotTranslated("structs without members")
        fields: dict[str, Field] = {}
        for number, id in enumerate(instruction.operands):
            name = self.sections.names.get((instruction.result, number), "")
            while not name.strip("_") or name in fields:
                name = f"{name.strip('_') or 'member'}{number}"
            fields[name] = Field(name, self._part(id))
        struct = Struct(self.name(instruction.result, "Struct"), fields)
        self._require_simple_enough(struct, instruction)
        return struct

    def _require_simple_enough(self, type: Type, instruction: Instruction) -> None:
        position, name = self.sections.position(instruction), f"%{instruction.result}"
        variables.require_within_limits(self.context, type, name, position, variables.MAX_BYTES)

    def _image(self, instruction: Instruction, combined: bool) -> Type:
        require(instruction.op == "TypeImage", "a sampled image needs an image")
        texel, dimension, depth, arrayed, multisampled, sampled, *_ = instruction.operands
        scalar = self.type(texel)
        if scalar not in _IMAGE_PREFIXES or dimension >= len(enumerants.IMAGE_DIMENSIONS):
            raise Unsupported(NOWHERE, f"images of {scalar} with the dimensionality {dimension}")
        assert isinstance(scalar, Scalar)
        kind = "sampler" if combined else "image" if sampled == _STORAGE_IMAGE else "texture"
        name = _IMAGE_PREFIXES[scalar] + kind + enumerants.IMAGE_DIMENSIONS[dimension]
        name += "MS" * bool(multisampled) + "Array" * bool(arrayed)
        return image_type(name + "Shadow" * (combined and depth == 1))

    def constant(self, id: int) -> Expression:
        if id not in self.constants:
            self.constants[id] = self.reading(self.declaration(id, "value"), self._constant)
        return self.constants[id]

    def literal(self, id: int) -> int:
        """An operand that must be an integer, whatever the specialization."""
        value = self.constant(id)
        require(isinstance(value.type, Scalar) and value.type.is_integer, "it needs an integer")
        self.context.pin(value)
        return int(value.value or 0)

    def _constant(self, instruction: Instruction) -> Expression:
        op, id = instruction.op, instruction.result
        require("Variable" not in op, "a pointer is used as a value")
        type = self.value_type(instruction.type)
        decorations = self.sections.decorations(id)
        if decorations.get(Decoration.BUILT_IN) == enumerants.WORKGROUP_SIZE:
            return as_type(specialization.workgroup_size(self.context), type)
        if op in ("Undef", "ConstantNull"):
            return composites.zero(type)
        if "Composite" in op:
            return self._named(instruction, self._composite(instruction, type))
        if op == "SpecConstantOp":
            return self._named(instruction, self._operation(instruction, type))
        default = self.scalar(instruction)
        if op.startswith("Spec") and Decoration.SPEC_ID in decorations:
            return self._specialized(instruction, default, decorations[Decoration.SPEC_ID])
        return default

    def scalar(self, instruction: Instruction) -> Literal:
        """A scalar constant's value, or its default."""
        type, words = self.value_type(instruction.type), instruction.operands
        if instruction.op.endswith(("True", "False")):
            require(type is BOOL, "its type must be bool")
            return Literal(BOOL, instruction.op.endswith("True"))
        require(isinstance(type, Scalar), f"a number cannot be {type}")
        scalar = scalar_in(type, "iuf")
        require(len(words) == max(1, scalar.bits // 32), f"{len(words)} words are no {type}")
        bits = sum(word << 32 * number for number, word in enumerate(words))
        hexadecimal = scalar.kind == "u" and _is_like_a_mask(bits)
        return Literal(scalar, values.from_bits(bits, scalar), hexadecimal)

    def _specialized(self, instruction: Instruction, default: Literal, number: int) -> Expression:
        name = self.name(instruction.result, "")
        if not name and number in self.axes:
            size = specialization.workgroup_size(self.context)
            return as_type(build.swizzle(size, [self.axes[number]]), default.type)
        position = self.sections.position(instruction)
        variable = Variable(
            name or f"constant_{number}", default.type, position=position, id=number
        )
        specialization.declare(self.context, variable, default)
        self.context.items.append(variable)
        return build.name(variable)

    def _composite(self, instruction: Instruction, type: Type) -> Expression:
        ids = list(instruction.operands)
        if isinstance(type, types.Cooperative):
            require(len(ids) == 1, "a cooperative matrix is filled with one scalar")
            return tree.Construct(type, [as_type(self.constant(ids[0]), type.scalar)])
        if "Replicate" in instruction.op:
            ids *= len(type.fields) if isinstance(type, Struct) else _length(type)
        parts = [self.constant(id) for id in ids]
        count = self._numbers[instruction.result] = sum(self._numbers.get(id, 1) for id in ids)
        self._total_numbers += count
        if self._total_numbers > MAX_CONSTANT_NUMBERS:
            raise InvalidInstruction(f"the constants have over {MAX_CONSTANT_NUMBERS:,} numbers")
        composites.part_types(type, len(parts))
        return composites.construct(type, parts)

    def _operation(self, instruction: Instruction, type: Type) -> Expression:
        number, *operands = instruction.operands
        opcode = opcodes.BY_NUMBER.get(number)
        if opcode is None or opcode.name not in operations.OPS:
            raise NotTranslated(f"OpSpecConstantOp with Op{opcode.name if opcode else number}")
        require(opcode.least <= len(operands) <= opcode.most, "it has too few or too many operands")
        value = operations.compute(opcode.name, type, operands, self.constant)
        if value.value is None or value.traits & has.SEQUENCE:
            raise NotTranslated(f"OpSpecConstantOp with Op{opcode.name} on {type}")
        return value

    def _named(self, instruction: Instruction, value: Expression) -> Expression:
        name = self.name(instruction.result, "")
        if self._numbers.get(instruction.result, 0) > _MAX_UNNAMED_NUMBERS:
            name = name or "table"
        elif value.depth > _MAX_UNNAMED_DEPTH:
            name = name or "derived"
        return self.as_global(name, value, instruction) if name else value

    def as_global(self, name: str, value: Expression, instruction: Instruction) -> Expression:
        """Declare a constant of the module."""
        position = self.sections.position(instruction)
        # An array or a struct of zeros has no value in the IR, so what holds one is a variable.
        variable = Variable(name, value.type, position=position, readonly=value.value is not None)
        variables.initialize(self.context, variable, value)
        self.context.items.append(variable)
        return build.name(variable)


def image_type(name: str) -> ImageType:
    type = types.BY_NAME.get(name)
    if not isinstance(type, ImageType):
        raise Unsupported(NOWHERE, f"the type {name}")
    return type


def is_unsized(type: Type) -> bool:
    """Whether it is or holds an array of open length."""
    if isinstance(type, Array):
        return type.length is None or is_unsized(type.element)
    return isinstance(type, Struct) and any(is_unsized(x.type) for x in type.fields.values())


def _scalar(kind: str, bits: int) -> Scalar:
    require(f"{kind}{bits}" in types.SCALARS, f"a number cannot have {bits} bits")
    return types.SCALARS[f"{kind}{bits}"]


def _length(type: Type) -> int:
    require(isinstance(type, (Array, Vector, types.Matrix)), f"{type} has no parts")
    return types.length_of(type) or 0


def _is_like_a_mask(bits: int) -> bool:
    """Whether a person would have written it in hexadecimal: 0xff00, or a hash's multiplier."""
    if bits > 0xFFFFFF:
        return bits % 1000 != 0
    return bits > 0xFF and set(f"{bits:x}") <= set("0f")
