// Depthwise convolution; depthwise.glsl describes the data.
//
// An invocation computes TW x TH neighbouring pixels of one vec4 of channels, and loads each input
// that they share once. Sharing needs a dilation of 1, so otherwise TW and TH are 1.
// KW = 0 takes the kernel's size from the push block instead, for those too large to unroll.
#version 450
#include "depthwise.glsl"

layout(constant_id = 0) const uint KW = 3;
layout(constant_id = 1) const uint KH = 3;
layout(constant_id = 2) const uint TW = 2;
layout(constant_id = 3) const uint TH = 2;
layout(constant_id = 4) const uint STRIDE_X = 1;
layout(constant_id = 5) const uint STRIDE_Y = 1;

layout(local_size_x = 128) in;

const uint SPAN_X = KW == 0 ? 1 : (TW - 1) * STRIDE_X + KW;
const uint SPAN_Y = KW == 0 ? 1 : (TH - 1) * STRIDE_Y + KH;

void convolve() {
    uvec2 first = uvec2(own_strip() * TW, gl_WorkGroupID.y * TH);
    if (first.x >= p.out_size.x) return;
    uvec2 corner = first * uvec2(STRIDE_X, STRIDE_Y) - uvec2(p.pad);

    vec4 scale = source_scale * scales_and_biases[2 * c4];
    vec4 bias = scales_and_biases[2 * c4 + 1];
    vec4 sums[TH * TW];
    [[unroll]] for (uint i = 0; i < TH * TW; i++) sums[i] = vec4(0);

    if (KW == 0) {
        for (uint tap = 0; tap < p.taps.x * p.taps.y; tap++) {
            vec4 value = load(corner + uvec2(tap % p.taps.x, tap / p.taps.x) * p.dilation);
            sums[0] = fma(value, vec4(weights[tap * pixel_size + c4]), sums[0]);
        }
    } else {
        vec4 taps[KW == 0 ? 1 : KH * KW];
        [[unroll]] for (uint y = 0; y < SPAN_Y; y++) {
            vec4 line[SPAN_X];
            [[unroll]] for (uint x = 0; x < SPAN_X; x++)
                line[x] = load(corner + uvec2(x, y) * p.dilation);
            [[unroll]] for (uint kx = 0; kx < KW; kx++) {
                if (y < KH) taps[y * KW + kx] = vec4(weights[(y * KW + kx) * pixel_size + c4]);
                [[unroll]] for (uint i = 0; i < TH * TW; i++) {
                    // Output rows further down reach this line with an earlier row of taps.
                    if (y - i / TW * STRIDE_Y < KH) {
                        vec4 weight = taps[(y - i / TW * STRIDE_Y) * KW + kx];
                        sums[i] = fma(line[i % TW * STRIDE_X + kx], weight, sums[i]);
                    }
                }
            }
        }
    }

    [[unroll]] for (uint i = 0; i < TH * TW; i++)
        finish(first + uvec2(i % TW, i / TW), fma(sums[i], scale, bias));
}
