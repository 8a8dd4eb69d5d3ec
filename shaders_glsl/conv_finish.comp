// Adds up the partial sums of a convolution whose depth was split; implicit_gemm.glsl describes
// them. One invocation computes one vec4, always in the same order, so results are repeatable.
#version 450
#include "implicit_gemm.glsl"

layout(local_size_x = 64) in;

layout(binding = 3) readonly buffer Partial { vec4 partial[]; };

void main() {
    uint at = gl_GlobalInvocationID.x;
    uint count = p.blocks * p.rows * p.columns;
    if (at >= count) return;
    vec4 sum = partial[at];
    uint next = at;
    for (uint k = p.split_depth; k < p.depth; k += p.split_depth) {
        next += count;
        sum += partial[next];
    }
    uint line = at / p.columns;
    finish(line % p.rows, column_at(0, line / p.rows, at % p.columns), sum);
}
