"""The WGSL from SPIR-V reads like the source."""

import re

import wgconv
from tools.spirv.programs import compile_source, optimize

HEAD = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int count; float data[]; };
"""


def test_names_loops_and_expressions_are_those_of_the_glsl(needs_glslang):
    source = f"""{HEAD}
float clipped(float x, float limit) {{ return min(x, limit); }}
void main() {{
    float total = 0.0;
    for (int i = 0; i < count; i++) {{
        if (i > 2 && data[i] < 0.0) continue;
        total += clipped(data[i], 6.0) * 2.0;
        data[2 * i + 1] += total;
    }}
    while (total > 1.0) {{
        switch (count) {{
            case 1: total -= 1.0; break;
            default: total *= 0.5; break;
        }}
    }}
    data[0] = total;
}}"""
    assert wgconv.translate(compile_source(source)).wgsl == wgconv.translate(source).wgsl


def test_phis_become_counters_and_sums_without_copies(needs_glslang, needs_optimizer):
    source = f"""{HEAD}
void main() {{
    float sum = 0.0;
    for (int y = 0; y < count; y++)
        for (int x = 0; x < count; x++)
            if (x != y) sum += data[x + y];
    data[0] = sum;
}}"""
    wgsl = wgconv.translate(optimize(compile_source(source))).wgsl
    assert re.findall(r"(?:for \()?(?:var|let) \w+ =", wgsl) == [
        "var total =",
        "for (var i =",
        "for (var j =",
    ]
    assert "total += Data.data[j + i];" in wgsl
