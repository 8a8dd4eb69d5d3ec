// integer_gemm.glsl's convolution, where each invocation loads the source for itself.
#version 450
#include "integer_gemm.glsl"

layout(binding = 3) readonly buffer Source { Words source[]; };

uvec3 windows[TM];

// Adds element k of the depth, or nothing unless it is `wanted`.
void accumulate(uint k, uvec3 cursor, bool wanted) {
    ivec4 w[QUADS];
    [[unroll]] for (uint q = 0; q < QUADS; q++) w[q] = weight_row(k * QUADS + q);
    uvec3 offset = displacement(cursor);
    uint padding = wanted ? zero_word() : TO_SIGNED;
    [[unroll]] for (uint i = 0; i < TM; i++) {
        uvec3 element = windows[i] + offset;
        bool present = wanted && inside(element);
        Words loaded = source[present ? element.z : 0];
        multiply(i, (present ? loaded : Words(padding)) ^ TO_SIGNED, w);
    }
}

void main() {
    start_products();
    start_layer();
    [[unroll]] for (uint i = 0; i < TM; i++) windows[i] = window(first_row + i, block);
    uvec3 cursor = cursor_at(slice);
    uvec3 cursor_step = cursor_at(SLICES);
    for (uint first = slice; first < p.depth; first += UNROLL * SLICES) {
        [[unroll]] for (uint n = 0; n < UNROLL; n++) {
            uint k = first + n * SLICES;
            accumulate(min(k, p.depth - 1), cursor, n == 0 && !SPARSE || is_wanted(k, cursor));
            cursor = advanced(cursor, cursor_step);
        }
    }
    finish_products();
}
