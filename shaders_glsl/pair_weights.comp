// Makes the weights of conv_tiled.comp's paired products from the plain float16 matrix, so that an
// export need not hold both. Each column is divided by its scale, which is a power of two, and a
// word of the result holds an even row's weight and that of the row after.
// One invocation converts four columns of two rows.
#version 450

layout(local_size_x = 64) in;

layout(binding = 0) writeonly buffer Result { uvec4 result[]; };
layout(binding = 1) readonly buffer Source { uvec2 source[]; };
layout(binding = 2) readonly buffer Scales { uvec4 scales[]; };

layout(push_constant) uniform Sizes {
    uint quads;  // in a row
} p;

vec4 weights_at(uint row, uint quad) {
    uvec2 words = source[row * p.quads + quad];
    // The reciprocal by its exponent, since a GPU's division need not be exact.
    vec4 factors = uintBitsToFloat(0x7f000000u - scales[quad]);
    return factors * vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}

void main() {
    uint quad = gl_GlobalInvocationID.x;
    uint pair = gl_GlobalInvocationID.y;
    if (quad >= p.quads) return;
    vec4 even = weights_at(2 * pair, quad);
    vec4 odd = weights_at(2 * pair + 1, quad);
    uvec4 words;
    for (int i = 0; i < 4; i++) words[i] = packHalf2x16(vec2(even[i], odd[i]));
    result[pair * p.quads + quad] = words;
}
