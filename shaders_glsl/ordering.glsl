// What the kernels that order a line's elements share. Beside each value they keep its position
// in the first launch's source: they read those if FROM_POSITIONS is 1, and write them as POSITION.

#include "lines.glsl"

#ifndef POSITION
#define POSITION int
#define FROM_POSITIONS 0
#endif

layout(binding = 2) writeonly buffer ResultPositions { POSITION result_positions[]; };
#if FROM_POSITIONS
layout(binding = 3) readonly buffer SourcePositions { int source_positions[]; };
#endif

layout(constant_id = 0) const bool LARGEST = true;  // whether large values come first
layout(constant_id = 1) const bool NAN_IS_LARGE = true;

// Keys are in a total order, which floats are not.
#if FLOATS
#define KEY int

KEY key_at(uint at) {
    int bits = floatBitsToInt(float(source[at]));
    int size = bits & 0x7fffffff;
    if (size > 0x7f800000) return NAN_IS_LARGE ? 0x7fffffff : -0x7fffffff;
    return bits < 0 ? -size : size;
}
#else
#define KEY VALUE

KEY key_at(uint at) {
    return source[at];
}
#endif

bool precedes(KEY a, KEY b) {
    return LARGEST ? a > b : a < b;
}

int position_at(uint at, uint index) {
#if FROM_POSITIONS
    return source_positions[at];
#else
    return int(index);
#endif
}
