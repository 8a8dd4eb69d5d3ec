"""Random programs of expressions and control flow.

After each statement the program hashes what it changed into the output slot of that line, so a
difference names the line that caused it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

import numpy as np

from tools.native.fuzz.expressions import TRUTH, Expressions
from tools.native.fuzz.scope import Function, Scope, Variable
from tools.native.fuzz.types import (
    BOOL,
    FLOAT,
    INT,
    UINT,
    Type,
    Universe,
    Vector,
    leaves,
    parts,
)
from tools.native.job import Job

INVOCATIONS = 8
MOST_LINES = 1024
DEPTH = 3
_INTERFACE = f"""layout(local_size_x = {INVOCATIONS}) in;
layout(binding = 0) buffer Lines {{ uint lines[][{INVOCATIONS}]; }};
layout(binding = 1) readonly buffer Inputs {{ ivec4 inputs[]; }};
layout(push_constant) uniform Push {{ ivec2 pair; float quarter; }} push;
layout(constant_id = 0) const int GIVEN = 1;
layout(constant_id = 1) const uint KEPT = 4000000000u;
layout(constant_id = 2) const bool FLAG = false;
uint id = gl_LocalInvocationIndex;
void see(int line, uvec4 v) {{
    lines[line][id] = lines[line][id] * 33u + 1u + v.x + v.y * 7u + v.z * 61u + v.w * 523u;
}}"""
_INPUTS = [
    Variable("inputs[id]", Vector(INT, 4), False),
    Variable("id", Vector(UINT), False),
    Variable("push.pair", Vector(INT, 2), False),
    Variable("push.quarter", Vector(FLOAT), False),
    Variable("GIVEN", Vector(INT), False),
    Variable("KEPT", Vector(UINT), False),
    Variable("FLAG", Vector(BOOL), False),
]
# Some are WGSL's words; all are drawn again and again, so that inner names hide outer ones.
_NAMES = ["a", "b", "c", "d", "e", "g", "h", "let", "ref", "select", "array", "i32", "tmp", "value"]


def random_program(seed: int, doubles: bool = True) -> Job:
    """The job of one seed. Its first argument has a row for each line of the source."""
    random = Random(seed)
    inputs = [random.choice((random.randint(-9, 9), random.getrandbits(32))) for _ in range(80)]
    source = _Writer(Universe(random, seed, doubles)).program()
    given, flag = random.randint(-9, 9), random.random() < 0.5
    # Mesa crashes on some of the operations that glslang makes of specialization constants.
    plain = re.sub(r"layout\(constant_id = .\) ", "", source)
    plain = plain.replace("GIVEN = 1", f"GIVEN = {given}")
    return Job(
        source,
        [
            np.zeros((MOST_LINES, INVOCATIONS), np.uint32),
            np.array(inputs).astype(np.int32).reshape(-1, 4),
            np.zeros(4096, np.uint32),
        ],
        push={"pair": (random.randint(-99, 99), random.getrandbits(31)), "quarter": -2.75},
        options={"constants": {"GIVEN": given, "FLAG": flag}},
        native_source=plain.replace("FLAG = false", f"FLAG = {str(flag).lower()}"),
        as_text=seed % 2 == 1,
    )


class _Writer:
    def __init__(self, universe: Universe) -> None:
        self.universe, self.random = universe, universe.random
        self.scope = Scope()
        self.make = Expressions(universe, self.scope)
        self.lines = [*universe.header(), *_INTERFACE.splitlines()]
        self.nesting = 0
        self.declared: set[str] = set()  # in the innermost block
        self.jumps: list[str] = []
        self.result: Type | None = None

    def program(self) -> str:
        for i in range(2):
            kind = self.universe.any()
            self.line(f"const {kind} C{i} = {self.make.stored(kind, 0)};")
            self.scope.variables.append(Variable(f"C{i}", kind, False))
        self.scope.variables += _INPUTS
        for i, scalar in enumerate(dict.fromkeys(self.universe.scalars)):
            kind, raw = Vector(scalar, 4), f"inputs[id + {i}]"
            value = {"bool": f"{raw} & 2", "float": f"vec4(({raw} & 63) - 32) / 4"}
            if scalar.integer and scalar.bits == 64:
                raw = f"i64vec4({raw}) * i64vec4({raw}.yzwx)"
            self.line(f"{kind} in{i} = {kind}({value.get(scalar.family, raw)});")
            self.scope.variables += [Variable(f"in{i}", kind, False)]
        for i in range(self.random.randint(1, 3)):
            self.function(f"f{i}")
        buffered, shared, private = (self.universe.any() for _ in range(3))
        self.line(f"layout(binding = 2) buffer Cells {{ {buffered} cells[{INVOCATIONS}]; }};")
        self.line(f"shared {shared} tile[{INVOCATIONS}];")
        self.line(f"{private} own;")
        self.result = None
        with self.block("void main()"):
            for text, kind in (("cells[id]", buffered), ("tile[id]", shared), ("own", private)):
                self.line(f"{text} = {self.make.stored(kind, 2)};", Variable(text, kind))
                self.scope.variables.append(Variable(text, kind))
            for _ in range(4):
                self.declaration()
            self.statements(10)
            for variable in self.scope.usable(write=True):
                self.line("", variable)
        return "\n".join(self.lines) + "\n"

    def line(self, text: str, *watched: Variable) -> None:
        for variable in watched:
            for leaf, kind in leaves(variable.text, variable.type):
                if kind.scalar.family == "float":
                    leaf = f"{Vector(INT, kind.size)}({leaf} * 4.0)"
                elif kind.scalar.bits == 64:
                    leaf = f"{leaf} + ({leaf} >> 32) * 5"
                text += f" see({len(self.lines) + 1}, uvec4({leaf}{', 0' * (4 - kind.size)}));"
        self.lines.append("    " * self.nesting + text.strip())
        self.scope.next_statement()

    @contextmanager
    def block(self, head: str, *own: Variable, jumps: str = "", tail: str = "") -> Iterator[None]:
        self.line(f"{head} {{")
        outer = self.scope.variables, self.declared, self.jumps
        self.scope.variables = [*self.scope.variables, *own]
        self.declared = {variable.text for variable in own}
        self.jumps = self.jumps + jumps.split()
        self.nesting += 1
        yield
        self.nesting -= 1
        self.scope.variables, self.declared, self.jumps = outer
        self.line(f"}}{tail}")

    def function(self, name: str) -> None:
        self.result = result = self.random.choice((self.universe.any(), Vector(INT), TRUTH))
        parameters = tuple(
            (self.random.choice(("", "in", "const", "out", "inout")), self.universe.any(4))
            for _ in range(self.random.randint(0, 3))
        )
        own = [Variable(f"p{i}", kind, how != "const") for i, (how, kind) in enumerate(parameters)]
        listed = ", ".join(f"{how} {kind} p{i}" for i, (how, kind) in enumerate(parameters))
        with self.block(f"{result} {name}({listed})"):
            for (how, kind), variable in zip(parameters, own, strict=True):
                if how == "out":
                    self.line(f"{variable.text} = {self.make.stored(kind, 1)};")
                self.scope.variables.append(variable)
            self.line("", _INPUTS[1], *own)
            self.statements(2)
            self.line(f"return {self.make.stored(result, 2)};")
        self.scope.functions.append(Function(name, result, parameters))

    def statements(self, count: int) -> None:
        for _ in range(count):
            forms = [self.declaration, self.assignment, self.assignment]
            forms += [self.jump] * (self.nesting > 1)
            if self.nesting < (2 if self.result else 4) and len(self.lines) < 110:
                forms += [self.random.choice((self.branch, self.loop, self.loop, self.switch))] * 2
            self.random.choice(forms)()

    def body(self) -> None:
        self.statements(self.random.randint(1, 3))

    def declaration(self) -> None:
        name = self.random.choice([name for name in _NAMES if name not in self.declared])
        results = [function.result for function in self.scope.functions]
        kind = self.random.choice([self.universe.any(), self.universe.any(), *results[-1:]])
        variable = Variable(name, kind, self.random.random() < 0.85)
        value = str(self.make.stored(kind, DEPTH))
        if parts(kind) and self.random.random() < 0.2:
            value = f"{{{', '.join(str(self.make.stored(part, 1)) for _, part in parts(kind))}}}"
        self.line(f"{'const ' * (not variable.writable)}{kind} {name} = {value};", variable)
        self.scope.variables.append(variable)
        self.declared.add(name)

    def assignment(self) -> None:
        before = self.scope.usable(write=True)
        if not before:
            return self.declaration()
        kind = self.random.choice(before).type
        while parts(kind) and self.random.random() < 0.6:
            kind = self.random.choice(parts(kind))[1]
        if isinstance(kind, Vector):
            kind = Vector(kind.scalar, self.random.randint(1, kind.size))
        target = self.make.place(kind, DEPTH, write=True)
        assert target is not None
        code = self.make.change(target, kind, DEPTH)
        changed = [v for v in before if v not in self.scope.usable(write=False)]
        return self.line(f"{code};", *changed)

    def jump(self) -> None:
        test = self.make.value(TRUTH, 2)
        self.scope.next_statement()
        jumps = self.jumps
        if self.result:
            jumps = [*jumps, f"return {self.make.stored(self.result, 1)}"]
        if jumps:
            self.line(f"if ({test}) {self.random.choice(jumps)};")
        else:
            self.line(f"if (id == {self.random.randrange(INVOCATIONS)} && ({test})) return;")

    def branch(self) -> None:
        for word in self.random.choice((["if"], ["if", "else"], ["if", "else if", "else"])):
            with self.block(
                word if word == "else" else f"{word} ({self.make.value(TRUTH, DEPTH)})"
            ):
                self.body()

    def loop(self) -> None:
        name, count = f"n{len(self.lines)}", self.random.randint(1, 4)
        counter = Variable(name, Vector(INT), False)
        extra = f" && ({self.make.value(TRUTH, 2)})" if self.random.random() < 0.4 else ""
        self.scope.next_statement()
        head, tail = f"for (int {name} = 0; {name} < {count}{extra}; {name}++)", ""
        match self.random.randrange(6):
            case 0:
                head = f"[[unroll]] {head}"
            case 1:
                step = self.make.value(self.universe.vector(), 2)
                head = f"for (int {name} = {count}; {name} > 0{extra}; --{name}, {step})"
            case 2:
                head = f"int {name} = 0; while ({name}++ < {count}{extra})"
            case 3:
                head, tail = f"int {name} = 0; do", f" while (++{name} < {count}{extra});"
        with self.block(head, counter, jumps="break continue", tail=tail):
            self.body()

    def switch(self) -> None:
        labels = [f"case {value}:" for value in self.random.sample(range(4), 3)] + ["default:"]
        self.random.shuffle(labels)
        with self.block(f"switch (int({self.make.bounded(4, 2)}))", jumps="break"):
            for label in labels[: self.random.randint(1, 4)]:
                if self.random.random() < 0.2:
                    self.line(label)
                    continue
                with self.block(label, tail=" break;" * (self.random.random() < 0.5)):
                    self.statements(1)
            self.line("break;")
