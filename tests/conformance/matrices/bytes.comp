#version 460
// Matrices of bytes, in arrays that WGSL holds as words, atomic or not.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 0) readonly buffer Bytes { uint8_t bytes[]; };
layout(binding = 2) buffer Sums { int header; layout(offset = 64) int sums[]; };
layout(binding = 2) buffer Counted { uint counted; };
shared int8_t staged[M * K];

void main() {
    for (uint i = gl_LocalInvocationIndex; i < M * K; i += THREADS) staged[i] = int8_t(i * 37u);
    barrier();
    LEFT(int8_t) a;
    RIGHT(int8_t) b;
    coopMatLoad(a, staged, 0u, K, ROWS);
    coopMatLoad(b, bytes, gl_SubgroupID * 16u, K, COLUMNS);
    SUM(int) sum = coopMatMulAdd(a, b, SUM(int)(-5));
    coopMatStore(sum, sums, gl_SubgroupID * M * N, N, ROWS);
    for (int i = 0; i < a.length(); i++) a[i] >>= 2;
    coopMatStore(coopMatMulAdd(a, b, sum) * 3, sums, (2u + gl_SubgroupID) * M * N, M, COLUMNS);
    atomicAdd(counted, 1u);
}
