// A function of one element, over a tensor in either layout.
// One invocation computes one vec4 of a packed tensor, or four elements of a plain one.
#version 450
#include "storage.glsl"
#include "activation.glsl"

#ifndef PACKED
#define PACKED 1
#endif

layout(constant_id = 0) const bool CHANNEL_SLOPES = false;

layout(local_size_x = 128) in;

#if PACKED
layout(binding = 0) readonly buffer Source { stored4 source[]; };
layout(binding = 1) writeonly buffer Result { stored4 result[]; };
layout(binding = 2) readonly buffer Slopes { vec4 slopes[]; };
#else
layout(binding = 0) readonly buffer Source { stored source[]; };
layout(binding = 1) writeonly buffer Result { stored result[]; };
layout(binding = 2) readonly buffer Slopes { float slopes[]; };
#endif

layout(push_constant) uniform Sizes {
    vec4 activation;
    uint count;  // of the items in `source`
    uint channels;
    uint channel_stride;  // of a plain tensor
} p;

void main() {
#if PACKED
    uint at = gl_GlobalInvocationID.x;
    if (at >= p.count) return;
    uint c4 = at % ((p.channels + 3) / 4);
    vec4 slope = p.activation.xxxx;
    if (CHANNEL_SLOPES) slope = slopes[c4];
    vec4 y = activate(vec4(source[at]), slope, p.activation);
    result[at] = stored4(clear_padding(y, c4, p.channels));
#else
    uint first = gl_WorkGroupID.x * 512 + gl_LocalInvocationID.x;
    vec4 x;
    vec4 slope = p.activation.xxxx;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint at = min(first + 128 * i, p.count - 1);
        x[i] = float(source[at]);
        if (CHANNEL_SLOPES) slope[i] = slopes[at / p.channel_stride % p.channels];
    }
    vec4 y = activate(x, slope, p.activation);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (first + 128 * i < p.count) result[first + 128 * i] = stored(y[i]);
    }
#endif
}
