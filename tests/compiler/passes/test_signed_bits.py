"""Signed fields, held to NumPy: on NVIDIA's driver native Vulkan gets some of these wrong too."""

import numpy as np
import pytest

import wgconv

SHADER = """#version 450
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
    kernel = wgconv.Kernel(wgconv.translate(SHADER.format(field=field)), device=device)
    kernel(wgconv.tensor(words.astype(np.int32), device), results, groups=1)
    sign, small = (1 << count) // 2, np.arange(64) % 16 + 1
    wanted = (((words >> offset) % (1 << count) ^ sign) - sign) % 2**32
    rows = [wanted, wanted // small, wanted % small, wanted > 1e9]
    assert results.numpy().T.tolist() == np.array(rows).tolist()
