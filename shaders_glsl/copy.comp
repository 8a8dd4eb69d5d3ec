// A copy between any two sets of strides, and between float32 and float16: a change of layout, a
// transposition, a slice, a broadcast, or a piece of a concatenation.
// One invocation moves four elements.
#version 450
#include "operands.glsl"

layout(push_constant) uniform Sizes { StridedIterator iterator; } p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes > 0) store_result(at, load_source(at.source));
}
