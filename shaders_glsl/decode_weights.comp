// Decodes narrow_weights.glsl's weights into implicit_gemm.glsl's right matrix, for a product that
// has enough rows to repay it. One invocation decodes four rows of one column.
#version 450
#include "storage.glsl"
#include "narrow_weights.glsl"

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Result { stored4 result[]; };

// All count vec4s.
layout(push_constant) uniform Sizes {
    uint depth;
    uint columns;
    uint tap;  // the depth of one tap
    uint block;  // the depth that shares a scale
} p;

void main() {
    uint k = gl_GlobalInvocationID.x / p.columns;
    uint column = gl_GlobalInvocationID.x - k * p.columns;
    if (k >= p.depth) return;
    uint at = 2 * (k % p.tap / p.block * p.columns + column);
    vec4 scale = scales_and_shifts[at];
    vec4 shift = scales_and_shifts[at + 1];
    Codes rows = codes[gl_GlobalInvocationID.x];
    [[unroll]] for (uint row = 0; row < 4; row++)
        result[(4 * k + row) * p.columns + column] = stored4(decode(rows, row, scale, shift));
}
