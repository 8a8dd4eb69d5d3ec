// Winograd's input transform, from an NHWC tensor; winograd.glsl describes the layout.
//
// With narrow weights, the first invocations transform those, which saves a dispatch.
#version 450
#include "winograd.glsl"
#include "winograd_inputs.glsl"
#ifdef BITS
#include "winograd_weights.glsl"
#endif

layout(local_size_x = 128) in;

layout(binding = 0) writeonly buffer Result { float result[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
#ifdef BITS
    if (id < filter_count()) {
        transform_filter(id);
        return;
    }
    id -= filter_count();
#endif
    uint pixel = pixel_size(p.channels);
    uint tile = id / pixel;
    if (tile >= p.count) return;
    inputs_to_planes(tile, id - tile * pixel);
    [[unroll]] for (uint i = 0; i < SIDE * SIDE; i++) result[i * p.count * pixel + id] = planes[i];
    if (range_is_too_wide(tile)) result[id] = NOT_A_NUMBER;
}
