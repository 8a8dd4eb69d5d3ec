"""A host may give the overrides any values: none may fail, whatever a dead branch makes of it."""

import numpy as np
import pytest

import wgconv
from tools.native.job import Job
from tools.native.text_run import TextRun
from tools.native.translated_run import TranslatedRun
from tools.pipelines import build_on_dawn

SHADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 1) in;
layout(constant_id = 0) const int N = {n};
layout(constant_id = 1) const float X = {x};
layout(binding = 0) buffer Data {{ vec4 data[]; }};
const int PARTS = 12 / N, HIGH = N << 30;
const ivec2 PAIR = ivec2(N, PARTS);
struct Span {{ ivec2 ends; float scale; }};
shared float tile[N > 0 ? N : 1];
void main() {{
    vec4 splat = vec4(X), plain = vec4(1, 2, 3, 4);
    Span span = Span(PAIR, X);
    int copy = N, table[2] = int[](5, 6);
    if (data[0].x == 42.0) {{
        data[1] = vec4(1.0 / X, sqrt(X), float16_t(X), smoothstep(X, X, data[0].y));
        data[2] = vec4(7 / copy, 7 % N, 1 << N, table[N]) + clamp(data[0], X, -1.0) + tile[3];
        data[3] = vec4(bitfieldExtract(int(data[0].x), N, 31), int(X), ldexp(X, N), data[N].x);
    }}
    data[4] = vec4(splat.y, plain.z, span.ends.x, (PAIR * 2).x) + (N > 2 ? 1 : 2);
    data[5] = vec4(lessThan(splat, plain).x, HIGH >> 30, span == Span(PAIR, 0.0), max(PAIR, 1).x);
}}
"""
VALUES = [(0, 0.0), (3, 0.5), (-1, -3e38), (200, 70000.0)]


@pytest.mark.parametrize(("n", "x"), VALUES)
def test_overrides_give_what_folded_constants_give(device, n, x):
    shader = wgconv.translate(SHADER.format(n=1, x=1.0))
    assert all(constant.overridable for constant in shader.interface.constants)
    folded = wgconv.zeros((6, 4), device=device)
    wgconv.Kernel(shader, constants={"N": n, "X": x}, device=device)(folded, groups=(1,))

    job = Job(SHADER.format(n=1, x=1.0), [np.zeros((6, 4), np.float32)], constants={"N": n, "X": x})
    overridden = TextRun(device, job)
    overridden.dispatch()
    result = overridden.output(0)
    np.testing.assert_array_equal(result, folded.numpy())
    assert result[4, 2] == n + (1 if n > 2 else 2)


@pytest.mark.parametrize(("n", "x"), VALUES)
def test_dawn_builds_a_pipeline_for_any_defaults(n, x):
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate(SHADER.format(n=n, x=x), target="browser")
    build_on_dawn(shader.wgsl, shader.interface.to_json())


REMAINDERS = """#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const int DEBT = -7;
layout(binding = 0) buffer Data { ivec3 data; };
const int LEFT = DEBT % 3, AGAINST = 3 % DEBT, NESTED = DEBT % 11 % 9 % -7 % 5 % -3;
void main() { data = ivec3(LEFT, AGAINST, NESTED); }
"""


@pytest.mark.parametrize("run", [TextRun, TranslatedRun])
def test_a_remainder_of_overrides_has_the_sign_of_its_divisor(device, run):
    """Vulkan leaves this open, and drivers differ, so there is no native result to compare with."""
    job = run(device, Job(REMAINDERS, [np.zeros(4, np.int32)]))
    job.dispatch()
    assert job.output(0)[:3].tolist() == [-7 % 3, 3 % -7, -7 % 11 % 9 % -7 % 5 % -3]
