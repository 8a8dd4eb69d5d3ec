"""Precise arithmetic is done as it is written: NumPy, a step at a time, gives the same bits."""

import numpy as np
import pytest

import wgconv

HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 x[]; };
"""
OUT = "layout(binding = 1) buffer Out { float y[]; };\n"
START = "void main() { uint i = gl_LocalInvocationIndex; float a = x[i].x, b = x[i].y;\n"

# Each computes (a + b) - a, which a driver that may reorder turns into b.
WAYS = {
    "variable": OUT + START + "precise float r = (a + b) - a; y[i] = r; }",
    "chain": OUT + START + "float s = a; s += b; float d = s - a; precise float r = d; y[i] = r; }",
    "redeclared": OUT + START + "float r; precise r; r = (a + b) - a; y[i] = r; }",
    "global": OUT + "float r; precise r;" + START + "r = (a + b) - a; y[i] = r; }",
    "vector": OUT + START + "precise vec2 r = (vec2(a) + b) - a; y[i] = r.y; }",
    "matrix": OUT + START + "precise mat2 r = (mat2(a) + mat2(b)) - mat2(a); y[i] = r[1].y; }",
    "choice": OUT + START + "precise float r = i < 64u ? (a + x[i].y) - a : 0.0; y[i] = r; }",
    "member": "struct S { int n; precise float r; };"
    + OUT
    + START
    + "S s; s.r = (a + b) - a; y[i] = s.r; }",
    "output": OUT.replace("{", "{ precise") + START + "y[i] = (a + b) - a; }",
    "result": OUT
    + "precise float f(float a, float b) { return (a + b) - a; }"
    + START
    + "y[i] = f(a, b); }",
    "out parameter": OUT
    + "void f(float a, float b, precise out float r) { r = (a + b) - a; }"
    + START
    + "f(a, b, y[i]); }",
    "argument": OUT
    + "float f(float s, float a) { precise float r = s - a; return r; }"
    + START
    + "y[i] = f(a + b, a); }",
    "callee": OUT
    + "void add(float a, float b, out float s) { s = a + b; }"
    + START
    + "float s; add(a, b, s); precise float r = s - a; y[i] = r; }",
}
INPUTS = np.random.default_rng(0).uniform(1, 2, (64, 4)).astype(np.float32)
INPUTS[:, 0] *= 4096


def run(device, source):
    y = wgconv.zeros(64, device=device)
    wgconv.Kernel(wgconv.translate(HEAD + source), device=device)(INPUTS, y, groups=1)
    return y.numpy()


@pytest.mark.parametrize("way", WAYS)
def test_a_sum_is_not_reordered(device, way):
    a, b = INPUTS[:, 0], INPUTS[:, 1]
    assert ((a + b) - a != b).any()
    np.testing.assert_array_equal(run(device, WAYS[way]), (a + b) - a)


def test_a_product_is_rounded_before_it_is_added(device):
    body = "float p = x[i].z * b; precise float r = p - x[i].w; y[i] = r; }"
    want = INPUTS[:, 2] * INPUTS[:, 1] - INPUTS[:, 3]
    np.testing.assert_array_equal(run(device, OUT + START + body), want)


def test_a_sum_of_doubles_is_not_reordered(device):
    body = "double big = a * 1e9lf; precise double r = (big + b) - big; y[i] = float(r); }"
    big = INPUTS[:, 0].astype(np.float64) * 1e9
    want = ((big + INPUTS[:, 1]) - big).astype(np.float32)
    np.testing.assert_array_equal(run(device, OUT + START + body), want)


def test_fma_stays_one_operation_and_other_arithmetic_stays_plain():
    body = "precise float r = fma(a, b, -a); y[i] = r; y[i + 64u] = a * b + a; }"
    shader = wgconv.translate(HEAD + OUT + START + body)
    assert "precise_float(fma(a, b, -a))" in shader.wgsl
    assert "= a * b + a;" in shader.wgsl


def test_precise_does_not_tie_a_shader_to_its_local_size():
    source = "#version 450\n" + OUT + "void main() { precise float r = y[0] + 1.0; y[1] = r; }"
    assert not wgconv.translate(source).interface.depends_on_local_size
