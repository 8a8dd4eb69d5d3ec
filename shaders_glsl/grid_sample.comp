// Images in `source`, read at the positions in `other`, whose coordinates lie `apart` elements from
// each other. One invocation computes four channels at one position.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "sampling.glsl"

// With it, a position is so many pixels from its own origin. Without, the image spans -1 to 1.
#ifndef HAS_ORIGINS
#define HAS_ORIGINS 0
#endif

#if HAS_ORIGINS
layout(binding = 3) readonly buffer Origins { int origins[]; };
#endif

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    Image image;
    int apart;
} p;

float coordinate(Offsets at, int axis) {
    float given = load_other(at.other + axis * p.apart).x;
#if HAS_ORIGINS
    return float(origins[at.extra.x + axis]) + given;
#else
    // Rounded as PyTorch does it, which decides the nearest pixel at a tie.
    float size = float(p.image.size[axis]);
    precise float scaled = ALIGN_CORNERS ? (given + 1) * (size - 1) : (given + 1) * size - 1;
    return 0.5 * scaled;
#endif
}

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    vec3 position = vec3(coordinate(at, 0), 0, 0);
    if (RANK > 1) position.y = coordinate(at, 1);
    if (RANK > 2) position.z = coordinate(at, 2);
    store_result(at, interpolate(p.image, at.source, position));
}
