#version 460
// Macros expand by tokens, and conditions use C's arithmetic.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

#define f 9
#define NEGATIVE -1
#define FOUR 4 // four
#define EMPTY
#define CALL(name, argument) name(argument)
#define PASTE(a, b) a ## b
#define EXPANDED(a, b) PASTE(a, b)
#define FIRST(a, b) a
#define LATE FIRST
#define NOTHING() 6
#define SPACED (a) + 1
#define SPREAD(a) (a /* here
    and here */ + 1)
int self = 5;
#define self (self + 1)

void main() {
    int a = j.x, a4 = 7, aFOUR = 8, FIRST = 2;
    int once = self;  // As a macro's argument, glslang 12 would expand it twice.
    SEE(1.0f); SEE(-NEGATIVE); SEE(a-NEGATIVE); SEE(FOUR + EMPTY 1); SEE(once); SEE(CALL(abs, NEGATIVE));
    SEE(PASTE(a, FOUR)); SEE(EXPANDED(a, FOUR)); SEE(PASTE(vec, 2)(f)); SEE(FIRST((1, 2), 3));
    SEE(LATE(3, 4) + FIRST); SEE(NOTHING()); SEE(SPACED); SEE(SPREAD(a)); SEE(__VERSION__); SEE(VULKAN);
    a PASTE(+, =) 3; SEE(a);
#if -1 < 0 && 7 / 2 == 3 && (1 << 4 | 1) == 17 && !UNDEFINED && ~0 == -1 && 010 == 8
    SEE(1);
#endif
#if defined EMPTY && (0 || FIRST(1, 0))
    SEE(2);
#elif 1
    SEE(3);
#endif
#ifndef FOUR
#   error not reached
#   if what ever
#   endif
#elif defined(GL_EXT_shader_16bit_storage) && GL_EXT_control_flow_attributes == 1
    SEE(4);
#endif
#pragma optimize(off)
#
    a = a\
4;
    SEE(a); // A comment goes on \
    SEE(5);
}
