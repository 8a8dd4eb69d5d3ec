// Normalisation along the lanes, for rows short enough to stay in registers: each is read once.
// SHARERS invocations divide a row, and each holds QUADS vectors of it. `other` holds the scales,
// then the shifts. normalize.comp takes all other cases.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "float_functions.glsl"

layout(constant_id = 0) const bool CENTRED = true;  // whether the mean is subtracted
#ifndef SHARERS
#define SHARERS 32  // a multiple of 4
#define QUADS 2
#endif

layout(push_constant) uniform Sizes {
    StridedIterator rows;
    ivec4 lane_strides;
    uvec4 immediates[4];
    int length;
    float epsilon;
    int to_shift;
} p;

#include "expression.glsl"

shared float shares[2][THREADS];

// The mean over a row, from each sharer's part of the sum. Each `turn` has memory of its own.
float row_mean(int turn, vec4 part) {
    int thread = int(gl_LocalInvocationID.x);
    shares[turn][thread] = dot(part, vec4(1));
    barrier();
    vec4 sums = vec4(0);
    [[unroll]] for (int i = 0; i < SHARERS; i += 4) {
        int at = thread / SHARERS * SHARERS + i;
        sums += vec4(shares[turn][at], shares[turn][at + 1], shares[turn][at + 2], shares[turn][at + 3]);
    }
    return dot(sums, vec4(1)) / p.length;
}

// This invocation's vector number `i` of a row. Past the row's end it has no lanes.
Offsets own_quad(Offsets row, int i) {
    int first = 4 * (int(gl_LocalInvocationID.x) % SHARERS + i * SHARERS);
    ivec4 lanes = min(first + ivec4(0, 1, 2, 3), p.length - 1);
    return Offsets(
        row.result + lanes * p.lane_strides.x, row.source + lanes * p.lane_strides.y,
        row.other + lanes * p.lane_strides.z, ivec4(0), p.length - first);
}

void main() {
    uint index = gl_GlobalInvocationID.x / SHARERS;
    Offsets row = locate(p.rows, min(index, p.rows.count - 1), 0);

    vec4 x[QUADS];
    vec4 sum = vec4(0);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(row, i);
        x[i] = mix(vec4(0), load_source(at.source), in_use(at.lanes));
        sum += x[i];
    }
    float mean = 0;
    if (CENTRED) mean = row_mean(0, sum);

    vec4 squares = vec4(0);
    [[unroll]] for (int i = 0; i < QUADS; i++) {
        x[i] = mix(vec4(0), x[i] - mean, in_use(own_quad(row, i).lanes));
        squares += x[i] * x[i];
    }
    float factor = inversesqrt(row_mean(1, squares) + p.epsilon);

    [[unroll]] for (int i = 0; i < QUADS; i++) {
        Offsets at = own_quad(row, i);
        if (index < p.rows.count && at.lanes > 0) {
            vec4 value = x[i] * factor * load_other(at.other) + load_other(at.other + p.to_shift);
            store_result(at, evaluate(value, ivec4[SLOTS](ivec4(0), ivec4(0), ivec4(0))));
        }
    }
}
