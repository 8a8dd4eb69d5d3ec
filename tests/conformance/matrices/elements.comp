#version 460
// Single elements are read and written, also by only some invocations.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 2) buffer Totals { int total; int count; };
struct Tile { float scale; SUM(float) sum; };
SUM(float) kept;

void square(inout SUM(float) m) {
    for (int i = 0; i < m.length(); i++) m[i] *= m[i];
    if (gl_SubgroupID == 0u) return;
    for (int i = 0; i < m.length(); i++) m[i]++;
}
void see_kept() { see(kept); }

void main() {
    SUM(float16_t) given;
    coopMatLoad(given, halves, gl_SubgroupID * 64u, N, ROWS);
    SUM(float) a = SUM(float)(given), b = a;
    [[unroll]] for (int i = 0; i < a.length(); i++) {
        if (a[i] < 0.0) a[i] = 0.0;
        b[i] = a[i] + 10.0 * float(given[i]);
    }
    see(a); see(b); square(b); see(b);

    Tile tiles[3];
    for (int j = 0; j < 3; j++) tiles[j] = Tile(j + 1, a);
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < a.length(); i++) tiles[j].sum[i] -= tiles[j].scale;
    for (int j = 0; j < 3; j++) {
        see(tiles[j].sum);
        for (int i = 0; i < a.length(); i++) tiles[2].sum[i] *= 2.0;
        if (j == 0) continue;
        for (int i = 0; i < a.length(); i++) tiles[2].sum[i] += 1.0;
    }
    kept = a;
    for (int i = 0; i < kept.length(); i++) kept[i] += (a * 2.0)[i];
    see_kept();

    for (int i = 0; i < b.length(); i++) if (b[i] > 100.0) atomicAdd(total, int(b[i]));
    atomicAdd(count, b.length());
}
