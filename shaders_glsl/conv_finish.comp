// Adds up the partial sums of a convolution whose depth was split; implicit_gemm.glsl describes
// them. One invocation computes one vec4, always in the same order, so results are repeatable.
#version 450
#include "implicit_gemm.glsl"

layout(local_size_x = 128) in;

layout(binding = 3) readonly buffer Partial { vec4 partial[]; };

const uint AHEAD = 8;  // parts that are loaded before any is used, so that there is one wait for all

void main() {
    uint at = gl_GlobalInvocationID.x;
    uint count = p.blocks * p.rows * p.columns;
    if (at >= count) return;
    uint line = at / p.columns;
    Column column = column_at(0, line / p.rows, at % p.columns);
    vec4 sum = vec4(0);
    for (uint first = 0; first * p.split_depth < p.depth; first += AHEAD) {
        vec4 parts[AHEAD];
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            parts[i] = vec4(0);
            if ((first + i) * p.split_depth < p.depth) parts[i] = partial[at + (first + i) * count];
        }
        [[unroll]] for (uint i = 0; i < AHEAD; i++) sum += parts[i];
    }
    finish(line % p.rows, column, sum);
}
