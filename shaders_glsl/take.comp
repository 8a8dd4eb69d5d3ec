// A copy whose positions along two axes come from a table: padding, gathering, nearest resizing.
// The iterator's `other` and `extra` are the table's rows for those axes; a negative entry fills.
// One invocation moves four elements.
#version 450
#include "operands.glsl"

layout(binding = 2) readonly buffer Positions { int positions[]; };
layout(binding = 3) readonly buffer Fill { SOURCE fill; };

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    ivec2 strides;  // of the two axes in the source
} p;

ivec4 look_up(ivec4 rows) {
#if SOURCE_WIDE
    // Lanes that lie side by side in the source run along neither axis.
    return ivec4(positions[rows.x]);
#else
    return ivec4(positions[rows.x], positions[rows.y], positions[rows.z], positions[rows.w]);
#endif
}

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    ivec4 first = look_up(at.other);
    ivec4 second = look_up(at.extra);
    SOURCE_VALUE value = load_source(
        at.source + max(first, 0) * p.strides.x + max(second, 0) * p.strides.y);
    store_result(at, mix(value, SOURCE_VALUE(fill), lessThan(min(first, second), ivec4(0))));
}
