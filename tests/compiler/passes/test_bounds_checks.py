"""The engine's checks are off here, so only the pass keeps these shaders inside their memory."""

from dataclasses import replace

import numpy as np
import pytest

import wgconv
from wgconv.compiler import Capabilities, variant

HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(push_constant) uniform Push { int i; };
"""
FAR = [4, 64, -1, 1 << 28, -(1 << 31)]


def run(device, text, *arguments):
    kernel = wgconv.Kernel(wgconv.translate(HEAD + text), device=device)
    for i in FAR:
        kernel(*arguments, push={"i": i}, groups=1)


@pytest.mark.parametrize(
    ("block", "statement"),
    [
        ("int y[];", "y[i] = 7;"),
        ("int y[];", "y[i]++;"),
        ("int y[];", "y[9] = i;"),
        ("int y[];", "atomicAdd(y[i], 7);"),
        ("int y[];", "for (int n = 0; n < 2; y[i] += ++n) {}"),
        ("int y[];", "y[y[0] * i] = 7;"),
        ("int head; ivec2 y[];", "y[i].y = 7;"),
        ("uint8_t y[];", "y[i | 16] = uint8_t(7);"),
        ("int64_t y[];", "y[i] = 7l;"),
    ],
)
def test_a_store_past_the_end_of_a_buffer_is_dropped(dawn_device, block, statement):
    whole = wgconv.tensor(np.ones(256, "int32"), dawn_device)
    text = f"layout(binding = 0) buffer Y {{ {block} }}; void main() {{ {statement} }}"
    run(dawn_device, text, whole.view(4))
    assert (whole.numpy() == 1).all()


def test_a_load_past_the_end_is_zero_and_a_dropped_store_still_evaluates_its_value(dawn_device):
    text = """
        layout(binding = 0) buffer X { int x[]; };
        layout(binding = 1) buffer Y { int sum; int calls; };
        void main() { sum += x[i]; x[i] = atomicAdd(calls, 1); }"""
    x, y = wgconv.tensor(np.ones(256, "int32"), dawn_device), wgconv.zeros(2, "int32", dawn_device)
    run(dawn_device, text, x.view(4), y)
    assert y.numpy().tolist() == [0, len(FAR)]


def test_an_index_stays_inside_an_array_of_fixed_length(dawn_device):
    text = """
        layout(binding = 0) buffer Y { int y[4]; int after; };
        shared int tile[4];
        void main() {
            int own[4];
            ivec4 v = ivec4(0);
            tile[i] = own[i] = v[i] = 7;
            y[i] = tile[3] + own[3] + v.w;
        }"""
    y = wgconv.zeros(256, "int32", dawn_device)
    run(dawn_device, text, y.view(5))
    assert y.numpy().tolist() == [0, 0, 0, 21] + [0] * 252


def test_shared_and_local_arrays_are_still_checked_on_wgpu(device):
    text = """
        layout(binding = 0) buffer Y { int y; };
        shared int tile[4];
        void main() {
            int own[4];
            own[3] = tile[3] = 0;
            tile[i] = own[i] = 7;
            y += tile[3] + own[3];
        }"""
    y = wgconv.zeros(1, "int32", device)
    run(device, text, y)
    assert y.numpy()[0] == 14 * len(FAR)


def is_clamped(statement, declarations=""):
    shader = wgconv.translate(f"""#version 450
        layout(local_size_x = 64, local_size_y = 2) in;
        layout(binding = 0) buffer Y {{ int n; uint u; int y[]; }};
        shared int tile[16]; {declarations}
        void main() {{ uint x = gl_LocalInvocationID.x; {statement} y[n] = tile[0]; }}""")
    capabilities = replace(Capabilities.preset("wgpu"), robust_buffers=True)
    shader = variant(shader, capabilities=capabilities, fold_defaults=True)
    assert shader.interface._checks_own_bounds == (not declarations)
    return "min(" in shader.wgsl


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("tile[x / 4] = 1;", "tile[x / 3] = 1;"),
        ("tile[x >> 2] = 1;", "tile[(x >> 2) + 1] = 1;"),
        ("tile[gl_LocalInvocationID.y * 15] = 1;", "tile[gl_LocalInvocationID.y << 4] = 1;"),
        ("tile[gl_LocalInvocationIndex / 8] = 1;", "tile[gl_LocalInvocationIndex / 7] = 1;"),
        ("tile[u % 16] = 1;", "tile[u % 17] = 1;"),
        ("tile[n & 7 | 8] = 1;", "tile[n & 7 | 16] = 1;"),
        ("tile[x % 8 + 8] = 1;", "tile[x % 8 - 1] = 1;"),
        ("tile[gl_WorkGroupID.x % 16] = 1;", "tile[gl_WorkGroupID.x >> 27] = 1;"),
        ("if (x < 16 && n > 0) tile[x] = 1;", "if (x < 16 || n > 0) tile[x] = 1;"),
        ("uint k = u; if (k < 16) tile[k] = 1;", "int k = n; if (k < 16) tile[k] = 1;"),
        ("uint k = x; if (x < 16) tile[k]++;", "uint k = x; if (x < 16) tile[k]++; tile[k]++;"),
        (
            "int k = 0; for (; k + 3 < 15; k += 4) tile[k]++; tile[k]++;",
            "int k = 0; for (; k + 3 < 16; k += 4) tile[k]++; tile[k]++;",
        ),
        (
            "uint k = 0; for (; k < 15; k++) tile[k]++;",
            "uint k = 0; for (; k < 15; k++) tile[k]++; k += u; tile[k]++;",
        ),
        (
            "for (uint k = x; k + 1 < 17; k++) tile[k]++;",
            "for (uint k = u; k + 1 < 17; k++) tile[k]++;",
        ),
        (
            "uint k = x; if (k < 4) for (; k < 4; k++) tile[k / 4]++;",
            "uint k = x; if (k < 4) for (; k < 99; k++) tile[k / 4]++;",
        ),
        (
            "uint k = 0; while (n-- > 0) { uint e = u & 7; for (; k < e; k++); tile[k]++; }",
            "uint k = 0; while (n-- > 0) {"
            "uint e = u & 63; for (; k < e; k++); if (e < 8) tile[k]++; }",
        ),
        ("uint k = x / 4; tile[k] = 1;", "uint k = x / 4; k += u; tile[k] = 1;"),
        ("for (uint k = u; k < 16; k += u) tile[k]++;", "for (int k = n; k < 16; k++) tile[k]++;"),
        (
            "for (int k = n & 3; k < 16; k += 4) tile[k] = 1;",
            "for (int k = n & 3; k < 16; k += n) tile[k] = 1;",
        ),
        (
            "for (uint k = x; k < 16; k++) tile[k] = 1;",
            "for (uint k = x; k < 16; k++) { k += u; tile[k] = 1; }",
        ),
    ],
)
def test_only_an_index_that_is_sure_to_be_in_range_loses_its_clamp(inside, outside):
    assert not is_clamped(inside)
    assert is_clamped(outside)


def test_a_shader_with_images_keeps_wgpus_checks():
    image = "layout(binding = 1) uniform isampler2D image;"
    assert not is_clamped("tile[n] = texelFetch(image, ivec2(n), 0).x;", image)


def test_outside_an_image_a_load_is_zero_and_a_store_is_dropped(dawn_device):
    text = """
        layout(binding = 0) uniform sampler2D source;
        layout(binding = 1, r32f) uniform image2DArray target;
        layout(binding = 2) buffer Y { float sum; };
        void main() {
            sum += texelFetch(source, ivec2(i, 0), 0).x + texelFetch(source, ivec2(0), i).x;
            sum += imageLoad(target, ivec3(0, 0, i)).x + textureSize(source, i).x - 2;
            imageStore(target, ivec3(0, i, 0), vec4(7));
            imageStore(target, ivec3(0, 0, i), vec4(7));
        }"""
    source = wgconv.image(np.ones((2, 2, 1)), device=dawn_device)
    target = wgconv.image(np.ones((2, 2, 2, 1)), device=dawn_device, layered=True)
    y = wgconv.zeros(1, device=dawn_device)
    run(dawn_device, text, source, target, y)
    assert (y.numpy()[0], target.numpy().sum()) == (0, 8)


def test_a_matrix_is_stored_only_if_all_of_it_fits(dawn_device):
    shapes = [one for one in dawn_device.adapter.matrix_shapes if one.result == "f32"]
    if not shapes:
        pytest.skip("the adapter has no subgroup matrices")
    m, n = shapes[0].m, shapes[0].n
    shader = wgconv.translate(
        f"""#version 450
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = {dawn_device.adapter.subgroup_sizes[1]}) in;
        layout(push_constant) uniform Push {{ uint first; uint stride; }};
        layout(binding = 0) buffer Y {{ float y[]; }};
        void main() {{
            coopmat<float, gl_ScopeSubgroup, {m}, {n}, gl_MatrixUseAccumulator> c;
            coopMatLoad(c, y, first, stride, gl_CooperativeMatrixLayoutRowMajor);
            coopMatStore(c * 2.0, y, first, stride, gl_CooperativeMatrixLayoutRowMajor);
        }}""",
        target="dawn",
    )
    kernel = wgconv.Kernel(shader, device=dawn_device)
    y = wgconv.tensor(np.ones(4 * m * n), dawn_device)
    for first, stride in [(0, n), (4, n), (0, 2 * n), (2**32 - 4, n), (0, 2**31)]:
        kernel(y.view(m * n), push={"first": first, "stride": stride}, groups=1)
    assert y.numpy().tolist() == [2] * (m * n) + [1] * (3 * m * n)
