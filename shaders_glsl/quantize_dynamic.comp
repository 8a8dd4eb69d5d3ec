// Quantises `count` vec4s to uint8 over a measured range. An invocation takes every `stride`-th.
#version 450
#include "storage.glsl"
#include "float_functions.glsl"
#include "integer_functions.glsl"

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Result { u8vec4 result[]; };
layout(binding = 1) readonly buffer Source { stored4 source[]; };
layout(binding = 2) readonly buffer Range { uint range[]; };

layout(push_constant) uniform Sizes {
    uint count;
    uint stride;
    uint range_at;
} p;

void main() {
    uvec4 below = uvec4(range[p.range_at]);
    uvec4 above = uvec4(range[p.range_at + 1]);
    vec4 scale = range_scale(below, above);
    u8vec4 zero = range_zero(below, above);
    for (uint i = gl_GlobalInvocationID.x; i < p.count; i += p.stride)
        result[i] = quantize(vec4(source[i]), scale, zero);
}
