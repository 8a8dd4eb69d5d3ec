// A matrix product of integers, `other` times `source`, over one run of the inner axis.
// The iterator's `extra` is the number of the run. One invocation computes four results.
#version 450
#define HAS_OTHER
#include "operands.glsl"

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    ivec2 k_strides;  // in `source` and in `other`
    int depth;
    int run;
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    int first = at.extra.x * p.run;
    RESULT_VALUE sum = RESULT_VALUE(0);
    for (int k = first; k < min(first + p.run, p.depth); k++) {
        ivec2 along = k * p.k_strides;
        sum += load_other(at.other + along.y) * load_source(at.source + along.x);
    }
    store_result(at, sum);
}
