"""Random SPIR-V with control flow that GLSL cannot express, and so glslang never writes.

It leaves an `if` early and a loop from inside a switch, tests a loop at either end, and holds
values while what they were loaded from changes. spirv-opt turns its variables into phis.
"""

import random
from typing import NamedTuple

import numpy as np

from tools.native.job import Job
from tools.spirv.programs import assemble, rewrite

INVOCATIONS = 64
_VARIABLES = ("%a", "%b", "%c", "%d")
_NUMBERS = 12
_START = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %index
OpExecutionMode %main LocalSize {invocations} 1 1
OpName %main "main"
OpName %data "data"
OpName %block "Data"
OpMemberName %block 0 "words"
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%block_pointer = OpTypePointer StorageBuffer %block
%word_pointer = OpTypePointer StorageBuffer %uint
%input_pointer = OpTypePointer Input %uint
%local = OpTypePointer Function %uint
%main_type = OpTypeFunction %void
%mix_type = OpTypeFunction %uint %local %uint
{numbers}
%data = OpVariable %block_pointer StorageBuffer
%index = OpVariable %input_pointer Input
%mix = OpFunction %uint None %mix_type
%target = OpFunctionParameter %local
%given = OpFunctionParameter %uint
%mix_entry = OpLabel
%old = OpLoad %uint %target
%scaled = OpIMul %uint %old %n11
%new = OpIAdd %uint %scaled %given
OpStore %target %new
OpReturnValue %old
OpFunctionEnd
%main = OpFunction %void None %main_type
%entry = OpLabel
{variables}
%me = OpLoad %uint %index
%trace = OpAccessChain %word_pointer %data %n0 %me
"""


class _Around(NamedTuple):
    """The labels that a branch may go to, and the values that are sure to have been computed."""

    exits: tuple[str, ...] = ()
    loop_exits: tuple[str, ...] = ()
    end_of_if: tuple[str, ...] = ()
    values: tuple[str, ...] = ("%me",)
    depth: int = 0


def random_branches(seed: int) -> tuple[Job, bytes]:
    """A job that has no source, and its module. Odd seeds have phis in the place of variables."""
    writer = _Writer(random.Random(seed))
    binary = assemble(writer.module())
    binary = rewrite(binary, *["--ssa-rewrite", "--eliminate-dead-code-aggressive"] * (seed % 2))
    words = np.random.default_rng(seed).integers(0, 1 << 32, INVOCATIONS, np.uint32)
    return Job("", [words]), binary


class _Writer:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.lines: list[str] = []
        self.variables = [*_VARIABLES, "%passed"]
        self.count = 0

    def module(self) -> str:
        for variable in self.variables:
            self.lines.append(f"OpStore {variable} {self.note(self.compute('Load', '%trace'))}")
        self.statements(_Around(), 8)
        self.finish()
        start = _START.format(
            invocations=INVOCATIONS,
            numbers="\n".join(f"%n{i} = OpConstant %uint {i}" for i in range(_NUMBERS)),
            variables="\n".join(f"{x} = OpVariable %local Function" for x in self.variables),
        )
        return start + "\n".join([*self.lines, "OpFunctionEnd"])

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def compute(self, op: str, *operands: str, type: str = "%uint") -> str:
        result = self.fresh()
        self.lines.append(f"{result} = Op{op} {type} {' '.join(operands)}")
        return result

    def note(self, value: str) -> str:
        """Mix a value into the invocation's result, and give a part of that."""
        scaled = self.compute("IMul", self.compute("Load", "%trace"), "%n11")
        mixed = self.compute("IAdd", scaled, value)
        self.lines.append(f"OpStore %trace {mixed}")
        return self.compute("ShiftRightLogical", mixed, "%n7")

    def finish(self) -> None:
        for variable in (*_VARIABLES, "%passed"):
            self.note(self.compute("Load", variable))
        self.lines.append("OpReturn")

    def value(self, around: _Around, depth: int = 2) -> str:
        match self.chance.randrange(9 if depth else 5):
            case 0 | 1 | 2:
                return self.compute("Load", self.chance.choice(_VARIABLES))
            case 3:
                return self.chance.choice(around.values)
            case 4:
                return self.compute("Load", self.chance.choice(("%trace", "%passed")))
            case 5:
                return self.compute("FunctionCall", "%mix", "%passed", self.value(around, 0))
        operands = [self.value(around, depth - 1) for _ in range(2)]
        self.chance.shuffle(operands)
        return self.compute(self.chance.choice(("IAdd", "ISub", "BitwiseXor")), *operands)

    def condition(self, around: _Around) -> str:
        rest = self.compute("UMod", self.value(around, 1), "%n5")
        return self.compute("ULessThan", rest, f"%n{self.chance.randint(1, 3)}", type="%bool")

    def branch(self, condition: str, *labels: str) -> None:
        if self.chance.random() < 0.5:
            condition, labels = self.compute_before_merge(condition), labels[::-1]
        self.lines.append(f"OpBranchConditional {condition} {' '.join(labels)}")

    def compute_before_merge(self, condition: str) -> str:
        """Negate a condition. A merge instruction must stay directly before its branch."""
        merge = [self.lines.pop()] if "Merge" in self.lines[-1] else []
        negated = self.compute("LogicalNot", condition, type="%bool")
        self.lines += merge
        return negated

    def label(self, label: str) -> None:
        self.lines.append(f"{label} = OpLabel")

    def statements(self, around: _Around, most: int = 3) -> _Around:
        for _ in range(self.chance.randint(most // 2, most)):
            around = around._replace(values=(*around.values[-4:], *self.statement(around)))
        return around

    def statement(self, around: _Around) -> list[str]:
        """Gives the values that later statements may use."""
        kind = self.chance.randrange(10 if around.depth < 3 else 6)
        inner = around._replace(depth=around.depth + 1, end_of_if=())
        if kind < 2:
            count = self.chance.randint(1, 3)
            values = [self.value(around, self.chance.randrange(3)) for _ in range(count)]
            for variable, value in zip(self.chance.sample(_VARIABLES, count), values, strict=True):
                self.lines.append(f"OpStore {variable} {value}")
        elif kind == 2:
            return [self.value(around)]
        elif kind == 3:
            return [self.note(self.value(around))]
        elif kind < 6 and (targets := (*around.exits, *around.loop_exits, *around.end_of_if)):
            following = self.fresh()
            self.branch(self.condition(around), self.chance.choice(targets), following)
            self.label(following)
        elif kind in (6, 7):
            self.selection(inner)
        elif kind == 8:
            self.switch(inner)
        elif kind == 9:
            return self.loop(inner)
        return []

    def leave(self, around: _Around, label: str) -> None:
        """End a side of an `if` or a case, mostly by going to a label."""
        chance, others = self.chance.random(), (*around.exits, *around.loop_exits)
        if chance < 0.05:
            self.finish()
        else:
            target = self.chance.choice(others) if others and chance < 0.3 else label
            self.lines.append(f"OpBranch {target}")

    def selection(self, around: _Around) -> None:
        then, otherwise, merge = self.fresh(), self.fresh(), self.fresh()
        otherwise = self.chance.choice((otherwise, merge))
        condition = self.condition(around)
        self.lines.append(f"OpSelectionMerge {merge} None")
        self.branch(condition, then, otherwise)
        self.label(then)
        self.leave(self.statements(around._replace(end_of_if=(merge,))), merge)
        if otherwise != merge:
            self.label(otherwise)
            self.statements(around._replace(end_of_if=(merge,)))
            self.lines.append(f"OpBranch {merge}")
        self.label(merge)

    def switch(self, around: _Around) -> None:
        cases, merge = [self.fresh() for _ in range(self.chance.randint(1, 3))], self.fresh()
        selector = self.compute("UMod", self.value(around, 1), "%n4")
        has_default = self.chance.random() < 0.6
        numbered = " ".join(f"{i} {x}" for i, x in enumerate(cases[: len(cases) - has_default]))
        self.lines.append(f"OpSelectionMerge {merge} None")
        self.lines.append(f"OpSwitch {selector} {cases[-1] if has_default else merge} {numbered}")
        for case, following in zip(cases, [*cases[1:], merge], strict=True):
            self.label(case)
            self.statements(around._replace(exits=(merge,)))
            target = self.chance.choice((merge, following))
            if following == merge:
                self.lines.append(f"OpBranch {merge}")
            else:
                self.leave(around._replace(exits=()), target)
        self.label(merge)

    def loop(self, around: _Around) -> list[str]:
        header, body, continuing, merge, rounds = (self.fresh() for _ in range(5))
        self.variables.append(rounds)
        self.lines += [f"OpStore {rounds} %n0", f"OpBranch {header}"]
        self.label(header)
        at_start, count = self.value(around, 1), self.compute("Load", rounds)
        more = self.compute("ULessThan", count, "%n3", type="%bool")
        tests_first = self.chance.random() < 0.6
        self.lines.append(f"OpLoopMerge {merge} {continuing} None")
        if tests_first:
            self.branch(more, body, merge)
        else:
            self.lines.append(f"OpBranch {body}")
        self.label(body)
        around = around._replace(exits=(), loop_exits=(), values=(*around.values, at_start))
        self.statements(around._replace(loop_exits=(merge, continuing)))
        self.lines.append(f"OpBranch {continuing}")
        self.label(continuing)
        self.statements(around._replace(depth=3), 2)
        self.lines.append(f"OpStore {rounds} {self.compute('IAdd', count, '%n1')}")
        if tests_first:
            self.lines.append(f"OpBranch {header}")
        else:
            self.branch(more, header, merge)
        self.label(merge)
        return [at_start]
