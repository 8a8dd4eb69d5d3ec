#version 460
// Loops and switches in their unusual forms.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

int classify(int n) {
    switch (n) {
    case 0: return 5;
    case 1: case 2: n *= 3;
    default: if (n > 5) return n;
    case 4: { n += 100; if (n == 103) break; }
    case 5: return -n;
    }
    return 77;
}
int endless(int n) { for (;;) if (++n % 5 == 0) return n; }
int once(int n) { do { if (n > 3) return 1; else return 2; } while (true); }
int both(bool c) { if (c) { return 1; } else { return 2; } }
void nothing() { return; SEE(1); }

void main() {
    int n = j.x & 7, sum = 0;
    SEE(classify(n)); SEE(endless(n)); SEE(once(n)); SEE(both(p.x)); nothing();
    for (int k = 0; k < 6; k++) {
        switch (k + n & 3) {
        case 0: continue;
        case 1: for (int m = 0; m < 3; m++) { if (m == 1) break; sum += 10; }
        case 2: switch (k) { case 2: continue; case 3: break; default: sum++; } break;
        }
        sum *= 3;
    }
    SEE(sum);
    switch (n) { case 1: int kept; case 2: kept = n * 2; SEE(kept); break; case 3: kept = 9; SEE(kept); }
    switch (n++) { default: break; }
    switch (uint(n)) { case 1u + 1u: SEE(2); break; case 0xFFFFFFFFu: break; }
    switch (n) { }
    do { if (n == 3) continue; sum += n; } while (false);
    do { int n = 100; if (p.x) continue; sum += n; } while (--n > 0);
    SEE(ivec2(n, sum));
    do { switch (n) { case 1: continue; case 2: break; default: sum++; } sum *= 2; } while (n++ < 3);
    while (bool more = n-- > 0) sum += int(more);
    for (int a = 0, b = 5; bool go = a < b; a++, b -= a) { if (a == 1) continue; int b2 = b; sum += b2; }
    for (int k = 0; k < 4; k += n > -9 ? 1 : 2) { int n = -100; if (k == 1) continue; sum += n; }
    for (int k = 0; k < 3; sum += k++) { sum ^= n++; if (p.y) continue; sum *= 3; }
    for (n = 0; n < 3; sum += n++) ;
    for (float f = 0.0; f < 1.0; f += 0.25) sum++;
    for (uint k = 3u; k < 4u; k--) sum += int(k);
    SEE(ivec2(n, sum));
    if (p.x) if (p.y) sum = 1; else sum = 2;
    [[flatten]] if (p.z) sum += 4; else ;
    SEE(sum);
}
