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
    vec4 standard = CENTRED
        ? (x - total.value) * inversesqrt(variance + p.epsilon)
        : x * inversesqrt(variance + total.value * total.value + p.epsilon);
    vec4 value = standard * load_other(entry.other) + load_other(entry.other + p.to_shift);
    return evaluate(value);
}

void main() {
    reduce_and_rescale(p.reduction);
}
