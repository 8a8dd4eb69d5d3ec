"""A module's instructions, sorted into its sections and its functions' blocks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wgconv.compiler.frontends.spirv import binary, enumerants
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.enumerants import Decoration
from wgconv.compiler.ir.positions import Position, Source, error
from wgconv.errors import TranslationError

_IGNORED = frozenset(
    (
        *("Nop", "Line", "NoLine", "Source", "SourceContinued", "SourceExtension", "String"),
        *("ModuleProcessed", "Extension", "Capability", "DecorateString", "MemberDecorateString"),
        *("DecorationGroup", "TypeForwardPointer", "MemoryModel"),
    )
)
_TERMINATORS = frozenset(
    (
        *("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable"),
        *("Kill", "TerminateInvocation"),
    )
)
_KNOWN_DECORATIONS = frozenset(Decoration)
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_]+")
_MADE_UP_MEMBERS = ("@data", "__member0")
"""What glslang and Slang call the array in one of HLSL's buffers."""
_MAX_NAME = 200
_NONE: Mapping[int, int] = {}


@dataclass(slots=True, eq=False)
class BasicBlock:
    label: int
    phis: list[Instruction]
    body: list[Instruction]
    merge: Instruction | None
    """Its OpSelectionMerge or OpLoopMerge."""
    terminator: Instruction
    successors: Sequence[int] = ()

    @property
    def instructions(self) -> list[Instruction]:
        return [*self.phis, *self.body, self.terminator]

    @property
    def is_loop_header(self) -> bool:
        return self.merge is not None and self.merge.op == "LoopMerge"


@dataclass(slots=True, eq=False)
class Routine:
    """A function as SPIR-V has it."""

    header: Instruction
    parameters: list[Instruction] = field(default_factory=list)
    blocks: dict[int, BasicBlock] = field(default_factory=dict)
    """By label. The first is the entry."""
    predecessors: dict[int, list[int]] = field(default_factory=dict)


class EntryPoint(NamedTuple):
    name: str
    model: int
    function: int
    instruction: Instruction


class Sections:
    def __init__(self, data: bytes, name: str) -> None:
        self.source = Source(name, "", binary=True)
        self.entry_points: list[EntryPoint] = []
        self.modes: list[Instruction] = []
        self.extended_sets: dict[int, str] = {}
        self.names: dict[int | tuple[int, int], str] = {}
        """By id, or by a struct's id and a member's number. Each is an identifier, or ""."""
        self.globals: dict[int, Instruction] = {}
        """The types, constants and variables outside functions."""
        self.definitions: dict[int, Instruction] = {}
        """Whatever has a result."""
        self.routines: dict[int, Routine] = {}
        self.end = Position(self.source, len(data) // 4, None)
        self._decorations: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        instructions = self._relevant(binary.decode(data, self.source))
        for instruction in instructions:
            if instruction.op == "Function":
                self.routines[instruction.result] = self._routine(instruction, instructions)
            else:
                self._global(instruction)
        outer = [*self.globals, *self.routines]
        self.outer_names = {self.names[id] for id in outer if id in self.names}
        """Those that a function's own variables could hide."""

    def position(self, instruction: Instruction) -> Position:
        return Position(self.source, instruction.offset, None)

    def error(self, instruction: Instruction, cause: str) -> TranslationError:
        return error(self.position(instruction), f"Op{instruction.op}: {cause}")

    def unsupported(self, instruction: Instruction, feature: str) -> TranslationError:
        return error(self.position(instruction), f"wgconv does not translate {feature}")

    def decorations(self, target: int | tuple[int, int]) -> Mapping[int, int]:
        """Those of an id or a member, each with its number or with 1."""
        return self._decorations.get(target, _NONE)

    def cases(self, switch: Instruction) -> list[tuple[int, int]]:
        """The literals of an OpSwitch, with their labels."""
        selector, _, *rest = switch.operands
        definition = self.definitions.get(selector)
        type = self.globals.get(definition.type) if definition else None
        step = 3 if type and type.op == "TypeInt" and type.operands[0] == 64 else 2
        if len(rest) % step:
            raise self.error(switch, "a case has no label")
        rows = [rest[start : start + step] for start in range(0, len(rest), step)]
        return [(sum(x << 32 * i for i, x in enumerate(row[:-1])), row[-1]) for row in rows]

    def _relevant(self, instructions: Iterator[Instruction]) -> Iterator[Instruction]:
        for instruction in instructions:
            op = instruction.op
            if op in _IGNORED:
                continue
            if op.startswith("ExtInst") and op != "ExtInstImport":
                if self.extended_sets.get(instruction.operands[0], "").startswith("NonSemantic."):
                    continue
            elif op.startswith("code "):
                raise self.unsupported(instruction, f"the instruction with the op{op}")
            if instruction.result in self.definitions:
                raise self.error(instruction, f"%{instruction.result} is already defined")
            if instruction.result:
                self.definitions[instruction.result] = instruction
            yield instruction

    def _global(self, instruction: Instruction) -> None:
        operands = instruction.operands
        match instruction.op:
            case "Name":
                self.names[operands[0]] = _identifier(binary.string(operands[1:]))
            case "MemberName":
                if (name := binary.string(operands[2:])) not in _MADE_UP_MEMBERS:
                    self.names[operands[0], operands[1]] = _identifier(name)
            case "Decorate" | "DecorateId":
                self._decorate(instruction, operands[0], operands[1:])
            case "MemberDecorate":
                self._decorate(instruction, (operands[0], operands[1]), operands[2:])
            case "GroupDecorate":
                for target in operands[1:]:
                    self._decorations[target].update(self.decorations(operands[0]))
            case "GroupMemberDecorate":
                for member in zip(operands[1::2], operands[2::2], strict=False):
                    self._decorations[member].update(self.decorations(operands[0]))
            case "EntryPoint":
                name = binary.string(operands[2:])
                self.entry_points.append(EntryPoint(name, operands[0], operands[1], instruction))
            case "ExecutionMode" | "ExecutionModeId":
                self.modes.append(instruction)
            case "ExtInstImport":
                self.extended_sets[instruction.result] = binary.string(operands)
            case op if op.startswith(("Type", "Constant", "Spec", "Undef")) or "Variable" in op:
                self.globals[instruction.result] = instruction
            case _:
                raise self.error(instruction, "it stands outside any function")

    def _decorate(
        self, instruction: Instruction, target: int | tuple[int, int], operands: Sequence[int]
    ) -> None:
        decoration, *numbers = operands
        if decoration in enumerants.HINTS:
            return
        if decoration not in _KNOWN_DECORATIONS:
            name = enumerants.REFUSED_DECORATIONS.get(decoration, decoration)
            raise self.unsupported(instruction, f"the decoration {name}")
        if len(numbers) != (decoration in enumerants.DECORATIONS_WITH_A_NUMBER):
            raise self.error(instruction, f"it has {len(numbers)} values")
        self._decorations[target][decoration] = numbers[0] if numbers else 1

    def _routine(self, header: Instruction, instructions: Iterator[Instruction]) -> Routine:
        routine = Routine(header)
        for instruction in instructions:
            if instruction.op == "Label":
                routine.blocks[instruction.result] = self._block(instruction.result, instructions)
            elif instruction.op == "FunctionParameter" and not routine.blocks:
                routine.parameters.append(instruction)
            elif instruction.op == "FunctionEnd" and routine.blocks:
                self._link(routine)
                return routine
            else:
                raise self.error(instruction, "a block was expected")
        raise error(self.end, "the module is cut short")

    def _block(self, label: int, instructions: Iterator[Instruction]) -> BasicBlock:
        phis: list[Instruction] = []
        body: list[Instruction] = []
        merge = None
        for instruction in instructions:
            op = instruction.op
            if op in _TERMINATORS:
                return BasicBlock(label, phis, body, merge, instruction)
            if merge is not None or op in ("Label", "FunctionEnd", "Function"):
                raise self.error(instruction, "a branch was expected")
            if op in ("SelectionMerge", "LoopMerge"):
                merge = instruction
            elif op != "Phi":
                body.append(instruction)
            elif body or len(instruction.operands) % 2:
                raise self.error(instruction, "it must start its block, and have pairs of operands")
            else:
                phis.append(instruction)
        raise error(self.end, "the module is cut short")

    def _link(self, routine: Routine) -> None:
        routine.predecessors = {label: [] for label in routine.blocks}
        for block in routine.blocks.values():
            last = block.terminator
            targets: Sequence[int] = ()
            if last.op == "Branch":
                targets = last.operands
            elif last.op == "BranchConditional":
                targets = last.operands[1:3]
            elif last.op == "Switch":
                targets = [last.operands[1], *(label for _, label in self.cases(last))]
            block.successors = list(dict.fromkeys(targets))
            for label in (*targets, *(block.merge.ids if block.merge else ())):
                if label not in routine.blocks:
                    raise self.error(last, f"%{label} is no block of this function")
            for label in block.successors:
                routine.predecessors[label].append(block.label)


def _identifier(name: str) -> str:
    """glslang follows a function's name with its signature, and HLSL's names have dots and @."""
    name = name.partition("(")[0][:_MAX_NAME].removeprefix("__")
    if _NOT_IN_A_NAME.search(name):
        name = _NOT_IN_A_NAME.sub("_", name).strip("_")
    return f"_{name}" if name[:1].isdigit() else name
