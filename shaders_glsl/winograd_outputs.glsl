// From one channel of a tile's planes to its outputs in an NHWC tensor.

#include "conv_epilogue.glsl"

layout(binding = 0) writeonly buffer Result { stored result[]; };
// [plane][input][output], where the filters' own nine taps follow the last plane.
layout(binding = 4) readonly buffer Weights { vec4 weights[]; };

// Transforms the first SIDE elements into the first OUT: result k weighs each by its point ^ k.
float[6] gather(float m[8]) {
    float transformed[6] = {m[0], 0, 0, 0, 0, 0};
    transformed[OUT - 1] = m[SIDE - 1];
    [[unroll]] for (uint i = 0; i < PAIRS; i++) {
        vec2 even_and_odd = vec2(m[2 * i + 1] + m[2 * i + 2], m[2 * i + 1] - m[2 * i + 2]);
        float power = 1;
        [[unroll]] for (uint k = 0; k < OUT; k++) {
            transformed[k] += power * even_and_odd[k % 2];
            power *= POINTS[PAIRS - 1][i];
        }
    }
    return transformed;
}

float scale;
float bias;

void load_scale_and_bias(uint channel) {
    scale = scales_and_biases[channel / 4 * 2][channel % 4];
    bias = scales_and_biases[channel / 4 * 2 + 1][channel % 4];
}

// Stores the sums of four pixels at (x, y) from `corner`, through the epilogue.
//
// Pixels past the edge stand on the last one, which spares a branch for each. They must be stored
// before it, so a tile is stored from its end.
void store_outputs(uvec3 corner, uvec4 x, uvec4 y, uint channel, vec4 sums) {
    uvec2 room = p.out_size - corner.xy;
    uint first = (corner.z * p.out_size.y + corner.y) * p.out_size.x + corner.x;
    uvec4 pixels = first + min(y, room.y - 1) * p.out_size.x + min(x, room.x - 1);
    uvec4 at = pixels * pixel_size(p.out_channels) + channel;
    vec4 values = epilogue(fma(sums, vec4(scale), vec4(bias)), ivec4(channel), ivec4(at));
    if (channel >= p.out_channels) values = vec4(0);
    [[unroll]] for (int k = 3; k >= 0; k--)
        result[at[k] + 4 * displaced(pixels[k])] = stored(values[k]);
}

// Transforms the planes and stores the outputs. Returns whether their sums were all finite.
bool planes_to_outputs(uint tile, uint channel) {
    load_scale_and_bias(channel);
    float line[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    float columns[SIDE][6];
    [[unroll]] for (uint x = 0; x < SIDE; x++) {
        [[unroll]] for (uint y = 0; y < SIDE; y++) line[y] = planes[y * SIDE + x];
        columns[x] = gather(line);
    }
    // The outputs in row-major order, four at a time as epilogue() takes them.
    vec4 outputs[OUT * OUT / 4];
    [[unroll]] for (uint y = 0; y < OUT; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) line[x] = columns[x][y];
        float row[6] = gather(line);
        [[unroll]] for (uint x = 0; x < OUT; x++)
            outputs[(y * OUT + x) / 4][(y * OUT + x) % 4] = row[x];
    }

    uvec3 corner = tile_corner(tile);
    const uint LAST = OUT * OUT - 1;
    [[unroll]] for (int i = int(LAST) / 4; i >= 0; i--) {
        uvec4 numbers = 4 * i + uvec4(0, 1, 2, 3);
        store_outputs(corner, numbers % OUT, numbers / OUT, channel, outputs[i]);
    }
    // Every plane reaches one of the corners.
    const uvec4 at = uvec4(0, OUT - 1, LAST - (OUT - 1), LAST);
    vec4 corners;
    [[unroll]] for (uint i = 0; i < 4; i++) corners[i] = outputs[at[i] / 4][at[i] % 4];
    return all_finite(corners);
}
