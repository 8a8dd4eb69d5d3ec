// Turns a box of a tensor, laid out as picture.glsl says, into rows of RGBA bytes.
// One invocation computes a pixel.
#version 450
#include "picture.glsl"

layout(binding = 0) readonly buffer Source { ELEMENT source[]; };
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, p.size))) return;
    vec4 value = vec4(0);
    for (uint c = 0; c < p.channels; c++) value[c] = float(source[element(pixel, c)]);
    pixels[pixel.y * p.size.x + pixel.x] = packUnorm4x8(p.colours * value + p.offset);
}
