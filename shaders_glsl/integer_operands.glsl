// What the convolutions of bytes with bytes share. With x and w as they are stored,
//
//     sum((x - x0) * (w - w0)) = sum(x * w) - w0 * sum(x) - x0 * sum(w - w0)
//
// With EXACT the result is that sum. Otherwise it is scaled, and goes through the epilogue.
//
// The source is NHWC, with four channels in a word, and an element of the depth is QUADS words.
// `weights` is [element][QUADS][column] ivec4s of signed bytes. An element's ivec4s in one column
// hold its first output's words, then the second's, and so on. Two rows of ivec4s follow the last:
// each output's zero point, and the sum of its weights less that.

#extension GL_EXT_integer_dot_product : require

#ifndef QUADS
#define QUADS 4
#define SCALE float
#define BYTE uint8_t
#define INTEGERS
#define QUANTIZED 1
#endif

#include "implicit_gemm.glsl"
#include "quantized_layer.glsl"

layout(constant_id = 31) const bool UNSIGNED = true;  // the source is uint8, and is shifted to int8
layout(constant_id = 32) const bool SYMMETRIC = true;  // the weights' zero points are all 0
layout(constant_id = 33) const bool EXACT = false;

#if QUADS == 4
#define Words uvec4
#elif QUADS == 2
#define Words uvec2
#else
#define Words uint
#endif

#if QUADS == 1
#define WORD_OF(words, q) words
#else
#define WORD_OF(words, q) words[q]
#endif

const uint TO_SIGNED = UNSIGNED ? 0x80808080u : 0u;

// The source's zero point in each byte, which stands in the padding.
uint zero_word() {
    return uint(source_zero & 0xff) * 0x01010101u;
}

int signed_source_zero() {
    return source_zero - (UNSIGNED ? 128 : 0);
}

int sum_of_bytes(uint word) {
    return dotPacked4x8EXT(int(word), 0x01010101);
}

// What a whole sum becomes, in a column whose scale includes the source's.
Output integer_output(uint row, Column column, ivec4 sum) {
    Output one = output_of(row, column, vec4(sum));
    if (EXACT && one.wanted && row < p.rows) result[one.index] = stored4(sum);
    return one;
}

void store_finished(Output one) {
    if (!EXACT && one.wanted) store_result(one.index, one.value);
}
