// Softmax over any axes of a tensor of any strides, spread as reduction.glsl describes.
// The last launch goes over its chunk of the entries again, to write them.
#version 450
#include "operands.glsl"
#include "activation.glsl"

layout(constant_id = 0) const bool LOGARITHM = false;

vec4 term(Place entry) {
    return load_source(entry.source);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes { Reduction reduction; } p;

void main() {
    Share share = own_share(p.reduction);
    State total;
    if (!reduce(p.reduction, share, total)) return;
    vec4 divisor = LOGARITHM ? log_one_plus(total.spread) : 1 + total.spread;
    uvec2 range = own_range(p.reduction, share, gl_WorkGroupID.y, p.reduction.entries.count);
    for (uint i = range.x; i < range.y; i += p.reduction.depth) {
        Place entry = entry_of(p.reduction, share.item, i);
        vec4 below = term(entry) - total.value;
        store_result(entry, LOGARITHM ? below - divisor : exp(below) / divisor);
    }
}
