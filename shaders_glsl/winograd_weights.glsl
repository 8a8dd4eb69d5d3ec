// Decodes narrow_weights.glsl's 3x3 filters into the matrices that Winograd's kernels read.
// BLOCK vec4s of input channels share a scale, or all if it is 0.

#define CODES uint
#include "narrow_weights.glsl"

// [plane][input][output], where the filters' own nine taps follow the last plane.
layout(binding = 6) writeonly buffer Matrices { float matrices[]; };

// Point number i, of all but infinity.
float point_at(uint i) {
    return i == 0 ? 0 : POINTS[PAIRS - 1][(i - 1) / 2 % PAIRS] * (i % 2 == 1 ? 1 : -1);
}

// The polynomial of three taps at point number i, divided by Lagrange's denominator there.
float evaluated(float first, float second, float third, uint i) {
    if (i == SIDE - 1) return third;
    float point = point_at(i);
    float denominator = 1;
    [[unroll]] for (uint j = 0; j < SIDE - 1; j++) denominator *= j == i ? 1 : point - point_at(j);
    return (first + point * (second + point * third)) * (1 / denominator);
}

uint filter_count() {
    return pixel_size(p.channels) * pixel_size(p.out_channels);
}

// Takes the filter of one input and one output into every matrix.
void transform_filter(uint id) {
    uint rows = pixel_size(p.channels);
    uint columns = pixel_size(p.out_channels) / 4;
    uint row = id / 4 / columns;
    uint column = id / 4 - row * columns;
    Scaling scaling = scaling_at((BLOCK == 0 ? 0 : row / 4 / max(BLOCK, 1) * columns) + column);
    float taps[9];
    [[unroll]] for (uint i = 0; i < 9; i++) {
        uint word = ((i * rows + row) / 4 * columns + column) * (BITS / 2) + row % 4 * BITS / 8;
        taps[i] = decode(codes[word], row, scaling)[id % 4];
    }
    uint size = filter_count();
    [[unroll]] for (uint i = 0; i < 9; i++) matrices[(SIDE * SIDE + i) * size + id] = taps[i];
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        vec3 line;
        [[unroll]] for (uint x = 0; x < 3; x++)
            line[x] = evaluated(taps[x], taps[3 + x], taps[6 + x], y);
        [[unroll]] for (uint x = 0; x < SIDE; x++)
            matrices[(y * SIDE + x) * size + id] = evaluated(line.x, line.y, line.z, x);
    }
}
