#version 460
// Arguments are copied in and out, whatever they name.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

struct Pair { ivec2 a; int b[2]; };
layout(binding = 5) buffer Scratch { Pair pairs[]; };
shared ivec4 tile[INVOCATIONS];
int level = 3;
Pair kept;

void swap(inout int a, inout int b) { int t = a; a = b; b = t; }
void twice(inout int a) { a *= 2; }
void through(inout int a) { twice(a); a += level; }
int peek(inout Pair pair) { pair.b[0] = 50; return kept.b[0]; }
void clobber(out int a) { a = 1; level = 2; }
void widen(out int a) { a = -3; }
void early(inout ivec2 a, bool stop) { a.x++; if (stop) return; a.y++; }
int spoil(Pair pair, const in int k) { pair.b[k] = 0; return pair.b[0] + pair.b[1]; }
int stale(int a) { level++; return a; }
void rotate(inout int a[2]) { a = int[](a[1], a[0]); }
int moves(inout int index, out int slot) { index++; slot = 9; return index; }
int unnamed(int, float) { return 4; }
int none(void) { return 6; }
int which(float a, int b) { return 1; }
int which(float a, float b) { return 2; }
int which(uint a) { return 3; }
int which(int a[2]) { return 4; }
int which(int a[3]) { return 5; }
int which(int8_t a) { return 6; }
int which(int a) { return 7; }
int which(float16_t a) { return 8; }
int which(float a) { return 9; }

void main() {
    ivec4 w = i;
    swap(w.x, w.w); swap(w[j.x & 1], w.z); early(w.zy, p.x); SEE(w);
    through(level); SEE(level); clobber(level); SEE(level); SEE(stale(level)); SEE(level);
    kept = Pair(i.xy, int[](1, 2));
    SEE(peek(kept)); SEE(kept.b[0]); SEE(spoil(kept, j.x & 1)); rotate(kept.b); SEE(kept.b[1]);
    pairs[id] = kept; tile[id] = j;
    swap(pairs[id].a.y, tile[id].z); rotate(pairs[id].b); SEE(peek(pairs[id])); early(tile[id].wx, p.y);
    SEE(tile[id]); SEE(pairs[id].a);
    float real;
    uint natural;
    widen(real); widen(natural); SEE(real); SEE(natural);
    int index = 0, slots[2] = {0, 0};
    SEE(moves(index, slots[index])); SEE(ivec2(slots[0], slots[1]));
    SEE(unnamed(1, 2) + none());
    SEE(ivec4(which(1, 1), which(1, 1u), which(1u), which(slots)));
    SEE(ivec4(which(int[](1, 2, 3)), which(int8_t(1)), which(1s), which(1.0hf)));
    SEE(ivec2(which(1.0), which(int8_t(1) + 1)));
}
