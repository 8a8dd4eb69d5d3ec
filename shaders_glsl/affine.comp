// source * scale + shift, over tensors of any strides. `other` holds the scales, then the shifts.
// One invocation computes four elements.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "activation.glsl"

layout(push_constant) uniform Sizes {
    Walk walk;
    vec4 activation;
    int to_shift;
} p;

void main() {
    Place place = own_place(p.walk);
    if (place.lanes <= 0) return;
    vec4 scale = load_other(place.other);
    vec4 shift = load_other(place.other + p.to_shift);
    store_result(place, activate(load_source(place.source) * scale + shift, p.activation));
}
