#version 460
// Doubles keep the digits and the range that floats lose.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

// The leading digits, and those that a float would have dropped.
void see(int line, double value) {
    double scaled = value * 1048576.0;
    see(line, vec2(value, floor(fract(scaled) * 1024.0 + 0.3)));
}
void see(int line, dvec3 value) { see(line, value.x); see(line, value.y); see(line, value.z); }

struct Sample { float weight; double value; };
layout(binding = 5) buffer Plain { double plain[INVOCATIONS]; dvec3 points[INVOCATIONS]; };
layout(binding = 6) buffer Mixed { Sample samples[INVOCATIONS]; };
layout(binding = 6) buffer Bits { uint bits[]; };

void main() {
    INPUT dvec3 a = dvec3(x.xyz) / 7.0lf, b = dvec3(y.xyz) + 0.1lf;
    SEE(a + b); SEE(a * b.x); SEE(a / b); SEE(-a.x); SEE(a.x + z.x); SEE(double(i.x) / 4294967296.0);
    SEE(sqrt(abs(a))); SEE(inversesqrt(abs(b.x))); SEE(floor(a * 9.1)); SEE(fract(b)); SEE(sign(a.x));
    SEE(min(a, b.x)); SEE(clamp(b, -1.0, 1.0)); SEE(mix(a, b, 0.25lf)); SEE(mod(a.x, b.x)); SEE(fma(a, b, a));
    SEE(dot(a, b)); SEE(cross(a, b)); SEE(length(a)); SEE(normalize(b)); SEE(ldexp(a.x, 3)); SEE(step(a, b));
    SEE(dmat3(a, b, a.zxy) * b); SEE(determinant(dmat2(a.xy, b.xy))); SEE(lessThan(a, b)); SEE(a != b);
    SEE(isinf(a.x * 1e300lf)); SEE(isinf(b.x * 1e300lf * double(u.x | 1u) * 1e300lf)); SEE(isnan(a));
    SEE(unpackDouble2x32(double(x.x))); SEE(packDouble2x32(uvec2(u.x, 0x3ff00000u)));
    SEE(unpack32(doubleBitsToUint64(double(y.x)))); SEE(ivec3(b * 1000.0)); SEE(unpack32(int64_t(double(x.x) * 1e12lf)));
    double whole;
    int exponent;
    SEE(modf(b.x, whole)); SEE(whole); SEE(frexp(a.x, exponent)); SEE(exponent);

    plain[id] = x.x; plain[id] *= 3.0; points[id] = dvec3(y.xyz);
    samples[id].value = z.x; samples[id].value += 0.5;
    SEE(bits[4u * id + 3u]); SEE(samples[id].value);
}
