// How every convolution ends: `sum * scale + bias` for each channel, then the epilogue. The kernel
// first declares a push block `p` with `uvec4 immediates[5]` and `uvec2 placement`.

#include "float_functions.glsl"
#include "expression.glsl"

// Bit i is set if operand i has one element for each channel. The others have the result's shape.
layout(constant_id = 100) const int PER_CHANNEL = 0;

// For each vec4 of channels, its scales and then its biases.
layout(binding = 1) readonly buffer ScalesAndBiases { vec4 scales_and_biases[]; };

// The epilogue of four values, from their channels and their offsets in the result.
vec4 epilogue(vec4 value, ivec4 channels, ivec4 offsets) {
    ivec4 at[SLOTS];
    [[unroll]] for (int slot = 0; slot < SLOTS; slot++) {
        at[slot] = (PER_CHANNEL >> slot & 1) == 1 ? channels : offsets;
    }
    return evaluate(value, at);
}

// The same for the result's vec4 number `index`, which is a pixel's vec4 number `c4`.
vec4 epilogue(vec4 value, uint c4, uint index) {
    return epilogue(value, ivec4(4 * c4), ivec4(4 * index));
}

// The result may be some channels of a wider tensor. This is how many vec4s further on that puts a
// pixel: `placement` has those before the first pixel, and those between two.
uint displaced(uint pixel) {
    return p.placement.x + pixel * p.placement.y;
}
