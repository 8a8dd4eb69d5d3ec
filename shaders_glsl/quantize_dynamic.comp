// Quantises a tensor to uint8 over its own range, zero included. It is `lines` lines of `size`
// elements, each padded to whole vec4s. The workgroups share out the vec4s, every groups-th run.
//
// A first launch, with MEASURE, leaves each workgroup's least and largest value in `ranges`. In the
// second, every workgroup combines those, and the first stores the scale and the zero point too.
// A single workgroup needs no first launch.
#version 450
#include "storage.glsl"
#include "float_functions.glsl"
#include "integer_functions.glsl"

#define THREADS 256

layout(constant_id = 0) const bool MEASURE = false;

layout(local_size_x = THREADS) in;

layout(binding = 0) writeonly buffer Result { u8vec4 result[]; };
layout(binding = 1) writeonly buffer Scale { stored result_scale[]; };
layout(binding = 2) writeonly buffer Zero { u8vec4 result_zero[]; };
layout(binding = 3) readonly buffer Source { stored4 source[]; };
layout(binding = 4) buffer Ranges { uvec2 ranges[]; };

layout(push_constant) uniform Sizes {
    uint lines;
    uint size;
    uint groups;
} p;

shared uvec2 extremes[THREADS];

// A range is held as the bits of (-least, largest), so that max() combines two and keeps a NaN.
uvec2 combined(uvec2 own) {
    uint id = gl_LocalInvocationID.x;
    extremes[id] = own;
    barrier();
    if (id < 16) {
        [[unroll]] for (uint i = 16; i < THREADS; i += 16) own = max(own, extremes[id + i]);
        extremes[id] = own;
    }
    barrier();
    [[unroll]] for (uint i = 0; i < 16; i++) own = max(own, extremes[i]);
    return own;
}

vec4 without_padding(vec4 value, uint index) {
    return p.size % 4 == 0 ? value : clear_padding(value, index % (p.size / 4 + 1), p.size);
}

// The least number that a half holds exactly and that is no smaller, so that no value saturates.
float rounded_up_to_half(float x) {
    float in_subnormal_steps = ceil(x * 16777216.0) / 16777216.0;
    return uintBitsToFloat(floatBitsToUint(in_subnormal_steps) + 0x1fff & ~0x1fffu);
}

void main() {
    uint count = p.lines * ((p.size + 3) / 4);
    uint first = gl_GlobalInvocationID.x;
    uvec2 range = uvec2(0);
    if (MEASURE || p.groups == 1) {
        const uint SIGN = 0x80000000u;
        uvec4 below = uvec4(SIGN);
        ivec4 above = ivec4(0);
        for (uint i = first; i < count; i += p.groups * THREADS) {
            uvec4 bits = floatBitsToUint(without_padding(vec4(source[i]), i));
            below = max(below, bits);
            above = max(above, ivec4(bits));
        }
        [[unroll]] for (uint c = 0; c < 4; c++)
            range = max(range, uvec2(below[c] - SIGN, above[c]));
    } else {
        for (uint i = gl_LocalInvocationID.x; i < p.groups; i += THREADS)
            range = max(range, ranges[i]);
    }
    range = combined(range);
    if (MEASURE) {
        if (gl_LocalInvocationID.x == 0) ranges[gl_WorkGroupID.x] = range;
        return;
    }

    vec2 sides = uintBitsToFloat(range);
    float width = sides.x + sides.y;
    float scale = width == 0 ? 1.0 : rounded_quotient(vec4(width), vec4(255)).x;
    if (HALF == 1 && !isnan(scale)) scale = rounded_up_to_half(scale);
    u8vec4 zero = quantize(vec4(sides.x), vec4(scale), u8vec4(0));
    if (first == 0) {
        result_scale[0] = stored(scale);
        result_zero[0] = zero;
    }
    for (uint i = first; i < count; i += p.groups * THREADS)
        result[i] = u8vec4(without_padding(vec4(quantize(vec4(source[i]), vec4(scale), zero)), i));
}
