#version 460
// 8- and 16-bit integers wrap, extend and pack at their own width.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

void main() {
    INPUT i8vec4 a = i8vec4(j);
    INPUT u8vec4 b = u8vec4(u);
    INPUT i16vec4 c = i16vec4(j);
    INPUT u16vec4 d = u16vec4(v);
    SEE(a + a); SEE(a * a.x); SEE(-a); SEE(~b); SEE(-b); SEE(b - b.wzyx); SEE(c * c); SEE(d + d);
    SEE(a >> 2); SEE(b >> 2); SEE(a << 3); SEE(d << (a & int8_t(15))); SEE(c / 7s); SEE(d % 10us);
    SEE(a + b); SEE(a + c); SEE(b + c); SEE(c + d); SEE(a * 2); SEE(d + 1u); SEE(a.x + 0.5); SEE(a.x < b.x);
    SEE(abs(a)); SEE(abs(c)); SEE(sign(a)); SEE(min(a, a.y)); SEE(max(d, 999us)); SEE(clamp(c, -9s, 9s));
    SEE(mix(b, b.yxwz, p)); SEE(lessThan(a, a.wzyx)); SEE(greaterThan(d, d.yzwx)); SEE(a == i8vec4(b));
    SEE(uvec4(a)); SEE(ivec4(b)); SEE(u16vec4(a)); SEE(i8vec4(d)); SEE(vec4(c)); SEE(bvec4(b));
    SEE(i8vec4(x)); SEE(u16vec4(positive)); SEE(i16vec4(p)); SEE(f16vec4(a));
    SEE(pack32(a)); SEE(pack32(b)); SEE(pack32(c.xy)); SEE(pack32(d.zw)); SEE(pack16(a.xy)); SEE(pack16(b.zw));
    SEE(unpack8(j.x)); SEE(unpack8(v.x)); SEE(unpack8(c.x)); SEE(unpack8(d.x)); SEE(unpack16(j.w)); SEE(unpack16(v.w));
    SEE(packInt2x16(c.xy)); SEE(packUint2x16(d.xy)); SEE(unpackInt2x16(j.x)); SEE(unpackUint2x16(v.x));

    uint8_t counter = b.x | uint8_t(252);
    for (int k = 0; k < 5; k++) SEE(counter++);
    i16vec2 sum = c.xy;
    sum *= c.zw; sum -= a.x; sum <<= 1; SEE(--sum);
}
