"""Forms of GLSL that few shaders use. Each leaves a known number in d[0]; d[1] is 0."""

import numpy as np
import pytest

import wgconv

HEAD = "#version 460\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer D { int d[]; };\n"

FORMS = {
    "implicit length": ("int t[];", "t[2] = d[1] + 5; d[0] = t[2];", 5),
    "length given later": ("int t[]; int t[4];", "t[d[1]] = 3; d[0] = t.length() + t[0];", 7),
    "null initializer": ("shared int s[4] = {};", "int u[2] = {}; d[0] = s[d[1]] + u[1] + 1;", 1),
    "converted out argument": ("void f(out int x) { x = 3; }", "float y; f(y); d[0] = int(y);", 3),
    "void conditional": ("void f(int n) { d[0] = n; }", "d[1] > 0 ? f(1) : f(2);", 2),
    "declaring condition": ("", "for (int i = 0; bool more = i < 3; i++) d[0] += i;", 3),
    "indexed swizzle": ("", "ivec4 v = ivec4(1); v.wzy[d[1]] = 9; d[0] = v.w;", 9),
    "reserved underscores": ("struct __S { int __a, _; };", "d[0] = __S(2, 1).__a;", 2),
    "three operands": ("", "d[0] = mid3(d[1], 5, 2) + max3(d[1], 10, 2) + min3(d[1], 1, 2);", 12),
    "atomic component": (
        "shared struct { uint n; ivec2 v; } s = {};",
        "atomicAdd(s.v[d[1] + 1], 4); atomicMax(s.n, 2u); d[0] = s.v.y + int(s.n);",
        6,
    ),
    "float atomics": (
        "shared float s;",
        "s = 1.0; atomicAdd(s, 2.5); atomicMax(s, 2.0); d[0] = int(2.0 * atomicExchange(s, 0.0));",
        7,
    ),
    "unrolled jumps": (
        "",
        "[[unroll]] for (int i = 0; i < 5; i++) "
        "{ if (i == 2) continue; if (i == d[1] + 4) break; d[0] += i + 1; }",
        7,
    ),
    "unrolled float counter": ("", "[[unroll]] for (float f = 0; f < 1; f += 0.25) d[0]++;", 4),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_rare_form_gives_its_result(device, form):
    declarations, body, expected = FORMS[form]
    shader = wgconv.translate(f"{HEAD}{declarations}\nvoid main() {{ {body} }}")
    result = wgconv.zeros((2,), "int32", device)
    wgconv.Kernel(shader, device=device)(result, groups=(1,))
    assert result.numpy()[0] == expected


def test_a_uniform_block_of_one_half_is_bound_as_a_whole_word(device):
    shader = wgconv.translate("""layout(local_size_x = 1) in;
    layout(binding = 0) buffer Result { float result; };
    layout(binding = 1) uniform Given { float16_t given; };
    void main() { result = given; }""")
    result, given = wgconv.zeros(1, device=device), wgconv.tensor(np.float16([3]), device)
    wgconv.Kernel(shader, device=device)(result, given, groups=(1,))
    assert (result.numpy()[0], shader.interface.bindings[1].min_size) == (3, 4)
