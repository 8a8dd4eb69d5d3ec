// The tensors that a strided kernel reads, whose types are named as result.glsl names the result's.
// A kernel that reads a second tensor defines HAS_OTHER first.

#include "result.glsl"

#ifndef SOURCE
#define SOURCE vec4
#define SOURCE_WIDE 1
#define SOURCE_VALUE vec4
#endif

layout(binding = 1) readonly buffer Source { SOURCE source[]; };

SOURCE_VALUE load_source(ivec4 at) {
#if SOURCE_WIDE
    return SOURCE_VALUE(source[at.x >> 2]);
#else
    return SOURCE_VALUE(source[at.x], source[at.y], source[at.z], source[at.w]);
#endif
}

#ifdef HAS_OTHER
#ifndef OTHER
#define OTHER vec4
#define OTHER_WIDE 1
#define OTHER_VALUE vec4
#endif

layout(binding = 2) readonly buffer Other { OTHER other[]; };

OTHER_VALUE load_other(ivec4 at) {
#if OTHER_WIDE
    return OTHER_VALUE(other[at.x >> 2]);
#else
    return OTHER_VALUE(other[at.x], other[at.y], other[at.z], other[at.w]);
#endif
}
#endif
