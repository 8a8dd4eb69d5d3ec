// A prefix sum, product or log-sum-exp along lines. One invocation goes through one run of a line.
// With TOTALS it stores only the run's total. With CARRIED it begins from what all the runs before
// it come to, which is the scan of their totals.
#version 450
#include "lines.glsl"

#ifndef CARRIED
#define CARRIED 0
#endif

const int SUM = 0, PRODUCT = 1, LOG_SUM_EXP = 2;
layout(constant_id = 0) const int KIND = 0;
layout(constant_id = 1) const bool TOTALS = false;
layout(constant_id = 2) const bool EXCLUSIVE = false;
layout(constant_id = 3) const bool REVERSE = false;

layout(push_constant) uniform Sizes {
    Lines lines;
    uint run;
} p;

#if CARRIED
layout(binding = 2) readonly buffer Carries { VALUE carries[]; };
#endif

#if FLOATS
#include "float_functions.glsl"
#endif

VALUE identity() {
#if FLOATS
    if (KIND == LOG_SUM_EXP) return uintBitsToFloat(0xff800000u);
#endif
    return VALUE(KIND == PRODUCT);
}

VALUE combine(VALUE a, VALUE b) {
#if FLOATS
    if (KIND == LOG_SUM_EXP) return log_add_exp(vec4(a), vec4(b)).x;
#endif
    return KIND == PRODUCT ? a * b : a + b;
}

void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
#if CARRIED
    VALUE total = carries[gl_GlobalInvocationID.x];
#else
    VALUE total = identity();
#endif
    uint end = min((line.place + 1) * p.run, p.lines.source_size);
    for (uint i = line.place * p.run; i < end; i++) {
        uint along = (REVERSE ? p.lines.source_size - 1 - i : i) * p.lines.inner;
        VALUE before = total;
        total = combine(total, VALUE(source[line.source + along]));
        if (!TOTALS) result[line.result + along] = RESULT(EXCLUSIVE ? before : total);
    }
    if (TOTALS) result[gl_GlobalInvocationID.x] = RESULT(total);
}
