// Convolution of bytes with bytes, by packed dot products; sliced_gemm.glsl shares out the work.
//
// The source is NHWC, with four channels in a word. `weights` is [word of depth][column], and each
// of a column's four words has signed bytes for one output. Two rows follow the last: each output's
// zero point, and the sum of its weights less that. With x and w as they are stored,
//
//     sum((x - x0) * (w - w0)) = sum(x * w) - w0 * sum(x) - x0 * sum(w - w0)
//
// With EXACT the result is that sum. Otherwise it is scaled, and goes through the epilogue.

#extension GL_EXT_integer_dot_product : require

#ifndef QUADS
#define QUADS 4
#define SCALE float
#define BYTE uint8_t
#define INTEGERS
#define QUANTIZED 1
#endif

#define SUM ivec4
#include "sliced_gemm.glsl"
#include "quantized_layer.glsl"

layout(constant_id = 4) const uint UNROLL = 1;  // elements whose loads are in flight together
layout(constant_id = 5) const bool UNSIGNED = true;  // the source is uint8, and is shifted to int8
layout(constant_id = 6) const bool SYMMETRIC = true;  // the weights' zero points are all 0
layout(constant_id = 7) const bool EXACT = false;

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

layout(binding = 4) readonly buffer Weights { ivec4 weights[]; };

const uint TO_SIGNED = UNSIGNED ? 0x80808080u : 0u;

int row_sums[TM];
ivec4 weight_zeros;
ivec4 weight_sums;

ivec4 weight_row(uint row) {
    return weights[row * p.weight_row + weight_column];
}

void start_products() {
    start_sums();
    weight_zeros = weight_row(p.depth * QUADS);
    weight_sums = weight_row(p.depth * QUADS + 1);
    [[unroll]] for (uint i = 0; i < TM; i++) row_sums[i] = 0;
}

// The source's zero point in each byte, which stands in the padding.
uint zero_word() {
    return uint(source_zero & 0xff) * 0x01010101u;
}

// Whether an element of the depth is one that the filters have.
bool is_wanted(uint k, uvec3 cursor) {
    return k < p.depth && (!SPARSE || cursor.z < block_channels(block));
}

// Adds one word of signed bytes to row i.
void multiply(uint i, uint word, ivec4 w) {
    int x = int(word);
    sums[i] += ivec4(
        dotPacked4x8EXT(x, w.x), dotPacked4x8EXT(x, w.y),
        dotPacked4x8EXT(x, w.z), dotPacked4x8EXT(x, w.w));
    if (!SYMMETRIC) row_sums[i] += dotPacked4x8EXT(x, 0x01010101);
}

Output finished(uint row, ivec4 sum) {
    sum -= (source_zero - (UNSIGNED ? 128 : 0)) * weight_sums;
    Output one = output_of(row, own_column, vec4(sum));
    if (EXACT && one.wanted && row < p.rows) result[one.index] = stored4(sum);
    return one;
}

void store_finished(Output one) {
    if (!EXACT && one.wanted) store_result(one.index, one.value);
}

void finish_products() {
    if (!SYMMETRIC) {
        [[unroll]] for (uint i = 0; i < TM; i++) sums[i] -= row_sums[i] * weight_zeros;
    }
    own_column.scale *= source_scale;
    finish_sums();
    finish_layer();
}
