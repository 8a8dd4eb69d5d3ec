// Row-major tensors as [outer][size][inner], for kernels that work on each line of `size` elements.
// The host's half is ops/lines.py. RESULT and SOURCE are the types of the buffers' elements, VALUE
// is that of one in a register, and FLOATS is 1 if that is float.

#include "storage.glsl"

#ifndef VALUE
#define RESULT float
#define SOURCE float
#define VALUE float
#define FLOATS 1
#endif

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Result { RESULT result[]; };
layout(binding = 1) readonly buffer Source { SOURCE source[]; };

struct Lines {
    uint count;  // of all invocations
    uint places;  // invocations on one line
    uint inner;
    uint source_size;
    uint result_size;
};

// A line's element i is `i * inner` past its start.
struct Line {
    uint source;
    uint result;
    uint outer;
    uint place;  // of this invocation on it
};

// Neighbouring invocations take neighbouring lines, and then neighbouring places.
Line own_line(Lines lines) {
    uint row = gl_GlobalInvocationID.x / lines.inner;
    uint across = gl_GlobalInvocationID.x - row * lines.inner;
    uint outer = row / lines.places;
    return Line(
        outer * lines.source_size * lines.inner + across,
        outer * lines.result_size * lines.inner + across, outer, row - outer * lines.places);
}
