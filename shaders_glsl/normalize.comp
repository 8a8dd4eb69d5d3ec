// Layer, group and instance normalisation of a tensor of any strides, spread as reduction.glsl
// describes. `other` holds the scales, then the shifts.
// The last launch goes over its chunk of the entries again, to write them.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "activation.glsl"

vec4 term(Place entry) {
    return load_source(entry.source);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    vec4 activation;
    float epsilon;
    int to_shift;
} p;

void main() {
    Share share = own_share(p.reduction);
    State total;
    if (!reduce(p.reduction, share, total)) return;
    vec4 factor = inversesqrt(total.spread / total.count + p.epsilon);
    uvec2 range = own_range(p.reduction, share, gl_WorkGroupID.y, p.reduction.entries.count);
    for (uint i = range.x; i < range.y; i += p.reduction.depth) {
        Place entry = entry_of(p.reduction, share.item, i);
        vec4 standard = (term(entry) - total.value) * factor;
        vec4 value = standard * load_other(entry.other) + load_other(entry.other + p.to_shift);
        store_result(entry, activate(value, p.activation));
    }
}
