// A copy whose positions along two axes come from a table: padding, gathering, nearest resizing.
// The walk's `other` and `extra` are the table's rows for those axes; a negative entry fills.
// One invocation moves four elements.
#version 450
#include "operands.glsl"

layout(binding = 2) readonly buffer Positions { int positions[]; };

layout(push_constant) uniform Sizes {
    Walk walk;
    ivec2 strides;  // of the two axes in the source
    float fill;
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
    Place place = own_place(p.walk);
    if (place.lanes <= 0) return;
    ivec4 first = look_up(place.other);
    ivec4 second = look_up(place.extra);
    vec4 value = load_source(
        place.source + max(first, 0) * p.strides.x + max(second, 0) * p.strides.y);
    store_result(place, mix(value, vec4(p.fill), lessThan(min(first, second), ivec4(0))));
}
