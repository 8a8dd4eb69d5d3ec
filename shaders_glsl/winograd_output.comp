// Winograd's output transform, with bias, residual and activation, into an NHWC tensor;
// winograd.glsl describes the layout.
#version 450
#include "winograd.glsl"
#include "activation.glsl"

layout(constant_id = 1) const bool RESIDUAL = false;

layout(binding = 0) writeonly buffer Result { stored result[]; };
layout(binding = 1) readonly buffer BiasAndSlopes { float bias_and_slopes[]; };
layout(binding = 2) readonly buffer Residual { stored residual[]; };
layout(binding = 3) readonly buffer Products { float products[]; };

// Transforms the first SIDE elements into the first OUT lanes.
vec4 transform(float m[6]) {
    float sum_a = m[1] + m[2];
    float difference_a = A * (m[1] - m[2]);
    if (OUT == 2) return vec4(m[0] + sum_a, difference_a + m[3], 0, 0);
    float sum_b = m[3] + m[4];
    float difference_b = B * (m[3] - m[4]);
    return vec4(
        m[0] + sum_a + sum_b,
        difference_a + difference_b,
        A * A * sum_a + B * B * sum_b,
        A * A * difference_a + B * B * difference_b + m[5]);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint plane = p.count * pixel_size();
    if (id >= plane) return;
    uint tile = id / pixel_size();
    uint channel = id - tile * pixel_size();
    float bias = bias_and_slopes[channel / 4 * 4 + channel];
    float slope = bias_and_slopes[channel / 4 * 4 + channel + 4];

    float line[6] = float[6](0, 0, 0, 0, 0, 0);
    vec4 columns[SIDE];
    [[unroll]] for (uint x = 0; x < SIDE; x++) {
        [[unroll]] for (uint y = 0; y < SIDE; y++) line[y] = products[(y * SIDE + x) * plane + id];
        columns[x] = transform(line);
    }

    uvec3 corner = tile_corner(tile);
    uint first = ((corner.z * p.size.y + corner.y) * p.size.x + corner.x) * pixel_size() + channel;
    [[unroll]] for (uint y = 0; y < OUT; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) line[x] = columns[x][y];
        vec4 row = transform(line) + bias;
        uvec4 at = first + (y * p.size.x + uvec4(0, 1, 2, 3)) * pixel_size();
        uint width = corner.y + y < p.size.y ? p.size.x - corner.x : 0;
        [[unroll]] for (uint x = 0; x < OUT; x++) {
            if (RESIDUAL && x < width) row[x] += float(residual[at[x]]);
        }
        row = activate(row, vec4(slope), p.activation);
        if (channel >= p.channels) row = vec4(0);
        [[unroll]] for (uint x = 0; x < OUT; x++) {
            if (x < width) result[at[x]] = stored(row[x]);
        }
    }
}
