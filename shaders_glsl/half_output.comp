// Rounds a dense float32 tensor to float16, on any device. One invocation converts four elements.
//
// It works on bits, since WGSL's own conversion may round either way, and leaves open what becomes
// of a value beyond the largest half.
#version 450

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) writeonly buffer Result { uvec2 result[]; };

const uint LEAST_NORMAL = 0x38800000u;  // This and the next are bits of a float32.
const uint INFINITE = 0x7f800000u;

uvec4 nearest_halves(uvec4 bits) {
    uvec4 size = bits & 0x7fffffffu;
    uvec4 ties_to_even = 0xfffu + (size >> 13 & 1u);
    uvec4 normal = min((size + ties_to_even >> 13) - (127u - 15u << 10), 0x7c00u);
    uvec4 subnormal = uvec4(roundEven(uintBitsToFloat(min(size, LEAST_NORMAL)) * 16777216.0));
    uvec4 number = mix(normal, subnormal, lessThan(size, uvec4(LEAST_NORMAL)));
    return mix(number, uvec4(0x7e00u), greaterThan(size, uvec4(INFINITE))) | bits >> 16 & 0x8000u;
}

void main() {
    uint at = gl_WorkGroupID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if (at >= source.length()) return;
    uvec4 halves = nearest_halves(source[at]);
    result[at] = halves.xz | halves.yw << 16;
}
