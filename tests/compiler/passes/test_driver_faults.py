"""Values held to NumPy, since NVIDIA's driver gets some of them wrong in native Vulkan too."""

import numpy as np
import pytest

import wgconv

FIELDS = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Words {{ int words[]; }};
layout(binding = 0) readonly buffer Bytes {{ int8_t bytes[]; }};
layout(binding = 1) buffer Results {{ uvec4 results[]; }};
void main() {{
    uint i = gl_LocalInvocationIndex, small = (i & 15u) + 1u;
    int x = words[i];
    uint field = uint({field});
    results[i] = uvec4(field, field / small, field % small, float(field) > 1e9);
}}
"""


@pytest.mark.parametrize(
    ("field", "offset", "count"),
    [
        ("int8_t(x)", 0, 8),
        ("int16_t(x)", 0, 16),
        ("bytes[4 * i + 1]", 8, 8),
        ("unpack16(x).y", 16, 16),
        ("bitfieldExtract(x, 3, 9)", 3, 9),
        ("bitfieldExtract(x, 0, 32)", 0, 32),
        ("bitfieldExtract(x, 5, 0)", 5, 0),
    ],
)
def test_a_negative_field_is_a_large_unsigned_number(device, field, offset, count):
    words = np.random.default_rng(0).integers(-(2**31), 2**31, 64)
    results = wgconv.zeros((64, 4), "uint32", device)
    kernel = wgconv.Kernel(wgconv.translate(FIELDS.format(field=field)), device=device)
    kernel(wgconv.tensor(words.astype(np.int32), device), results, groups=1)
    sign, small = (1 << count) // 2, np.arange(64) % 16 + 1
    wanted = (((words >> offset) % (1 << count) ^ sign) - sign) % 2**32
    rows = [wanted, wanted // small, wanted % small, wanted > 1e9]
    assert results.numpy().T.tolist() == np.array(rows).tolist()


LONE_STORES = """#version 450
layout(local_size_x = 2) in;
layout(binding = 0) buffer Results { vec2 results[][2]; };
vec2 corners[2] = {vec2(0), vec2(1)};
void main() {
    uint i = gl_LocalInvocationIndex;
    mat2 turn = mat2(1);
    results[0][i] = turn[i];
    results[1][i] = corners[i];
    turn[0].y = 7.0;
    corners[1].x = 5.0;
    results[2][i] = turn[i];
    results[3][i] = corners[i];
}
"""


def test_a_constant_stored_into_a_constant_takes_effect_only_then(device):
    results = wgconv.zeros((4, 4), device=device)
    wgconv.Kernel(wgconv.translate(LONE_STORES), device=device)(results, groups=1)
    assert results.numpy().tolist() == [[1, 0, 0, 1], [0, 0, 1, 1], [1, 7, 0, 1], [0, 0, 5, 1]]
