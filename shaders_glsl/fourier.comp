// One pass of Stockham's FFT along lines, of any radix. An element is one real number, or the real
// and the imaginary part side by side.
// One invocation computes one element, as a sum of `radix` others times roots of unity.
#version 450
#include "lines.glsl"

layout(constant_id = 0) const uint SOURCE_PARTS = 2;
layout(constant_id = 1) const uint RESULT_PARTS = 2;
// Whether the source is the first half of a real signal's spectrum, and the rest its mirror image.
layout(constant_id = 2) const bool MIRRORED = false;

// The roots of unity, then any factors for the source's and for the result's elements.
layout(binding = 2) readonly buffer Table { vec2 table[]; };

layout(push_constant) uniform Sizes {
    Lines lines;
    uint size;  // of the transform
    uint radix;
    uint span;  // the product of the earlier radices
    uint signal;  // elements of the source that count: zeros follow
    uint source_factors;  // where they begin in the table, or 0 if there are none
    uint result_factors;
    float scale;
} p;

vec2 multiply(vec2 a, vec2 b) {
    precise vec2 product = a.x * b + a.y * vec2(-b.y, b.x);
    return product;
}

vec2 element(Line line, uint index) {
    bool mirror = MIRRORED && 2 * index > p.signal;
    uint stored_at = mirror ? p.signal - index : index;
    if (index >= p.signal || stored_at >= p.lines.source_size) return vec2(0);
    uint at = SOURCE_PARTS * (line.source + stored_at * p.lines.inner);
    vec2 x = vec2(source[at], 0);
    if (SOURCE_PARTS == 2) x.y = float(source[at + 1]) * (mirror ? -1 : 1);
    return p.source_factors == 0 ? x : multiply(x, table[p.source_factors + index]);
}

void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
    uint period = p.span * p.radix;
    uint first = line.place / period * p.span + line.place % p.span;
    uint apart = p.size / p.radix;
    uint turn = line.place % period * (p.size / period);

    precise vec2 total = element(line, first);
    uint root = 0;
    for (uint i = 1; i < p.radix; i++) {
        root += turn;
        if (root >= p.size) root -= p.size;
        total += multiply(element(line, first + i * apart), table[root]);
    }
    if (p.result_factors != 0) total = multiply(total, table[p.result_factors + line.place]);
    total *= p.scale;
    result[RESULT_PARTS * gl_GlobalInvocationID.x] = RESULT(total.x);
    if (RESULT_PARTS == 2) result[2 * gl_GlobalInvocationID.x + 1] = RESULT(total.y);
}
