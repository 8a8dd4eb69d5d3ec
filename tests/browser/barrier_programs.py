"""Random shaders with barriers in every kind of control flow, each with a twin in Python.

Conditions around barriers are the same for a whole workgroup, but most are loaded from a writable
buffer, so that Tint cannot know it. Single invocations may leave main at any point.
"""

import random

LANES, GROUPS = 4, 6

_GLSL_HEAD = f"""#version 450
layout(local_size_x = {LANES}) in;
layout(binding = 0) buffer Modes {{ uint modes[]; }};
layout(binding = 1) buffer Data {{ uint data[]; }};
layout(binding = 2) readonly buffer Fixed {{ uint counts[]; }};
shared uint tile[{LANES}];
#define lane gl_LocalInvocationID.x
#define mode(n) modes[gl_WorkGroupID.x * 8u + n]
#define v data[gl_GlobalInvocationID.x]
"""


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0
        self.quiet = False
        self.modes = [self.random.randrange(4) for _ in range(8 * GROUPS)]
        self.counts = [self.random.randrange(4) for _ in range(8)]
        self.glsl, self.python = [_GLSL_HEAD], []
        self.functions = []
        for name in ("first", "second", "main"):
            self.function = name
            main = name == "main"
            self.emit(
                "void main() {" if main else f"uint {name}(uint x) {{", f"def {name}(s, x):", 0
            )
            self.emit(
                "tile[lane] = 1u; barrier();" if main else "",
                "yield" if main else "yield from ()",
                1,
            )
            self.block(1, [] if main else ["x"], set(), 5 if main else 3)
            self.emit("}" if main else "return 2u; }", "return 2", 1)
            self.functions.append(name)

    def emit(self, glsl, python, depth):
        self.glsl.append("    " * depth + glsl)
        self.python.append("    " * depth + python)

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def shared_value(self, known):
        """A small number that is the same for the workgroup."""
        n = self.random.randrange(8)
        choices = [(f"mode({n}u)", f"s.modes[{n}]")] * 3 + [(f"counts[{n}]", f"s.counts[{n}]")] * 2
        choices += [(f"({name} % 4u)", f"({name} % 4)") for name in known]
        if self.functions and self.random.random() < 0.12:
            callee = self.random.choice(self.functions)
            glsl, python = self.random.choice(choices)
            return f"{callee}({glsl})", f"(yield from {callee}(s, {python}))"
        return self.random.choice(choices)

    def condition(self, known):
        glsl, python = self.shared_value(known)
        test = f"{self.random.choice(['<', '>', '==', '!='])} {self.random.randint(1, 2)}"
        if self.random.random() < 0.2:
            symbol, word = self.random.choice([("&&", "and"), ("||", "or")])
            more = self.condition(known)
            return f"({glsl} {test}u {symbol} {more[0]})", f"({python} {test} {word} {more[1]})"
        return f"{glsl} {test}u", f"{python} {test}"

    def block(self, depth, known, jumps, length=2):
        known = list(known)
        for _ in range(self.random.randint(1, length) + (depth == 1)):
            kinds = ["work", "exchange", "exchange", "declare", "assign", "jump"]
            kinds += ["branch", "loop", "loop", "switch"] * (depth < 4)
            if self.quiet:
                kinds = [kind for kind in kinds if kind != "exchange"] + ["jump", "work"]
            else:
                kinds += ["calm"] * (depth < 4)
            getattr(self, self.random.choice(kinds))(depth, known, jumps)

    def calm(self, depth, known, jumps):
        """A longer branch without barriers of its own, where jumps pile up."""
        glsl, python = self.condition(known)
        self.emit(f"if ({glsl}) {{", f"if {python}:", depth)
        self.quiet = True
        self.block(depth + 1, known, jumps, 7)
        self.quiet = False
        self.emit("}", "", depth)

    def work(self, depth, known, jumps):
        glsl, python = self.random.choice([("7u", "7"), *((name, name) for name in known)])
        self.emit(f"v = v * 3u + lane + {glsl};", f"s.mix(3, s.lane + {python})", depth)

    def exchange(self, depth, known, jumps):
        self.emit("tile[lane] = v; barrier();", "s.tile[s.lane] = s.value; yield", depth)
        name = self.name()
        self.emit(
            f"uint {name} = tile[lane ^ 1u]; barrier();",
            f"{name} = s.tile[s.lane ^ 1]; yield",
            depth,
        )
        self.emit(f"v = v * 5u + {name};", f"s.mix(5, {name})", depth)

    def declare(self, depth, known, jumps):
        name, (glsl, python) = f"w{self.name()}", self.shared_value(known)
        self.emit(f"uint {name} = {glsl};", f"{name} = {python}", depth)
        known.append(name)

    def assign(self, depth, known, jumps):
        writable = [name for name in known if name.startswith("w")]
        if not writable:
            return self.declare(depth, known, jumps)
        name = self.random.choice(writable)
        return self.emit(f"{name} += 1u;", f"{name} += 1", depth)

    def jump(self, depth, known, jumps):
        keyword = self.random.choice(["return", *sorted(jumps) * 2])
        glsl, python = self.condition(known)
        value = ""
        if keyword == "return" and self.function != "main":
            value = str(self.random.randrange(4))
        elif keyword == "return" and self.random.random() < 0.7:
            glsl, python = "v % 5u == 0u", "s.value % 5 == 0"
        self.emit(f"if ({glsl}) {keyword} {value};", f"if {python}: {keyword} {value}", depth)

    def branch(self, depth, known, jumps):
        for i in range(self.random.randint(1, 2)):
            glsl, python = self.condition(known)
            self.emit(f"{'} else ' * i}if ({glsl}) {{", f"{'el' * i}if {python}:", depth)
            self.block(depth + 1, known, jumps)
        if self.random.random() < 0.5:
            self.emit("} else {", "else:", depth)
            self.block(depth + 1, known, jumps)
        self.emit("}", "", depth)

    def loop(self, depth, known, jumps):
        name, (glsl, python) = self.name(), self.shared_value(known)
        self.emit("", f"{name} = -1", depth)
        if self.random.random() < 0.7:
            head, end = f"for (uint {name} = 0u; {name} < {glsl}; {name}++) {{", "}"
            self.emit(head, f"while ({name} := {name} + 1) < {python}:", depth)
        else:
            head, end = f"uint {name} = 0u; do {{", f"}} while (++{name} < {glsl});"
            self.emit(head, f"while ({name} := {name} + 1) == 0 or {name} < {python}:", depth)
        self.block(depth + 1, [*known, name], {"break", "continue"}, 3)
        self.emit(end, "", depth)

    def switch(self, depth, known, jumps):
        # In Python a loop of one round gives `break` its target, so `continue` cannot be had here.
        name, (glsl, python) = self.name(), self.shared_value(known)
        self.emit(f"switch ({glsl}) {{", f"for {name} in [{python}]:", depth)
        for label, test in (("case 0u: case 3u:", "in (0, 3)"), ("default:", "not in (0, 3)")):
            self.emit(f"{label} {{", f"if {name} {test}:", depth + 1)
            self.block(depth + 2, known, {"break"})
            self.emit("break; }", "", depth + 1)
        self.emit("}", "", depth)

    @property
    def text(self):
        return "\n".join(self.glsl)

    def expected(self, data):
        """Run the twin: each invocation is a generator that yields at a barrier."""
        names = {}
        exec("\n".join(self.python), names)
        results = []
        for group in range(GROUPS):
            modes, tile = self.modes[8 * group :], [1] * LANES
            values = data[group * LANES : (group + 1) * LANES]
            states = [
                _State(lane, int(x), tile, modes, self.counts) for lane, x in enumerate(values)
            ]
            running = [names["main"](state, 0) for state in states]
            while running:
                running = [thread for thread in running if next(thread, "ended") != "ended"]
            results += [state.value for state in states]
        return results


class _State:
    def __init__(self, lane, value, tile, modes, counts):
        self.lane, self.value, self.tile, self.modes, self.counts = lane, value, tile, modes, counts

    def mix(self, factor, term):
        self.value = (self.value * factor + term) % 2**32
