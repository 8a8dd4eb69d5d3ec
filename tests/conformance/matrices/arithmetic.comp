#version 460
// Conversions and arithmetic on whole matrices, and strides that repeat a row.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 2) buffer Narrow { float16_t narrow[]; };
const SUM(float) FOUR = SUM(float)(4.0);

void main() {
    SUM(float16_t) given, other;
    coopMatLoad(given, halves, gl_SubgroupID * 64u, N, ROWS);
    coopMatLoad(other, blocks, 3u, M / 8u, COLUMNS);
    SUM(float) a = SUM(float)(given), b = SUM(float)(other);
    see(a); see(a + b); see(a - b); see(a * b); see(a / FOUR); see(-a); see(0.5 * b);
    a += b; a *= 3.0; a -= b * 2.0; see(a);
    coopMatStore(SUM(float16_t)(a) + given * 2.0hf, narrow, gl_SubgroupID * M * N, N, ROWS);

    coopMatLoad(other, halves, 16u, 0u, ROWS); see(SUM(float)(other));
    coopMatLoad(other, blocks, gl_SubgroupID, 0u, COLUMNS); see(SUM(float)(other));
}
