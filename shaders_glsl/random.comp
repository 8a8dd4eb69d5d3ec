// Random numbers that follow from a key and from each element's number, which is the source offset.
// One invocation computes four elements.
#version 450
#include "result.glsl"

layout(constant_id = 0) const bool NORMAL = false;

layout(binding = 1) readonly buffer Key { uint key[]; };

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    float below_one;  // the largest such number that the result's type holds
} p;

const uint ROTATIONS[8] = {13, 15, 26, 6, 17, 29, 16, 24};

// Threefry-2x32 with 20 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
uvec4[2] threefry(uvec4 counter) {
    uvec3 keys = uvec3(key[0], key[1], key[0] ^ key[1] ^ 0x1bd11bdau);
    uvec4 a = counter + keys.x;
    uvec4 b = uvec4(keys.y);
    [[unroll]] for (uint step = 1; step <= 20; step++) {
        uint rotation = ROTATIONS[(step - 1) % 8];
        a += b;
        b = (b << rotation | b >> 32 - rotation) ^ a;
        if (step % 4 == 0) {
            keys = keys.yzx;
            a += keys.x;
            b += keys.y + step / 4;
        }
    }
    return uvec4[2](a, b);
}

vec4 fraction(uvec4 bits) {
    return vec4(bits >> 8) * (1 / 16777216.0);
}

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    uvec4 bits[2] = threefry(uvec4(at.source));
    vec4 first = fraction(bits[0]);
    // Box and Muller's transform. A GPU's log() may be positive just below 1.
    vec4 radius = sqrt(max(-2 * log(1 - first), 0));
    vec4 normal = radius * cos(6.28318530718 * (fraction(bits[1]) - 0.5));
    store_result(at, NORMAL ? normal : min(first, p.below_one));
}
