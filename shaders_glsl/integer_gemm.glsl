// Convolution of bytes by packed dot products. integer_operands.glsl describes the data, and
// sliced_gemm.glsl shares out the work.

#include "integer_operands.glsl"
#define SUM ivec4
#include "sliced_gemm.glsl"

layout(constant_id = 4) const uint UNROLL = 1;  // elements whose loads are in flight together

layout(binding = 4) readonly buffer Weights { ivec4 weights[]; };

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

// Whether an element of the depth is one that the filters have.
bool is_wanted(uint k, uvec3 cursor) {
    return k < p.depth && (!SPARSE || cursor.z < block_channels(block));
}

// Adds one element of signed bytes to row i.
void multiply(uint i, Words x, ivec4 w[QUADS]) {
    [[unroll]] for (uint q = 0; q < QUADS; q++) {
        [[unroll]] for (uint j = 0; j < 4; j++) {
            const uint word = j * QUADS + q;
            sums[i][j] += dotPacked4x8EXT(int(WORD_OF(x, q)), w[word / 4][word % 4]);
        }
        if (!SYMMETRIC) row_sums[i] += sum_of_bytes(WORD_OF(x, q));
    }
}

Output finished(uint row, ivec4 sum) {
    return integer_output(row, own_column, sum - signed_source_zero() * weight_sums);
}

void finish_products() {
    if (!SYMMETRIC) {
        [[unroll]] for (uint i = 0; i < TM; i++) sums[i] -= row_sums[i] * weight_zeros;
    }
    own_column.scale *= source_scale;
    finish_sums();
    finish_range(p.measured_at);
}
