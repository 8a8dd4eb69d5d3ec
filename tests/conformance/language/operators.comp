#version 460
// Operators group as in C, and mix scalars, vectors and types.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

struct Item { vec2 at; bool on; int tags[2]; mat2 turn; };

void main() {
    int a = i.x, b = j.x, c = j.y & 15;
    SEE(a - (b - c)); SEE(a / ((c + 1) * 2)); SEE(- -a); SEE(-(a + b)); SEE(~-a); SEE(+a); SEE(a - - -b);
    SEE(a << (c >> 1)); SEE(a << c >> 1); SEE(a & b | c ^ a); SEE(a * c << 1 + 1); SEE(a < b != c > 3);
    SEE(ivec2(a < b, c > (3))); SEE(bvec2(a < c, b > c)); SEE(a < b >> 1); SEE(ivec2(a << 1, b >> 1));
    SEE(!p.x == p.y); SEE(p.x ^^ p.y ^^ p.z); SEE(p.x || p.y && !p.z); SEE(p.x ? p.y ? 1 : 2 : p.z ? 3 : 4);
    SEE(p.x ? a : u.x); SEE(p.x ? c : x.x); SEE(p.x ? i.xy : u.xy); SEE(p.y ? p.xy : q.xy);
    SEE(3 & i); SEE(u | 1); SEE(i ^ v.x); SEE(100 / ((j & 7) + 1)); SEE(u % 7); SEE(9u % ((v & 3u) + 1u));
    SEE(1 - x); SEE(x.x / positive); SEE((i & 7) * x.x); SEE(-u); SEE(u >> (j & 31)); SEE(i << (v.x & 31u));
    SEE(i == u); SEE(x.xy != vec2(x)); SEE(p == q); SEE(vec4(i.xy & 3, p.x, u.x & 1u)); SEE(bvec3(x)); SEE(float(y));
    SEE((i | 1) / (j | 2)); SEE(b / (-2 - c)); SEE(j / (c + 1)); SEE((i & 0x7FFFFFFF) % (c + 1)); SEE((b >> 9 & 0xFFFFF) % (c + 1) == 0);
    SEE(abs(i << (j & 31)) / ((j & 15) + 1)); SEE(i != j); SEE(p.xy != q.xy); SEE(u != u);
    ivec4 w = i;
    w &= 255; w |= 256; w ^= c; w %= 100; w /= 3; w <<= 2u; w >>= v & 1u; w++; SEE(w);
    uvec2 n = u.xy;
    n += i.xy; n *= -1; n -= c; SEE(n--); SEE(n);
    vec3 f = x.xyz;
    f += 1; f *= j.xyz & 3; f /= 2u; f.zx--; SEE(++f);
    Item one = Item(x.xy, p.x, int[](a, b), mat2(y)), two = one;
    two.turn[1][c & 1] += float(p.y);
    SEE(one == two); SEE(Item[](one, two) != Item[](one, one)); SEE((p.z ? one : two).turn[1]);
    SEE((p.x ? one.tags : int[](1, 2))[c & 1]); SEE((p.y ? mat2(x) : mat2(z))[0]);
    precise float sum = x.x * y.x + z.x;
    highp int high = a;
    SEE(sum); SEE(high);
}
