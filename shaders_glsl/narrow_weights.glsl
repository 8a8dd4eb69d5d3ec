// Weights of BITS bits, 4 or 8, that stand for `code * scale + shift`.
//
// `codes` is [four rows of depth][column]. A word has a byte for each of a column's four outputs,
// which holds the code of one row, or those of two with the first in the low half.
// `scales_and_shifts` is [block of input channels][column][scale, shift]. UNSCALED weights are
// their codes less the middle one, and need no registers for those: the epilogue scales their sums.

#ifndef BITS
#define BITS 4
#endif

#if BITS == 8
#define Codes uvec4
#else
#define Codes uvec2
#endif

// A kernel that loads less than four rows at once defines CODES as uint.
#ifndef CODES
#define CODES Codes
#endif

layout(binding = 4) readonly buffer WeightCodes { CODES codes[]; };
#if !UNSCALED
layout(binding = 5) readonly buffer ScalesAndShifts { vec4 scales_and_shifts[]; };
#endif

struct Scaling {
    vec4 scale;
    vec4 shift;
};

Scaling scaling_at(uint at) {
#if UNSCALED
    return Scaling(vec4(1), vec4(-(1 << BITS - 1)));
#else
    return Scaling(scales_and_shifts[2 * at], scales_and_shifts[2 * at + 1]);
#endif
}

// A row of weights, from the word that holds it.
vec4 decode(uint word, uint row, Scaling by) {
    uvec4 first_bits = uvec4(0, 8, 16, 24) + row * BITS % 8;
    return fma(vec4(uvec4(word) >> first_bits & (1u << BITS) - 1), by.scale, by.shift);
}

// One of four rows.
vec4 decode(Codes rows, uint row, Scaling by) {
    return decode(rows[row * BITS / 8], row, by);
}
