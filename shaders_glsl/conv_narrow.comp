// Convolution of NHWC floats with narrow_weights.glsl's weights, which an invocation decodes as it
// needs them; sliced_gemm.glsl shares out the work. An element of depth lies within one block.
#version 450

#ifndef QUADS
#define QUADS 4
#endif

#define SUM vec4
#include "implicit_gemm.glsl"
#include "sliced_gemm.glsl"
#include "narrow_weights.glsl"

layout(constant_id = 5) const uint BLOCK = 2;  // elements of a tap that share a scale; 0 for all

layout(binding = 3) readonly buffer Source { stored4 source[]; };

uvec3 windows[TM];

void accumulate(uint k, uvec3 cursor) {
    uint scales = BLOCK == 0 ? 0 : cursor.z / max(BLOCK, 1) * p.weight_row;
    Scaling scaling = scaling_at(scales + weight_column);
    uvec3 offset = displacement(cursor);
    [[unroll]] for (uint q = 0; q < QUADS; q++) {
        Codes rows = codes[(k * QUADS + q) * p.weight_row + weight_column];
        mat4 w;
        [[unroll]] for (uint row = 0; row < 4; row++) w[row] = decode(rows, row, scaling);
        [[unroll]] for (uint i = 0; i < TM; i++) {
            uvec3 element = windows[i] + offset;
            bool present = inside(element);
            vec4 loaded = vec4(source[(present ? element.z : 0) * QUADS + q]);
            vec4 x = present ? loaded : vec4(0);
            [[unroll]] for (uint row = 0; row < LANES; row++)
                sums[i] = fma(vec4(x[row]), w[row], sums[i]);
        }
    }
}

Output finished(uint row, vec4 sum) {
    return output_of(row, own_column, sum);
}

void store_finished(Output one) {
    store(one);
}

void main() {
    start_sums();
    [[unroll]] for (uint i = 0; i < TM; i++) windows[i] = window(first_row + i, block);
    uvec3 cursor = cursor_at(slice);
    uvec3 cursor_step = cursor_at(SLICES);
    for (uint k = slice; k < p.depth; k += SLICES) {
        accumulate(k, cursor);
        cursor = advanced(cursor, cursor_step);
    }
    finish_sums();
}
