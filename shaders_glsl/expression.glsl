// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

#ifdef INTEGERS
#include "integer_functions.glsl"
#endif

#ifndef STEPS
#define OPERANDS
#define STEPS return x;
#endif
#ifndef SLOTS
#define SLOTS 3
#endif
#ifndef RESULT_VALUE
#define RESULT_VALUE vec4
#endif

#ifdef HELD_OPERANDS
// They are no buffers, but values that the kernel puts here.
vec4 held[SLOTS];
#define OPERAND(slot, element)
#define OPERAND_QUAD(slot) held[slot]
#else
#define OPERAND(slot, element) \
    layout(binding = 8 + slot) readonly buffer Operand##slot { element operand##slot[]; };
#define OPERAND_QUAD(slot) operand##slot[at[slot].x >> 2]
#endif
#define OPERAND_LANES(slot) \
    operand##slot[at[slot].x], operand##slot[at[slot].y], \
    operand##slot[at[slot].z], operand##slot[at[slot].w]
#define WORD(index) p.immediates[index / 4][index % 4]

OPERANDS

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
RESULT_VALUE evaluate(vec4 x, ivec4 at[SLOTS]) {
    STEPS
}

// The same for an expression that has no operands.
RESULT_VALUE evaluate(vec4 x) {
    ivec4 nowhere[SLOTS];
    return evaluate(x, nowhere);
}
