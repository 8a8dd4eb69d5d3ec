// One step of a reduction of integers along one axis: each result combines a run of the source.
// The iterator's `other` is the number of the run. One invocation computes four results.
#version 450
#include "operands.glsl"

const int SUM = 0, MAXIMUM = 1, MINIMUM = 2, PRODUCT = 3;
layout(constant_id = 0) const int MERGE = 0;

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    int stride;  // of the axis in the source
    int size;
    int run;
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    int first = at.other.x * p.run;
    SOURCE_VALUE total = load_source(at.source + first * p.stride);
    for (int i = first + 1; i < min(first + p.run, p.size); i++) {
        SOURCE_VALUE value = load_source(at.source + i * p.stride);
        if (MERGE == SUM) total += value;
        if (MERGE == MAXIMUM) total = max(total, value);
        if (MERGE == MINIMUM) total = min(total, value);
        if (MERGE == PRODUCT) total *= value;
    }
    store_result(at, total);
}
