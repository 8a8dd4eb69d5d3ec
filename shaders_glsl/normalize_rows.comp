// Normalisation of rows, spread as rows.glsl describes. `other` holds the scales, then the shifts.
// normalize.comp takes all other cases.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "float_functions.glsl"
#include "rows.glsl"

layout(constant_id = 0) const bool CENTRED = true;  // whether the mean is subtracted

layout(push_constant) uniform Sizes {
    Rows rows;
    uvec4 immediates[5];
    float epsilon;
    int to_shift;
    RANGE_FIELD
} p;

#include "expression.glsl"

void normalize_row() {
    Offsets row = own_row(p.rows);

    vec4 x[QUADS];
    vec4 sum = vec4(0);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(p.rows, row, i);
        x[i] = mix(vec4(0), load_source(at.source), in_use(at.lanes));
        sum += x[i];
    }
    float mean = 0;
    if (CENTRED) mean = row_sum(0, sum) / p.rows.size;

    vec4 squares = vec4(0);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        x[i] = mix(vec4(0), x[i] - mean, in_use(own_quad(p.rows, row, i).lanes));
        squares += x[i] * x[i];
    }
    float variance = row_sum(1, squares) / p.rows.size;
    float factor = inversesqrt(variance + p.epsilon);

    if (row.lanes == 0) return;
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(p.rows, row, i);
        if (at.lanes > 0) {
            vec4 scale = load_other(at.other), shift = load_other(at.other + p.to_shift);
#ifdef HELD_OPERANDS  // The expression is the whole formula.
            held = vec4[](vec4(variance), scale, shift);
            store_result(at, evaluate(x[i]));
#else
            store_result(at, evaluate(x[i] * factor * scale + shift));
#endif
        }
    }
}

void main() {
    normalize_row();
    finish_range(p.measured_at);
}
