#version 460
// 64-bit integers carry, shift, compare and convert at their own width.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

void see(int line, uint64_t value) { see(line, uvec3(unpackUint2x32(value), 7)); }
void see(int line, int64_t value) { see(line, uvec3(unpackInt2x32(value), 8)); }
void see(int line, u64vec2 value) { see(line, uvec4(unpack32(value.x), unpack32(value.y))); }
void see(int line, i64vec2 value) { see(line, u64vec2(value) + 1ul); }
void see(int line, u64vec4 value) { see(line, value.xy); see(line, value.zw); }
void see(int line, i64vec4 value) { see(line, value.xy); see(line, value.zw); }

struct Entry { uint tag; uint64_t key; i64vec3 triple; };
layout(binding = 5) buffer Keys { uint64_t keys[INVOCATIONS]; i64vec4 quads[INVOCATIONS]; };
layout(binding = 6) buffer Entries { Entry entries[INVOCATIONS]; };
layout(binding = 7) buffer Whole { int64_t wholes[]; };
layout(binding = 7) buffer Parts { int parts[]; };
shared u64vec2 staged[INVOCATIONS];
const uint64_t PRIMES[2] = {0x100000001b3ul, 18446744073709551557ul};

void advance(inout uint64_t state, out int64_t drawn) {
    state = state * PRIMES[id % 2u] + (1ul << 40);
    drawn = int64_t(state) >> 33;
}

void main() {
    INPUT i64vec4 a = (i64vec4(i) << 32) | i64vec4(v), b = i64vec4(j) * i64vec4(i.yzwx) + 3l;
    INPUT u64vec4 c = u64vec4(a), d = u64vec4(b) >> (u & 63u);
    SEE(a); SEE(b); SEE(d); SEE(a + b); SEE(c - d); SEE(a * b); SEE(c * d.x); SEE(-a); SEE(-c.x); SEE(~d);
    SEE(c / (d | 1ul)); SEE(c % (d | 1ul)); SEE(a / (b | 1l)); SEE(a.x / 1000l); SEE(d.y % 10ul);
    SEE((a >> 1 & 0x7ffffffffffffffl) % (abs(b >> 1) | 1l)); SEE(i64vec4(j) / -7l);
    SEE(a >> (v & 63u)); SEE(c << (d & 63ul)); SEE(a.x >> 63); SEE(c.y >> 32); SEE(c.z << 32); SEE(a.w >> 0);
    SEE(u.x << (d.x & 31ul)); SEE(a & b); SEE(c | 0xff00000000ul); SEE(a.x ^ b.y); SEE(c.x + i.x); SEE(a.x + u.x);
    SEE(lessThan(a, b)); SEE(lessThanEqual(c, d)); SEE(greaterThan(a, a.yxzw)); SEE(greaterThanEqual(c, c.xzyw));
    SEE(equal(a, a.xxzz)); SEE(notEqual(c, d)); SEE(a == b); SEE(c != c.xyzw); SEE(a.x < 0); SEE(c.x >= 1ul << 63);
    SEE(abs(b)); SEE(sign(a)); SEE(min(a, b)); SEE(max(c, d.x)); SEE(clamp(b, -5000000000l, 5000000000l));
    SEE(mix(a, b, p)); SEE(p.x ? c : d); SEE(q.y ? a.x : -9223372036854775807l - 1l);
    SEE(ivec4(a)); SEE(uvec4(d)); SEE(i8vec4(a)); SEE(u16vec4(c)); SEE(bvec4(d)); SEE(i64vec4(p));
    SEE(u64vec4(i)); SEE(i64vec4(u)); SEE(i64vec4(i8vec4(j))); SEE(u64vec4(u8vec4(j)));
    SEE(floatBitsToUint(vec4(a))); SEE(floatBitsToUint(vec4(d))); SEE(i64vec4(x * 1e15)); SEE(i64vec4(x));
    SEE(u64vec4(positive * 4e18)); SEE(pack64(u.xy)); SEE(packInt2x32(i.zw)); SEE(unpack16(a.x));
    SEE(pack64(i16vec4(j))); SEE(unpackUint4x16(d.x)); SEE(u64vec4(c.wz, d.x, 5)); SEE(i64vec2(a.y)); SEE(c[id % 4u]);

    uint64_t state = c.x | 0xfffffffeul;
    for (int k = 0; k < 3; k++) SEE(state++);
    int64_t drawn;
    advance(state, drawn); SEE(state); SEE(drawn);
    i64vec4 sum = a;
    sum.zx += b.xy; sum *= 3l; sum[id % 4u] >>= 5; sum--; SEE(sum);

    keys[id] = c.y; keys[id] += d.y; quads[id] = b; quads[id].y -= a.x;
    entries[id] = Entry(id, d.z, a.xyz); entries[id].triple.z *= 5l;
    SEE(entries[id] == Entry(id, d.z, a.xyz)); SEE(entries[id].triple.zx); SEE(quads[id]);
    wholes[id] = a.z; parts[2u * id + 1u] ^= 1; SEE(wholes[id]);
    staged[id] = d.xy;
    barrier();
    SEE(staged[(id + 1u) % 16u]);
}
