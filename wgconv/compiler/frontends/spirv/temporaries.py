"""Takes out the variables that a compiler made up, before anything is translated.

Store param x; Store param2 y; Call f param param2;     Call f x y
Store y (Load param2)                                   with the first passed by value

then: Store t a; else: Store t b; merge: Load t         merge: Phi a b

Store indexable CONSTANT; AccessChain indexable i       AccessChain CONSTANT i
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.sections import BasicBlock, Routine, Sections

_CHAINS = ("AccessChain", "InBoundsAccessChain")


class _Use(NamedTuple):
    block: BasicBlock
    instruction: Instruction


@dataclass
class Temporaries:
    by_value: set[int] = field(default_factory=set)
    """The pointer parameters whose calls now pass a value."""
    tables: dict[int, int] = field(default_factory=dict)
    """The variables that only ever hold one constant, with its id."""


def remove_temporaries(sections: Sections) -> Temporaries:
    found = Temporaries()
    rewriters = [_TemporaryRewriter(sections, routine) for routine in sections.routines.values()]
    copies: dict[int, list[tuple[_TemporaryRewriter, _Use, int]]] = defaultdict(list)
    shared = set()
    for rewriter in rewriters:
        for call in rewriter.calls:
            callee = sections.routines.get(call.instruction.operands[0])
            numbers = range(1, len(call.instruction.operands))
            for number, parameter in zip(
                numbers, callee.parameters if callee else (), strict=False
            ):
                if rewriter.is_copy_for(call, number):
                    copies[parameter.result].append((rewriter, call, number))
                else:
                    shared.add(parameter.result)
                    rewriter.name_after(call.instruction.operands[number], parameter)
    found.by_value = copies.keys() - shared
    for id in found.by_value:
        for rewriter, call, number in copies[id]:
            rewriter.pass_value(call.instruction, number)
    for rewriter in rewriters:
        rewriter.finish(found.tables)
    return found


class _TemporaryRewriter:
    def __init__(self, sections: Sections, routine: Routine) -> None:
        self.sections, self.routine = sections, routine
        self.calls: list[_Use] = []
        self._removed: set[Instruction] = set()
        self._own = {parameter.result for parameter in routine.parameters}
        self._uses: dict[int, list[_Use]] = {}
        """Those of each temporary, and of each pointer into one."""
        self._temporaries: dict[int, Instruction] = {}
        self._arguments: set[int] = set()
        """The temporaries that glslang or DXC made for one call, and that keep nothing after it."""
        for block in routine.blocks.values():
            for instruction in block.instructions:
                self._note(block, instruction)

    def _note(self, block: BasicBlock, instruction: Instruction) -> None:
        op, uses = instruction.op, self._uses
        if op == "Variable":
            self._own.add(instruction.result)
            name = self.sections.names.get(instruction.result, "")
            if name == "param" or name.startswith("param_var_"):
                self._arguments.add(instruction.result)
            if name in ("", "indexable") or instruction.result in self._arguments:
                self._temporaries[instruction.result] = instruction
                uses[instruction.result] = []
        elif op == "FunctionCall":
            self.calls.append(_Use(block, instruction))
        elif op in _CHAINS and instruction.operands[0] in uses:
            uses[instruction.result] = []
        if uses and not uses.keys().isdisjoint(instruction.operands):
            for id in instruction.ids:
                if id in uses:
                    uses[id].append(_Use(block, instruction))

    def _pattern(self, id: int) -> list[str]:
        """What is done with a temporary, in order."""
        uses = self._uses[id] if id in self._temporaries else []
        return [
            use.instruction.op if use.instruction.operands[0] == id else f"{use.instruction.op} of"
            for use in uses
        ]

    def is_copy_for(self, call: _Use, number: int) -> bool:
        """Whether an argument is a temporary that is filled for this call and never read again."""
        id = call.instruction.operands[number]
        if len(self._uses.get(id, ())) != 2 or self._pattern(id) != ["Store", "FunctionCall of"]:
            return False
        return self._uses[id][0].block is call.block

    def name_after(self, id: int, parameter: Instruction) -> None:
        if id in self._temporaries:
            self.sections.names[id] = self.sections.names.get(parameter.result, "")

    def pass_value(self, call: Instruction, number: int) -> None:
        id = call.operands[number]
        store = self._uses[id][0].instruction
        _replace_operand(call, number, store.operands[1])
        self._removed |= {store, self._temporaries.pop(id)}

    def finish(self, tables: dict[int, int]) -> None:
        self._drop_removed()
        for block in dict.fromkeys(call.block for call in self.calls):
            for number, instruction in enumerate(block.body):
                if instruction.op == "FunctionCall":
                    self._pass_directly(block, number)
        for id, variable in self._temporaries.items():
            pattern = self._pattern(id)
            if (constant := self._only_constant(variable, pattern)) is not None:
                tables[id] = constant
            elif set(pattern) == {"Store", "Load"}:
                self._forward(variable, pattern)
        self._drop_removed()

    def _drop_removed(self) -> None:
        for block in self.routine.blocks.values() if self._removed else ():
            block.body = [each for each in block.body if each not in self._removed]
        self._removed.clear()

    def _pass_directly(self, block: BasicBlock, at: int) -> None:
        """Pass the caller's own variable where glslang copies an argument out, or in and out."""
        call, body = block.body[at], block.body
        copies = []
        at += 1
        while at + 1 < len(body) and (body[at].op, body[at + 1].op) == ("Load", "Store"):
            load, store = body[at : at + 2]
            if store.operands[1] != load.result or load.operands[0] not in call.operands:
                break
            copies.append((load, store))
            at += 2
        targets = [store.operands[0] for _, store in copies]
        if not self._own.issuperset(targets):  # The others may be parts of any variable.
            return
        for load, store in copies:
            id, target = load.operands[0], store.operands[0]
            pattern = self._pattern(id)
            if targets.count(target) > 1 or target in call.operands or target in self._temporaries:
                continue
            if self.sections.definitions[target].type != self.sections.definitions[id].type:
                continue
            if pattern == ["Store", "FunctionCall of", "Load"]:
                first = self._uses[id][0].instruction
                if not self._is_fresh_copy(body, at, first, target):
                    continue
                self._removed.add(first)
            elif pattern != ["FunctionCall of", "Load"] or id not in self._arguments:
                continue
            _replace_operand(call, list(call.operands).index(id), target)
            self._removed |= {store, self._temporaries.pop(id)}
            load.operands = (target,)

    def _is_fresh_copy(
        self, body: list[Instruction], end: int, store: Instruction, of: int
    ) -> bool:
        """Whether a store copies a variable, and only other copies come between it and its call."""
        calls = 0
        for at in range(end - 1, 0, -1):
            instruction = body[at]
            if instruction is store:
                load = body[at - 1]
                is_copy = load.op == "Load" and load.result == store.operands[1]
                return is_copy and load.operands[0] == of and calls == 1
            calls += instruction.op == "FunctionCall"
            is_argument = instruction.op == "Store" and instruction.operands[0] in self._temporaries
            is_harmless = is_argument or instruction.op in ("Load", "FunctionCall", *_CHAINS)
            if calls > 1 or (calls and not is_harmless):
                return False
        return False

    def _only_constant(self, variable: Instruction, pattern: list[str]) -> int | None:
        uses = self._uses[variable.result]
        stores = [use.instruction for use, op in zip(uses, pattern, strict=True) if op == "Store"]
        given = {*variable.operands[1:], *(store.operands[1] for store in stores)}
        constant = self.sections.globals.get(given.pop()) if len(given) == 1 else None
        if constant is None or constant.op != "ConstantComposite":
            return None
        pending = [use.instruction for use, op in zip(uses, pattern, strict=True) if op != "Store"]
        while pending:
            user = pending.pop()
            if user.op not in ("Load", *_CHAINS) or user.result in user.operands:
                return None
            pending += [use.instruction for use in self._uses.pop(user.result, ())]
        self._removed.update(stores)
        return constant.result

    def _forward(self, variable: Instruction, pattern: list[str]) -> None:
        """Let the loads take the stored values, if there is one way for each value to get there."""
        count = pattern.count("Store")
        uses = self._uses[variable.result]
        stores, loads = uses[:count], uses[count:]
        if "Load" in pattern[:count]:
            return
        block, first = loads[0]
        are_together = all(load.block is block for load in loads)
        if count == 1 and (
            self._holds_throughout(stores[0]) or (are_together and stores[0].block is block)
        ):
            for _, load in loads:
                load.op, load.operands = "CopyObject", stores[0].instruction.operands[1:2]
        elif len(loads) == 1 and self._are_in_each_predecessor(stores, block):
            pairs = [x for use in stores for x in (use.instruction.operands[1], use.block.label)]
            phi = Instruction("Phi", first.offset, first.type, first.result, pairs)
            self.sections.definitions[phi.result] = phi
            block.phis.append(phi)
            self._removed.add(first)
        else:
            return
        self._removed |= {variable, *(store.instruction for store in stores)}

    def _holds_throughout(self, store: _Use) -> bool:
        """Whether a variable's only store gives it a constant, or runs once and before all else."""
        is_first = store.block is next(iter(self.routine.blocks.values()))
        return is_first or store.instruction.operands[1] in self.sections.globals

    def _are_in_each_predecessor(self, stores: list[_Use], block: BasicBlock) -> bool:
        labels = [store.block.label for store in stores]
        return block.label not in labels and labels == self.routine.predecessors[block.label]


def _replace_operand(instruction: Instruction, number: int, id: int) -> None:
    operands = instruction.operands
    instruction.operands = (*operands[:number], id, *operands[number + 1 :])
