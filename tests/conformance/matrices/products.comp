#version 460
// Tiles are staged 16 bytes at a time, and summed in an array of matrices.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 2) buffer Narrow { f16vec4 narrow[]; };
shared uvec4 staged[2][M * K / 4];

void main() {
    for (uint i = gl_LocalInvocationIndex; i < M * K / 2u; i += THREADS)
        staged[i % 2u][i / 2u] = blocks[i];
    barrier();
    SUM(float) sums[2][2];
    [[unroll]] for (uint i = 0u; i < 4u; i++) sums[i / 2u][i % 2u] = SUM(float)(i);
    SUM(float16_t) rough = SUM(float16_t)(0.0);
    for (uint round = 0u; round < 3u; round++) {
        LEFT(float16_t) a[2];
        RIGHT(float16_t) b;
        [[unroll]] for (uint i = 0u; i < 2u; i++)
            coopMatLoad(a[i], staged[gl_SubgroupID], i * M * K / 8u, K / 8u, ROWS);
        [[unroll]] for (uint j = 0u; j < 2u; j++) {
            coopMatLoad(b, halves, (round * 2u + j) * 8u, 2u * K, COLUMNS);
            [[unroll]] for (uint i = 0u; i < 2u; i++) sums[i][j] = coopMatMulAdd(a[i], b, sums[i][j]);
        }
        rough = coopMatMulAdd(a[0], b, rough);
    }
    for (uint i = 0u; i < 4u; i++) see(sums[i / 2u][i % 2u]);
    coopMatStore(rough, narrow, gl_SubgroupID * M * N / 4u, M / 4u, COLUMNS);
}
