#version 460
// The functions of float16_t, and its conversions.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

void main() {
    INPUT f16vec4 a = f16vec4(x), b = f16vec4(y), t = f16vec4(floor(z) * 0.25);
    INPUT f16vec4 above = f16vec4(positive);
    SEE(a + b); SEE(a * b.x); SEE(a / above); SEE(-a); SEE(a * 2.0); SEE(a.x + 1s); SEE(a * 2.0hf);
    SEE(abs(a)); SEE(sign(a)); SEE(floor(a)); SEE(ceil(a)); SEE(fract(a)); SEE(roundEven(a));
    SEE(mod(a, 2.0hf)); SEE(min(a, b.x)); SEE(max(a, 0.0hf)); SEE(clamp(a, -1.0hf, 1.0hf));
    SEE(mix(t, t.wzyx, 0.5hf)); SEE(mix(a, b, p)); SEE(step(0.5hf, a)); SEE(fma(t, t, b));
    SEE(sqrt(above)); SEE(inversesqrt(above)); SEE(exp(t)); SEE(log(above)); SEE(tanh(t)); SEE(sin(t));
    SEE(dot(t, t.yzwx)); SEE(length(t)); SEE(lessThan(a, b)); SEE(a == b); SEE(a.x < y.x);
    SEE(f16mat2(t) * t.xy); SEE(t.xy * f16mat2(t)); SEE_COLUMNS(mat2(f16mat2(t)));
    SEE_COLUMNS(f16mat2x4(mat2x4(x, y)) + 1.0hf); SEE_COLUMNS(outerProduct(t.xy, t.zw));
    SEE(ivec4(a)); SEE(uvec4(above)); SEE(bvec4(t)); SEE(f16vec4(p)); SEE(f16vec4(i & 255));
    SEE(packFloat2x16(a.xy)); SEE(unpackFloat2x16(v.x & 0xBFFFBFFFu));
    SEE(float16BitsToUint16(a)); SEE(float16BitsToInt16(a.xyz)); SEE(halfBitsToUint16(b.x));
    SEE(uint16BitsToFloat16(u16vec3(v & 0xBFFFu))); SEE(int16BitsToFloat16(int16_t(j.x & 0xBFFF)));

    f16vec4 whole;
    ivec4 exponent;
    SEE(modf(a, whole)); SEE(whole); SEE(frexp(a, exponent)); SEE(exponent); SEE(ldexp(a, i & 3));
}
