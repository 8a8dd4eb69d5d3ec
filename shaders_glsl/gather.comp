// A copy whose position along one axis of `source` is read from `other`, a tensor of indices.
// One invocation moves four elements.
#version 450
#define HAS_OTHER
#include "operands.glsl"

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    int stride;  // of that axis
    int size;
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    // An index that is out of range has been reported, and must still stay inside the buffer.
    ivec4 index = clamp(ivec4(load_other(at.other)), 0, p.size - 1);
    store_result(at, load_source(at.source + index * p.stride));
}
