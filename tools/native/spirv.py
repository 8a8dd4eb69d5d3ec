"""The interface of a SPIR-V module, as glslang laid it out."""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np

Kind = Literal["storage", "uniform", "sampled-image", "storage-image"]


class Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    EXECUTION_MODE = 16
    BOOL = 20
    INT = 21
    FLOAT = 22
    VECTOR = 23
    MATRIX = 24
    IMAGE = 25
    SAMPLED_IMAGE = 27
    ARRAY = 28
    RUNTIME_ARRAY = 29
    STRUCT = 30
    POINTER = 32
    CONSTANT = 43
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_COMPOSITE = 51
    VARIABLE = 59
    DECORATE = 71
    MEMBER_DECORATE = 72


class Decoration(IntEnum):
    SPEC_ID = 1
    BUFFER_BLOCK = 3
    ARRAY_STRIDE = 6
    BUILT_IN = 11
    NON_WRITABLE = 24
    BINDING = 33
    SET = 34
    OFFSET = 35


UNIFORM_SPACE, PUSH_SPACE = 2, 9
LOCAL_SIZE_MODE = 17
WORKGROUP_SIZE_BUILT_IN = 25
IMAGE_FORMATS = {1: ("f4", 4), 2: ("f2", 4), 3: ("f4", 1), 4: ("u1", 4), 9: ("f2", 1)}


@dataclass(frozen=True)
class Binding:
    """One descriptor. Of declarations that share it, the writable or the widest image stands."""

    set: int
    binding: int
    name: str
    kind: Kind
    writable: bool
    type: int


class Module:
    """Bindings, push constants, specialization constants and local size of a SPIR-V 1.3+ module."""

    def __init__(self, code: bytes) -> None:
        self.code = code
        # Names and decorations are keyed by id, or by (struct id, member index).
        self._names: dict[int | tuple[int, int], str] = {}
        self._marks: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        self._nodes: dict[int, list[int]] = {}  # id -> [opcode, other operands...]
        self._variables: list[tuple[int, int, int]] = []  # id, storage class, value type
        self._declared_size: Sequence[int] = (1, 1, 1)
        words: list[int] = np.frombuffer(code, "<u4").tolist()
        at = 5
        while at < len(words):
            count, op = divmod(words[at], 1 << 16)
            self._read(op, words[at + 1 : at + count])
            at += count
        self.bindings = self._find_bindings()
        self.push_type = next((t for _, space, t in self._variables if space == PUSH_SPACE), None)
        self._constants = {
            self._names[node]: node
            for node in self._nodes
            if Decoration.SPEC_ID in self._marks[node] and node in self._names
        }

    @property
    def constants(self) -> list[str]:
        """The names of the specialization constants."""
        return list(self._constants)

    def members(self, block: int | None) -> list[str]:
        """The member names of a block type."""
        if block is None:
            return []
        return [self._names[block, i] for i in range(len(self._nodes[block]) - 1)]

    def dtype(self, type_id: int) -> np.dtype[Any]:
        """The scalar type of a value; of a struct, that of its last member."""
        op, *args = self._nodes[type_id]
        if op == Op.BOOL:
            return np.dtype("<u4")
        if op in (Op.INT, Op.FLOAT):
            letter = "f" if op == Op.FLOAT else "i" if args[1] else "u"
            return np.dtype(f"<{letter}{args[0] // 8}")
        return self.dtype(args[-1] if op == Op.STRUCT else args[0])

    def image_dimensions(self, type_id: int) -> int:
        """1, 2 or 3 for an image or sampler, and 0 for any other type."""
        op, *args = self._nodes[type_id]
        if op == Op.SAMPLED_IMAGE:
            return self.image_dimensions(args[0])
        return args[1] + 1 if op == Op.IMAGE else 0

    def texel(self, type_id: int) -> tuple[np.dtype[Any], int]:
        """The scalar type and channel count of an image; four words where it names no format."""
        op, *args = self._nodes[type_id]
        if op == Op.SAMPLED_IMAGE:
            return self.texel(args[0])
        dtype, channels = IMAGE_FORMATS.get(args[6], (self.dtype(args[0]), 4))
        return np.dtype(dtype), channels

    def local_size(self, chosen: Sequence[int] | None) -> tuple[int, ...]:
        """The workgroup size, where `chosen` fills the axes that are declared by id."""
        size = list(self._declared_size)
        if chosen:
            for axis in self._open_axes():
                size[axis] = chosen[axis]
        return tuple(size)

    def specialization(
        self, constants: Mapping[str, Any], local_size: Sequence[int] | None
    ) -> dict[int, bytes]:
        """The bytes of each given constant, by constant id."""
        values = {self._constants[name]: value for name, value in constants.items()}
        if local_size:
            values |= {node: local_size[axis] for axis, node in self._open_axes().items()}
        return {
            self._marks[node][Decoration.SPEC_ID]: self.encode(self._nodes[node][1], value)
            for node, value in values.items()
        }

    def encode(self, type_id: int, value: Any) -> bytes:
        """Lay out a number, a sequence, or a block's dict by member name."""
        op, *args = self._nodes[type_id]
        if op in (Op.BOOL, Op.INT, Op.FLOAT):
            return np.array(value, self.dtype(type_id)).tobytes()
        if op == Op.VECTOR and len(value) == args[1]:
            return b"".join(self.encode(args[0], item) for item in value)
        if op == Op.ARRAY and len(value) == self._nodes[args[1]][2]:
            stride = self._marks[type_id][Decoration.ARRAY_STRIDE]
            return b"".join(self.encode(args[0], item).ljust(stride, b"\0") for item in value)
        if op == Op.STRUCT:
            offsets = [self._marks[type_id, i][Decoration.OFFSET] for i in range(len(args))]
            data = b""
            for offset, member, name in sorted(
                zip(offsets, args, self.members(type_id), strict=True)
            ):
                data = data.ljust(offset, b"\0") + self.encode(member, value[name])
            return data + bytes(-len(data) % 4)
        raise ValueError(f"cannot encode {value!r} as {Op(op).name}")

    def _read(self, op: int, args: list[int]) -> None:
        if op == Op.NAME:
            self._names[args[0]] = _text(args[1:])
        elif op == Op.MEMBER_NAME:
            self._names[args[0], args[1]] = _text(args[2:])
        elif op == Op.EXECUTION_MODE and args[1] == LOCAL_SIZE_MODE:
            self._declared_size = args[2:]
        elif op == Op.DECORATE:
            self._marks[args[0]][args[1]] = args[-1]
        elif op == Op.MEMBER_DECORATE:
            self._marks[args[0], args[1]][args[2]] = args[-1]
        elif Op.BOOL <= op <= Op.POINTER:
            self._nodes[args[0]] = [op, *args[1:]]
        elif op == Op.CONSTANT or Op.SPEC_CONSTANT_TRUE <= op <= Op.SPEC_CONSTANT_COMPOSITE:
            self._nodes[args[1]] = [op, args[0], *args[2:]]
        elif op == Op.VARIABLE:
            self._variables.append((args[1], args[2], self._nodes[args[0]][2]))

    def _open_axes(self) -> dict[int, int]:
        """The specialization constant of each axis of the local size that has one."""
        for node, (_, *args) in self._nodes.items():
            if self._marks[node].get(Decoration.BUILT_IN) == WORKGROUP_SIZE_BUILT_IN:
                parts = enumerate(args[1:])
                return {i: part for i, part in parts if Decoration.SPEC_ID in self._marks[part]}
        return {}

    def _find_bindings(self) -> list[Binding]:
        found: dict[tuple[int, int], list[Binding]] = defaultdict(list)
        for variable, space, type_id in self._variables:
            marks = self._marks[variable]
            if Decoration.BINDING not in marks:
                continue
            kind = self._kind(space, type_id)
            writable = kind in ("storage", "storage-image") and Decoration.NON_WRITABLE not in marks
            if kind == "storage":
                members = [self._marks[type_id, i] for i in range(len(self.members(type_id)))]
                writable &= any(Decoration.NON_WRITABLE not in member for member in members)
            place = marks.get(Decoration.SET, 0), marks[Decoration.BINDING]
            name = self._names.get(variable) or self._names[type_id]
            found[place].append(Binding(*place, name, kind, writable, type_id))
        return [
            max(found[place], key=lambda b: (b.writable, self.image_dimensions(b.type)))
            for place in sorted(found)
        ]

    def _kind(self, space: int, type_id: int) -> Kind:
        match self._nodes[type_id]:
            case [Op.STRUCT, *_]:
                is_older_buffer = Decoration.BUFFER_BLOCK in self._marks[type_id]
                return "uniform" if space == UNIFORM_SPACE and not is_older_buffer else "storage"
            case [Op.SAMPLED_IMAGE, *_]:
                return "sampled-image"
            case [Op.IMAGE, _, _, _, _, _, 2, *_]:
                return "storage-image"
        raise ValueError("only blocks, combined samplers and storage images can be bound")


def _text(words: list[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).split(b"\0")[0].decode()
