// Softmax of rows, spread as rows.glsl describes. softmax.comp takes all other cases.
#version 450
#include "operands.glsl"
#include "float_functions.glsl"
#include "rows.glsl"

layout(constant_id = 0) const bool LOGARITHM = false;

layout(push_constant) uniform Sizes {
    Rows rows;
    uvec4 immediates[5];
} p;

#include "expression.glsl"

void main() {
    Offsets row = own_row(p.rows);

    vec4 x[QUADS];
    vec4 peaks = vec4(-3.4028234e38);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(p.rows, row, i);
        x[i] = load_source(at.source);
        peaks = choose(in_use(at.lanes), max(peaks, x[i]), peaks);
    }
    float peak = merge_row(0, true, max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)));

    // For a logarithm the largest entries are counted apart, or the others would be lost beside 1.
    vec4 sums = vec4(0);
    vec4 counts = vec4(0);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        bvec4 used = in_use(own_quad(p.rows, row, i).lanes);
        vec4 below = x[i] - peak;
        vec4 power = choose(used, decay(below), vec4(0));
        vec4 ones = LOGARITHM ? choose(equal(below, vec4(0)), power, vec4(0)) : vec4(0);
        counts += ones;
        sums += power - ones;
        x[i] = LOGARITHM ? below : power;
    }
    float sum = row_sum(1, sums);
    float term = LOGARITHM ? log_one_plus(vec4(row_sum(2, counts) - 1 + sum)).x : 1 / sum;

    if (row.lanes == 0) return;
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(p.rows, row, i);
        if (at.lanes > 0) store_result(at, evaluate(LOGARITHM ? x[i] - term : x[i] * term));
    }
}
