#version 460
// Infinity and NaN, which WGSL forbids in constant expressions.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

const float INFINITY = 1.0 / 0.0;
const vec2 BOTH = vec2(1, -1) * INFINITY;
float lowest = -INFINITY;
float largest(vec4 a) {
    float best = uintBitsToFloat(0xFF800000u);
    for (int k = 0; k < 4; k++) best = a[k] > best ? a[k] : best;
    return best;
}

void main() {
    vec4 odd = uintBitsToFloat(uvec4(0x7F800000u, 0xFF800000u, 0x7FC00000u, 0x7F7FFFFFu) | u & 0u);
    SEE(isnan(odd)); SEE(isinf(odd)); SEE(isnan(odd[i.x & 3])); SEE(isinf(odd[j.x & 3]));
    SEE(isnan(x)); SEE(isinf(x)); SEE(isinf(f16vec4(odd).xyz)); SEE(isnan(f16vec4(odd).xyz));
    SEE(INFINITY); SEE(BOTH); SEE(isinf(BOTH)); SEE(lowest); SEE(max(lowest, x.x)); SEE(largest(x));
    SEE(min(x, INFINITY)); SEE(p.x ? -INFINITY : x.x); SEE(x.x < INFINITY); SEE(exp(-INFINITY));
    SEE(isnan(uintBitsToFloat(0x7FC00000u))); SEE(intBitsToFloat(0x7F800000));
    SEE(1e39); SEE(3.402823466e+38); SEE(-3.402823466e+38 * 2.0); SEE(3.40282347e+38F); SEE(1e-50);
    SEE(float16_t(65504.0)); SEE(float16_t(-INFINITY)); SEE(max(float16_t(-INFINITY), float16_t(x.x)));
    SEE(floatBitsToUint(-0.0)); SEE(id > 99u ? x.x / 0.0 : 1.0); SEE(clamp(x, -INFINITY, INFINITY));
}
