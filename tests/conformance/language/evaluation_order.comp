#version 460
// Side effects happen once, in order, and only on the path that is taken.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

int trace = 1;
int note(int mark) { trace = trace * 10 + mark; return mark; }
bool test(int mark, bool answer) { note(mark); return answer; }
void reset() { SEE(trace); trace = 1; }
int three(int a, int b, int c) { return a * 100 + b * 10 + c; }
void fill(out int a, int b, out int c) { a = b; c = note(7); }
int fixed_first(const int a, int b) { return a * 100 + b; }
int grow(int a, inout int b, int c) { b *= 2; return a * 100 + c; }

void main() {
    int n = i.x & 3, table[4] = {1, 2, 3, 4};
    SEE(note(1) + note(2) * note(3)); reset();
    SEE(three(note(1), p.x ? note(2) : note(3), note(4))); reset();
    SEE(trace + (p.x ? note(2) : 0) + trace); reset();
    SEE(note(1) + (n = note(2)) + note(3)); reset();
    SEE(ivec3(note(1), (note(2), note(3)), note(4)).zx); reset();
    SEE(mix(note(1), note(2), test(3, p.x))); reset();
    SEE(mod(note(7), note(2))); SEE(step(note(1), vec2(note(2)))); SEE(ivec4(note(3)) >> note(1)); reset();
    SEE(mat2(note(2))[1]); SEE(note(3).xxx); SEE(isnan(float(note(4)))); SEE(int[](note(1), note(2))[0]); reset();
    SEE(test(1, p.x) ^^ test(2, p.y)); SEE(test(3, p.x) || test(4, p.y) && test(5, p.z)); reset();
    SEE(p.x && (n += 5) > 6 || (n *= 2) > 4); SEE(n);
    SEE(false && test(1, true)); SEE(true ? 1 : note(2)); SEE(note(3) * 0); SEE(test(4, p.x) || true); reset();
    table[note(1)] = note(2); table[note(2)] += note(3); table[note(0)]++; reset();
    fill(table[note(1)], note(2), table[note(3)]); reset();
    n = 0;
    table[n] = ++n; table[n++] += 10; SEE(n);
    SEE(ivec4(table[0], table[1], table[2], table[3]));
    SEE(three(n, table[n & 1], table[n++ & 1]++)); SEE(three(trace, n + 0, note(n++))); reset();
    SEE(fixed_first(n, n++)); SEE(grow(n, table[1], table[1] += n++)); SEE(table[1]);
    SEE(three(int(n), n * 1, n++)); SEE(three(true ? n : 0, ivec2(n, 1).x, n++));
    n = 1;
    SEE((n++, n++, n)); SEE(n-- > 2 ? n : -n); SEE(n++ > 0 && n++ > 2); SEE(n);
    if (test(1, p.x)) note(2); else if ((n = note(3)) > 2 && p.y) note(4); else if (n++ > 0) note(5);
    SEE(n); reset();
    ivec4 w = i;
    ivec2 pairs[2] = {i.xy, j.xy};
    pairs[note(1)].yx = ivec2(note(2), note(3)); pairs[note(0)].yx += note(4); reset();
    SEE(pairs[0]); SEE(pairs[1]); SEE(w.zy = w.yz + 1); SEE(w.wx++); SEE(w);
    p.x ? note(1) : note(2); p.y && test(3, true); note(4) + 1; -note(5); ivec2(note(6)); reset();
    p.x ? reset() : reset();
}
