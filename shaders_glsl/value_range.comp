// The range of `count` floats. An invocation takes every `stride`-th vec4.
#version 450
#include "storage.glsl"
#define MEASURE 32
#include "value_range.glsl"

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Source { stored4 source[]; };

layout(push_constant) uniform Sizes {
    uint count;
    uint stride;
    uint measured_at;
} p;

void main() {
    for (uint i = gl_GlobalInvocationID.x; 4 * i < p.count; i += p.stride)
        add_to_range(clear_padding(vec4(source[i]), i, p.count));
    finish_range(p.measured_at);
}
