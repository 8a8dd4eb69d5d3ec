// Layer, group and instance normalisation of a tensor of any strides, spread as reduction.glsl
// describes. `other` holds the scales, then the shifts.
#version 450
#define REVISITS
#define HAS_OTHER
#include "operands.glsl"
#include "float_functions.glsl"

layout(constant_id = 0) const bool CENTRED = true;  // whether the mean is subtracted

vec4 term(Offsets entry) {
    return load_source(entry.source);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    uvec4 immediates[5];
    float epsilon;
    int to_shift;
} p;

#include "expression.glsl"

RESULT_VALUE rescaled(Offsets entry, vec4 x, State total) {
    vec4 variance = total.spread / total.count;
    if (!CENTRED) variance += total.value * total.value;
    vec4 deviation = CENTRED ? x - total.value : x;
    vec4 scale = load_other(entry.other), shift = load_other(entry.other + p.to_shift);
#ifdef HELD_OPERANDS  // The expression is the whole formula.
    held = vec4[](variance, scale, shift);
    return evaluate(deviation);
#else
    return evaluate(deviation * inversesqrt(variance + p.epsilon) * scale + shift);
#endif
}

void main() {
    reduce_and_rescale(p.reduction);
}
