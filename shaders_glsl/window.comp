// Pooling and interpolation along two axes of a tensor of any strides. The iterator's `other` and
// `extra` are the rows of the tables that describe the window on the outer and the inner axis.
// One invocation computes four elements that have the same window.
#version 450
#include "operands.glsl"
#include "float_functions.glsl"

const int MAX = 0, AVERAGE = 1, WEIGHTED = 2, SUM = 3;
layout(constant_id = 0) const int KIND = 0;
layout(constant_id = 1) const bool TO_INTEGERS = false;

// A window's first position, and its number of taps.
layout(binding = 2) readonly buffer Spans { ivec2 spans[]; };
// Rows of `width`: a weight for each tap, or for an average the divisor of their sum.
layout(binding = 3) readonly buffer Weights { float weights[]; };

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    ivec2 strides;  // of the two axes in the source
    ivec2 steps;  // positions from tap to tap
    int width;
    float fill;  // the result of an empty window
    vec2 range;  // of an integer result
    RANGE_FIELD
} p;

void store_rounded(Offsets at, vec4 value) {
    if (TO_INTEGERS) value = clamp(roundEven(value), p.range.x, p.range.y);
    store_result(at, RESULT_VALUE(value));
}

void slide() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    ivec2 outer = spans[at.other.x];
    ivec2 inner = spans[at.extra.x];
    if (outer.y == 0 || inner.y == 0) {
        store_rounded(at, vec4(p.fill));
        return;
    }

    ivec4 corner = at.source + outer.x * p.strides.x + inner.x * p.strides.y;
    ivec2 apart = p.steps * p.strides;
    ivec2 rows = ivec2(at.other.x, at.extra.x) * p.width;
    vec4 total = KIND == MAX ? vec4(load_source(corner)) : vec4(0);
    for (int i = 0; i < outer.y; i++) {
        for (int j = 0; j < inner.y; j++) {
            vec4 value = vec4(load_source(corner + i * apart.x + j * apart.y));
            if (KIND == MAX) {
                total = maximum(total, value);
            } else if (KIND == AVERAGE || KIND == SUM) {
                total += value;
            } else {
                total += weights[rows.x + i] * weights[rows.y + j] * value;
            }
        }
    }
    if (KIND == AVERAGE) total = rounded_quotient(total, vec4(weights[rows.x] * weights[rows.y]));
    store_rounded(at, total);
}

void main() {
    slide();
    finish_range(p.measured_at);
}
