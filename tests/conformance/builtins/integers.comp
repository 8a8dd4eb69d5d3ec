#version 460
// The integer and packing functions.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

void main() {
    SEE(bitCount(i)); SEE(bitCount(u.x)); SEE(findLSB(i)); SEE(findLSB(u)); SEE(findLSB(0));
    SEE(findMSB(i)); SEE(findMSB(u)); SEE(findMSB(-1)); SEE(findMSB(j.y));
    SEE(bitfieldReverse(i)); SEE(bitfieldReverse(u.xy));
    SEE(bitfieldExtract(i, j.x & 15, j.y & 15)); SEE(bitfieldExtract(u, j.x & 15, 16));
    SEE(bitfieldExtract(i, 0, 32)); SEE(bitfieldExtract(i.x, 7, 0)); SEE(bitfieldExtract(j, 24, 8));
    SEE(bitfieldInsert(i, j, j.x & 15, j.y & 15)); SEE(bitfieldInsert(u, v, 0, 32));
    SEE(bitfieldInsert(u.x, 5, 3, 0));

    uvec4 high, low = uvec4(0);
    ivec4 top, bottom;
    SEE(uaddCarry(u, v, high)); SEE(high); SEE(uaddCarry(u.x, 1u, low.z)); SEE(low);
    SEE(usubBorrow(u, v, high)); SEE(high); SEE(usubBorrow(u.xy, u.xy, low.wz)); SEE(low);
    umulExtended(u, v, high, low); SEE(high); SEE(low);
    umulExtended(high.x, low.x, high.x, low.x); SEE(high); SEE(low);
    imulExtended(i, j, top, bottom); SEE(top); SEE(bottom);
    imulExtended(i.z, i.z, top.y, bottom.x); SEE(top); SEE(bottom);

    SEE(packUnorm4x8(x * 0.37)); SEE(packSnorm4x8(x * 0.37)); SEE(packHalf2x16(x.xy));
    SEE(packUnorm2x16(x.xy * 0.37)); SEE(packSnorm2x16(x.zw * 0.37));
    SEE(unpackUnorm4x8(u.x)); SEE(unpackSnorm4x8(v.x)); SEE(unpackSnorm4x8(0x807F0081u));
    SEE(unpackUnorm2x16(u.y)); SEE(unpackSnorm2x16(u.z)); SEE(unpackHalf2x16(v.x & 0xBFFFBFFFu));
}
