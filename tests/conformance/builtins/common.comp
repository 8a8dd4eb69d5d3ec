#version 460
// The common functions, with each mix of scalar and vector arguments.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

void main() {
    SEE(abs(x)); SEE(abs(i)); SEE(abs(j.y)); SEE(sign(x)); SEE(sign(i)); SEE(sign(x.x * 0.0));
    SEE(floor(x)); SEE(ceil(x)); SEE(trunc(x)); SEE(fract(x)); SEE(round(floor(x) + 0.25));
    SEE(roundEven(floor(x) + 0.5)); SEE(roundEven(x.x)); SEE(floor(i.x & 7));
    SEE(mod(x, y)); SEE(mod(x, -1.5)); SEE(mod(x.y, y.y)); SEE(mod(j.x & 63, 4));
    SEE(min(x, y)); SEE(min(x, y.x)); SEE(min(i, j)); SEE(min(i, 3)); SEE(min(u, v.x));
    SEE(max(x, y)); SEE(max(x.xy, 0)); SEE(max(i, j.y)); SEE(max(i.x, v.x)); SEE(max(i.x & 7, x.x));
    SEE(clamp(x, -positive, positive)); SEE(clamp(x, -1, 1)); SEE(clamp(x.x, 0, 0.5));
    SEE(clamp(i, -5, 5)); SEE(clamp(u, 3u, 99u)); SEE(clamp(i, ivec4(0), j & 255));
    SEE(mix(x, y, z)); SEE(mix(x, y, z.x)); SEE(mix(x.x, y.x, 2)); SEE(mix(0, 10, unit.x));
    SEE(mix(x, y, q)); SEE(mix(i, j, p)); SEE(mix(u.x, v.x, p.x)); SEE(mix(p, not(p), q));
    SEE(step(x, y)); SEE(step(x.x, y)); SEE(step(x, x)); SEE(step(0, y.z));
    SEE(smoothstep(y, y + positive, x)); SEE(smoothstep(-2.0, 3.0, x)); SEE(smoothstep(0, 1, x.y));
    SEE(fma(x, y, z)); SEE(fma(x.x, 2, 3));
    SEE(floatBitsToInt(x)); SEE(floatBitsToUint(x.xy));
    SEE(intBitsToFloat(i & 0xBFFFFFFF | 0x3E000000)); SEE(uintBitsToFloat(0x40490FDB));
    SEE(ldexp(x, (i & 15) - 8)); SEE(ldexp(x.x, 3));

    vec4 whole = vec4(0);
    ivec4 exponent = ivec4(0);
    SEE(modf(x, whole)); SEE(whole); SEE(modf(y.xy, whole.wx)); SEE(whole);
    SEE(frexp(x, exponent)); SEE(exponent); SEE(frexp(y.x, exponent[i.x & 3])); SEE(exponent);
}
