// The tensor that a strided kernel writes. RESULT is the type of its buffer's elements, which are
// vectors if RESULT_WIDE is 1, and RESULT_VALUE is that of four elements in registers.

#include "storage.glsl"
#include "iterator.glsl"
#include "value_range.glsl"

#ifndef RESULT
#define RESULT vec4
#define RESULT_WIDE 1
#define RESULT_VALUE vec4
#endif

layout(binding = 0) writeonly buffer Result { RESULT result[]; };

void store_result(Offsets at, RESULT_VALUE value) {
#if RESULT_WIDE
    value = mix(RESULT_VALUE(0), value, in_use(at.lanes));
    result[at.result.x >> 2] = RESULT(value);
    add_to_range(value);
#else
    [[unroll]] for (int lane = 0; lane < 4; lane++) {
        if (lane < at.lanes) {
            result[at.result[lane]] = RESULT(value[lane]);
            add_to_range(vec4(value[lane]));
        }
    }
#endif
}
