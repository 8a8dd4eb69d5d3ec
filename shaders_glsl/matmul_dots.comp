// A matrix product as one dot product for each result, spread as reduction.glsl describes: for
// vectors and small matrices, where tiles would leave most of the GPU idle.
// `source` and `other` are the two matrices, with any strides; the walk's `extra` is the bias.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "activation.glsl"

#ifndef BIAS
#define BIAS 1
#endif

#if BIAS
layout(binding = 3) readonly buffer Bias { stored bias[]; };
#endif

vec4 term(Place entry) {
    return load_source(entry.source) * load_other(entry.other);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    vec4 activation;
    float alpha;
    float beta;
} p;

void main() {
    Share share = own_share(p.reduction);
    State total;
    if (!reduce(p.reduction, share, total) || share.slice != 0) return;
    vec4 value = p.alpha * total.value;
#if BIAS
    ivec4 at = share.item.extra;
    value += p.beta * vec4(bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
#endif
    store_result(share.item, activate(value, p.activation));
}
