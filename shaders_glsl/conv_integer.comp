// Convolution of bytes with bytes, by packed dot products; sliced_gemm.glsl shares out the work.
//
// The source is NHWC, with four channels in a word. `weights` is [word of depth][column], and each
// of a column's four words has signed bytes for one output. Two rows follow the last: each output's
// zero point, and the sum of its weights less that. With x and w as they are stored,
//
//     sum((x - x0) * (w - w0)) = sum(x * w) - w0 * sum(x) - x0 * sum(w - w0)
//
// With EXACT the result is that sum. Otherwise it is scaled, and goes through the epilogue.
#version 450
#extension GL_EXT_integer_dot_product : require

#ifndef QUADS
#define QUADS 4
#define SCALE float
#endif

#define SUM ivec4
#include "sliced_gemm.glsl"

layout(constant_id = 5) const bool UNSIGNED = true;  // the source is uint8, and is shifted to int8
layout(constant_id = 6) const bool SYMMETRIC = true;  // the weights' zero points are all 0
layout(constant_id = 7) const bool INTEGER_RESULT = false;
layout(constant_id = 8) const bool EXACT = false;

#if QUADS == 4
#define Words uvec4
#elif QUADS == 2
#define Words uvec2
#else
#define Words uint
#endif

layout(binding = 3) readonly buffer Source { Words source[]; };
layout(binding = 4) readonly buffer Weights { ivec4 weights[]; };
layout(binding = 5) readonly buffer SourceScale { SCALE source_scale[]; };
layout(binding = 6) readonly buffer SourceZero { uint8_t source_zero[]; };

const uint TO_SIGNED = UNSIGNED ? 0x80808080u : 0u;

int row_sums[TM];
uint zero_word;  // the source's zero point in each byte
ivec4 weight_zeros;
ivec4 zero_sums;  // x0 * sum(w - w0)

ivec4 dots(int x, ivec4 w) {
    return ivec4(
        dotPacked4x8EXT(x, w.x), dotPacked4x8EXT(x, w.y),
        dotPacked4x8EXT(x, w.z), dotPacked4x8EXT(x, w.w));
}

ivec4 weight_row(uint row) {
    return weights[row * p.weight_row + weight_column];
}

void start(inout Column column) {
    column.scale *= float(source_scale[0]);
    zero_word = uint(source_zero[0]) * 0x01010101u;
    weight_zeros = weight_row(p.depth * QUADS);
    zero_sums = (int(zero_word ^ TO_SIGNED) >> 24) * weight_row(p.depth * QUADS + 1);
    [[unroll]] for (uint i = 0; i < TM; i++) row_sums[i] = 0;
}

void accumulate(uint k, uvec3 cursor, bool wanted) {
    ivec4 w[QUADS];
    [[unroll]] for (uint q = 0; q < QUADS; q++) w[q] = weight_row(k * QUADS + q);
    uvec3 offset = displacement(cursor);
    uint padding = wanted ? zero_word : TO_SIGNED;
    [[unroll]] for (uint i = 0; i < TM; i++) {
        uvec3 element = windows[i] + offset;
        bool present = wanted && inside(element);
        Words loaded = source[present ? element.z : 0];
        Words words = (present ? loaded : Words(padding)) ^ TO_SIGNED;
        [[unroll]] for (uint q = 0; q < QUADS; q++) {
#if QUADS == 1
            int x = int(words);
#else
            int x = int(words[q]);
#endif
            sums[i] += dots(x, w[q]);
            if (!SYMMETRIC) row_sums[i] += dotPacked4x8EXT(x, 0x01010101);
        }
    }
}

ivec4 share(uint i) {
    return SYMMETRIC ? sums[i] : sums[i] - row_sums[i] * weight_zeros;
}

// The value is the result, or the bits of a float one.
Finished finished(uint row, Column column, ivec4 sum) {
    Output one = output_of(row, column, vec4(sum - zero_sums));
    // Added to 1.5 * 2^23, a whole number lies in the low bits, with no slow conversion.
    ivec4 bits = floatBitsToInt(INTEGER_RESULT ? one.value + 12582912.0 : one.value);
    return Finished(EXACT ? sum - zero_sums : bits, one.index, one.wanted);
}

void store(Finished one) {
    if (!one.wanted) return;
    result[one.index] = INTEGER_RESULT ? stored4(one.value) : stored4(intBitsToFloat(one.value));
}
