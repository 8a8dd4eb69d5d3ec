// Winograd's output transform; winograd.glsl describes the layout.
#version 450
#include "winograd.glsl"
#include "winograd_outputs.glsl"
#include "winograd_direct.glsl"

layout(local_size_x = 128) in;

layout(binding = 5) readonly buffer Products { float products[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint pixel = pixel_size(p.out_channels);
    uint tile = id / pixel;
    if (tile >= p.count) return;
    [[unroll]] for (uint i = 0; i < SIDE * SIDE; i++)
        planes[i] = products[i * p.count * pixel + id];
    uint channel = id - tile * pixel;
    if (!planes_to_outputs(tile, channel)) convolve_directly(tile, channel);
}
