"""Generated code is long and deep. It must be right, and within the limits of every compiler."""

import numpy as np
import pytest

import wgconv
from tools.pipelines import build_on_dawn

HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { int result; int n; };
shared int8_t bytes[8192];
int next() { return n++; }
"""
N = 150


def chain(condition):
    return " else ".join(f"if ({condition.format(i)}) result = {i};" for i in range(200))


BODIES = {
    "sum": ("result = " + " + ".join(["n"] * 1500) + ";", 1500 * N),
    "sum of calls": ("result = " + " + ".join(["next()"] * 400) + ";", sum(range(N, N + 400))),
    "conjunction": ("result = int(" + " && ".join(f"n > {-i}" for i in range(400)) + ");", 1),
    "else if": (chain("n == {}"), N),
    "else if with calls": (chain("next() == 2 * {}"), N),
    "conditionals": ("result = " + "".join(f"n == {i} ? {i} : " for i in range(200)) + "-1;", N),
    "falling cases": (
        "switch (n) {" + "".join(f"case {i}: result += {i};" for i in range(200)) + "}",
        sum(range(N, 200)),
    ),
    "crowded shared memory": (
        "for (int i = 0; i < 8; i++) bytes[n + i] = int8_t(n + i); result = bytes[n + 5];",
        N + 5 - 256,
    ),
}
each_body = pytest.mark.parametrize("name", BODIES)


def source(name):
    return f"{HEAD}void main() {{ {BODIES[name][0]} }}"


@each_body
def test_a_large_shader_gives_the_right_result(device, name):
    data = wgconv.tensor(np.array([0, N], np.int32), device)
    wgconv.Kernel(wgconv.translate(source(name)), device=device)(data, groups=(1,))
    assert data.numpy()[0] == BODIES[name][1]


@each_body
def test_a_large_shader_fits_a_browser_with_default_limits(name):
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate(source(name), target="browser")
    assert shader.interface.limits == {}
    build_on_dawn(shader.wgsl, shader.interface.to_json())


def test_unrolling_stops_at_a_bound():
    loops = "".join(f"[[unroll]] for (int {i} = 0; {i} < 1000; {i}++) " for i in "ijk")
    shader = wgconv.translate(f"{HEAD}void main() {{ {loops} result += i * j * k * n; }}")
    assert shader.interface.has_loops
    assert shader.wgsl.count("\n") < 2000


@pytest.mark.parametrize(("members", "cause"), [("a", "nests more"), ("a, b", "members in all")])
def test_a_type_that_grows_without_bound_is_refused(members, cause):
    structs = "".join(f"struct S{i + 1} {{ S{i} {members}; }};" for i in range(100))
    with pytest.raises(wgconv.TranslationError, match=cause):
        wgconv.translate(f"{HEAD}struct S0 {{ int a; }}; {structs} void main() {{}}")
