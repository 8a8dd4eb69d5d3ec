// The tensors of a walk. RESULT, SOURCE and OTHER name the types of their buffers' elements, which
// are vectors where ..._WIDE is 1. A kernel that reads a second tensor defines HAS_OTHER first.

#include "storage.glsl"
#include "walk.glsl"

#ifndef RESULT
#define RESULT stored4
#define RESULT_WIDE 1
#define SOURCE stored4
#define SOURCE_WIDE 1
#define OTHER stored4
#define OTHER_WIDE 1
#endif

layout(binding = 0) writeonly buffer Result { RESULT result[]; };
layout(binding = 1) readonly buffer Source { SOURCE source[]; };

void store_result(Place place, vec4 value) {
#if RESULT_WIDE
    result[place.result.x >> 2] = RESULT(mix(vec4(0), value, in_use(place.lanes)));
#else
    [[unroll]] for (int lane = 0; lane < 4; lane++) {
        if (lane < place.lanes) result[place.result[lane]] = RESULT(value[lane]);
    }
#endif
}

vec4 load_source(ivec4 at) {
#if SOURCE_WIDE
    return vec4(source[at.x >> 2]);
#else
    return vec4(source[at.x], source[at.y], source[at.z], source[at.w]);
#endif
}

#ifdef HAS_OTHER
layout(binding = 2) readonly buffer Other { OTHER other[]; };

vec4 load_other(ivec4 at) {
#if OTHER_WIDE
    return vec4(other[at.x >> 2]);
#else
    return vec4(other[at.x], other[at.y], other[at.z], other[at.w]);
#endif
}
#endif
