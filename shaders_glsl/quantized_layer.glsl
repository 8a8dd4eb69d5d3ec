// The two ends of a convolution whose source is quantised, whichever kernel lies between them.
//
// The source's scale and zero point are given, or with DYNAMIC follow from its range. Then it may
// be floats still, which are quantised as they are loaded, and with MEASURE the kernel finds the
// range of its own result, for the next layer.

layout(constant_id = 30) const bool INTEGER_RESULT = false;

#if DYNAMIC
layout(binding = 5) readonly buffer SourceRange { uint source_range[]; };
#else
layout(binding = 5) readonly buffer SourceScale { SCALE given_scale[]; };
layout(binding = 6) readonly buffer SourceZero { BYTE given_zero[]; };
#endif

#if MEASURE
#include "value_range.glsl"
#endif

float source_scale;
int source_zero;

void start_layer() {
#if DYNAMIC
    uvec4 below = uvec4(source_range[p.range_at]);
    uvec4 above = uvec4(source_range[p.range_at + 1]);
    source_scale = range_scale(below, above).x;
    source_zero = int(range_zero(below, above).x);
#else
    source_scale = float(given_scale[0]);
    source_zero = int(given_zero[0]);
#endif
#if MEASURE
    start_range();
#endif
}

// The integers that four elements of the source stand for.
#if FLOAT_SOURCE
#define integers(x) saturated_steps(vec4(x), vec4(source_scale), ivec4(source_zero), 0, 8)
#else
#define integers(x) ivec4(x)
#endif

void store_result(uint index, vec4 value) {
    // Added to 1.5 * 2^23, a whole number lies in the low bits, with no slow conversion.
    stored4 kept = INTEGER_RESULT ? stored4(floatBitsToInt(value + 12582912.0)) : stored4(value);
    result[index] = kept;
#if MEASURE
    add_to_range(vec4(kept));
#endif
}

void finish_layer() {
#if MEASURE
    finish_range();
#endif
}
