#version 460
// An unrolled loop behaves as the loop does.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

int find(int wanted) {
    [[unroll]] for (int k = 0; k < 4; k++) if (k * k >= wanted) return k;
    return -1;
}
void skip(inout int k) { k++; }

void main() {
    int sum = 0, table[4] = {i.x, i.y, i.z, i.w}, n = j.x & 7;
    SEE(find(n + 3));
    [[unroll]] for (int k = 0; k < 4; k++) { if (k == n) break; if (p[k]) continue; sum += table[k]; }
    [[unroll]] for (int k = 0; k < 6; k++) { sum += k; if (p.x) k++; }
    [[unroll]] for (int k = 0; k < 6; k++) { sum ^= k; skip(k); }
    [[unroll]] for (uint k = 8u; k > 0u; k >>= 1) sum += int(k);
    [[unroll]] for (int k = 3; k >= 0; k -= 2) { int twice = 2 * k; sum = sum * 3 + twice; }
    [[unroll]] for (int k = 0; k < n; k++) sum++;
    [[unroll]] for (int k = 5; k < 5; k++) sum = 0;
    SEE(sum);
    // In some copies the guarded index, divisor and shift are constants that WGSL refuses.
    [[unroll]] for (int k = 0; k < 5; k++) {
        if (k < n && k < 4) sum += table[k];
        if (n > 8 - k * 9) sum += 100 / k + table[k - 1];
        if (n > k * 2) sum += n << k * 8;
        sum += k > 0 ? table[k - 1] : 0;
    }
    [[unroll]] for (int a = 0; a < 3; a++)
        [[unroll]] for (int b = a; b < 3; b++) { switch (n) { case 1: continue; case 2: break; } sum += a * b; }
    int last;
    [[unroll]] for (last = 0; last < 3; last++) sum += last;
    SEE(ivec2(sum, last));

    // With no attribute, over a local array.
    int sums[3][2];
    for (int a = 0; a < 3; a++) for (int b = 0; b < 2; b++) sums[a][b] = n * a + b;
    for (int a = 0; a < 3; a++) { if (a == n) continue; sums[a][0] += sums[2 - a][1]; }
    SEE(ivec3(sums[0][0], sums[1][0], sums[2][0]));
}
