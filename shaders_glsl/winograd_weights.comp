// Decodes narrow_weights.glsl's 3x3 filters into the matrices that Winograd's kernels read.
//
// An invocation takes one input channel of one column into PLANES of the matrices. Each matrix is
// a weighted sum of the nine taps, by its row of `mixing`.
#version 450
#include "storage.glsl"
#define CODES uint
#include "narrow_weights.glsl"

layout(constant_id = 0) const uint PLANES = 5;

layout(local_size_x = 128) in;

layout(binding = 0) writeonly buffer Result { vec4 result[]; };
layout(binding = 1) readonly buffer Mixing { float mixing[]; };

// The first three count vec4s.
layout(push_constant) uniform Sizes {
    uint tap;  // the depth of one tap
    uint scale_depth;  // the depth that shares a scale
    uint columns;
    uint matrices;
} p;

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint row = id / p.columns;
    uint column = id - row * p.columns;
    if (row >= 4 * p.tap) return;
    Scaling scaling = scaling_at(row / 4 / p.scale_depth * p.columns + column);
    vec4 taps[9];
    [[unroll]] for (uint i = 0; i < 9; i++) {
        uint word = ((i * p.tap + row / 4) * p.columns + column) * (BITS / 2) + row % 4 * BITS / 8;
        taps[i] = decode(codes[word], row, scaling);
    }
    [[dont_unroll]] for (uint n = 0; n < PLANES; n++) {
        uint matrix = min(gl_WorkGroupID.y * PLANES + n, p.matrices - 1);
        vec4 sum = vec4(0);
        [[unroll]] for (uint i = 0; i < 9; i++)
            sum = fma(vec4(mixing[9 * matrix + i]), taps[i], sum);
        result[matrix * 4 * p.tap * p.columns + id] = sum;
    }
}
