// Depthwise convolution with a large kernel; depthwise.glsl describes the data.
//
// SLICES invocations compute TW neighbouring pixels of one vec4 of channels. Each takes some rows
// of the kernel, so that a small layer has enough invocations, and waits for memory only once.
// The dilation along x is 1.
#version 450
#include "depthwise.glsl"

layout(constant_id = 0) const uint KW = 7;
layout(constant_id = 1) const uint TW = 4;
layout(constant_id = 2) const uint STRIDE_X = 1;
layout(constant_id = 3) const uint SLICES = 4;  // at most the kernel's rows
layout(constant_id = 4) const bool ONE_ROW = false;  // for each slice, so that there is no loop

const uint LANES = 32;
const uint SPAN = (TW - 1) * STRIDE_X + KW;

layout(local_size_x = LANES, local_size_y_id = 3) in;

shared vec4 shares[SLICES * TW * LANES];

void convolve() {
    uint lane = gl_LocalInvocationID.x;
    uint slice = gl_LocalInvocationID.y;
    uvec2 first = uvec2(own_strip() * TW, gl_WorkGroupID.y);
    uvec2 corner = first * p.stride - uvec2(p.pad);
    vec4 scale = source_scale * scales_and_biases[2 * c4];
    vec4 bias = slice == 0 ? scales_and_biases[2 * c4 + 1] : vec4(0);

    vec4 sums[TW];
    [[unroll]] for (uint i = 0; i < TW; i++) sums[i] = vec4(0);
    uint y = slice;
    do {
        vec4 line[SPAN];
        [[unroll]] for (uint x = 0; x < SPAN; x++)
            line[x] = load(corner + uvec2(x, y * p.dilation.y));
        [[unroll]] for (uint kx = 0; kx < KW; kx++) {
            vec4 weight = vec4(weights[(y * KW + kx) * pixel_size + c4]);
            [[unroll]] for (uint i = 0; i < TW; i++)
                sums[i] = fma(line[i * STRIDE_X + kx], weight, sums[i]);
        }
        y += SLICES;
    } while (!ONE_ROW && y < p.taps.y);
    [[unroll]] for (uint i = 0; i < TW; i++)
        shares[(slice * TW + i) * LANES + lane] = fma(sums[i], scale, bias);
    barrier();

    for (uint i = slice; i < TW; i += SLICES) {
        vec4 sum = shares[i * LANES + lane];
        [[unroll]] for (uint s = 1; s < SLICES; s++) sum += shares[(s * TW + i) * LANES + lane];
        finish(first + uvec2(i, 0), sum);
    }
}
