// Softmax over any axes of a tensor of any strides, spread as reduction.glsl describes.
#version 450
#define REVISITS
#include "operands.glsl"
#include "float_functions.glsl"

layout(constant_id = 0) const bool LOGARITHM = false;

vec4 term(Offsets entry) {
    return load_source(entry.source);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    uvec4 immediates[5];
} p;

#include "expression.glsl"

vec4 rescaled(Offsets entry, vec4 x, State total) {
    vec4 below = x - total.value;
    if (LOGARITHM) return evaluate(below - log_one_plus(total.spread));
    return evaluate(decay(below) / (1 + total.spread));
}

void main() {
    reduce_and_rescale(p.reduction);
}
