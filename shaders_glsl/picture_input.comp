// Resizes a texture into a box of a tensor, laid out as picture.glsl says.
// One invocation computes a pixel. Its filter is a triangle that widens as the picture shrinks.
#version 450
#extension GL_EXT_samplerless_texture_functions : require
#include "picture.glsl"

layout(constant_id = 0) const bool BYTES = false;

layout(binding = 0) writeonly buffer Result { ELEMENT result[]; };
layout(binding = 1) uniform texture2D picture;

vec4 filtered(vec2 centre) {
    ivec2 last = textureSize(picture, 0) - 1;
    vec2 reach = max(p.step, 1);
    // Past the texture's end, its edge repeats.
    centre = clamp(centre, vec2(0), vec2(last));
    ivec2 low = max(ivec2(floor(centre - reach)) + 1, 0);
    ivec2 high = min(ivec2(ceil(centre + reach)) - 1, last);
    vec4 sum = vec4(0);
    float total = 0;
    for (int y = low.y; y <= high.y; y++) {
        for (int x = low.x; x <= high.x; x++) {
            vec2 weights = reach - abs(vec2(x, y) - centre);
            sum += weights.x * weights.y * texelFetch(picture, ivec2(x, y), 0);
            total += weights.x * weights.y;
        }
    }
    return sum / total;
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, p.size))) return;
    vec4 value = p.colours * filtered(p.corner + (vec2(pixel) + 0.5) * p.step - 0.5) + p.offset;
    if (BYTES) value = clamp(round(value), 0, 255);
    for (uint c = 0; c < p.channels; c++) result[element(pixel, c)] = ELEMENT(value[c]);
}
