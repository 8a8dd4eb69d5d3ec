// The two ends of a convolution whose source is quantised, whichever kernel lies between them.
//
// The source's scale and zero point are given, or with DYNAMIC follow from its range. A
// FLOAT_SOURCE is quantised as it is loaded: over that range, or else by the steps of an
// expression, QUANTIZER. The kernel ends with value_range.glsl's finish_range().

layout(constant_id = 30) const bool INTEGER_RESULT = false;

#if DYNAMIC
layout(binding = 5) readonly buffer SourceRange { uint source_range[]; };
#else
layout(binding = 5) readonly buffer SourceScale { SCALE given_scale[]; };
layout(binding = 6) readonly buffer SourceZero { BYTE given_zero[]; };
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
}

// Four elements of the source as integers, and as steps from the zero point.
#if FLOAT_SOURCE && DYNAMIC
// As in saturated_steps(), but the range keeps the quotients small, so they are clamped once.
ivec4 whole_steps(vec4 x) {
    vec4 inverse = vec4(min(1 / source_scale, 3e38));
    vec4 estimate = x * inverse;
    vec4 quotient = fma(fma(-estimate, vec4(source_scale), x), inverse, estimate);
    int lowest = ROUNDER_BITS - source_zero;
    return clamp(floatBitsToInt(quotient + ROUNDER), lowest, lowest + 255) - ROUNDER_BITS;
}
#define integers(x) (whole_steps(vec4(x)) + source_zero)
#define steps(x) small_floats(whole_steps(vec4(x)))
#else
#if FLOAT_SOURCE
#undef WORD
#define WORD(index) p.quantizer[index]
BYTE4 quantized(vec4 x) {
    QUANTIZER
}
#define integers(x) ivec4(quantized(vec4(x)))
#else
#define integers(x) ivec4(x)
#endif
#define steps(x) small_floats(integers(x) - source_zero)
#endif

void store_result(uint index, vec4 value) {
    result[index] = INTEGER_RESULT ? stored4(nearest_integers(value)) : stored4(value);
    add_to_range(value);
}
