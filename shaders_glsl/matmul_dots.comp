// A matrix product as one dot product for each result, spread as reduction.glsl describes: for
// vectors and small matrices, where tiles would leave most of the GPU idle.
// `source` and `other` are the two matrices, with any strides.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "float_functions.glsl"

vec4 term(Offsets entry) {
    return load_source(entry.source) * load_other(entry.other);
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    StridedIterator operands;  // of the epilogue, over the reduction's items
    uvec4 immediates[5];
} p;

#include "expression.glsl"

void main() {
    Share share = own_share(p.reduction);
    State total;
    if (!reduce(p.reduction, share, total) || share.slice != 0) return;
    Offsets at = locate(p.operands, share.index, 0);
    store_result(share.item, evaluate(total.value, ivec4[SLOTS](at.result, at.source, at.other)));
}
