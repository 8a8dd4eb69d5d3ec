// Winograd's input transform, from an NHWC tensor; winograd.glsl describes the layout.
#version 450
#include "winograd.glsl"

layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Source { stored source[]; };

// Transforms the first SIDE elements.
float[6] transform(float d[6]) {
    if (OUT == 2) return float[6](d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1], 0, 0);
    float even_a = d[4] - B * B * d[2];
    float odd_a = d[3] - B * B * d[1];
    float even_b = d[4] - A * A * d[2];
    float odd_b = d[3] - A * A * d[1];
    return float[6](
        even_a - A * A * (d[2] - B * B * d[0]),
        even_a + A * odd_a,
        even_a - A * odd_a,
        even_b + B * odd_b,
        even_b - B * odd_b,
        d[5] - B * B * d[3] - A * A * odd_a);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint plane = p.count * pixel_size();
    if (id >= plane) return;
    uint tile = id / pixel_size();
    uint channel = id - tile * pixel_size();
    uvec3 corner = tile_corner(tile) - uvec3(p.pad, 0);
    uint first = ((corner.z * p.size.y + corner.y) * p.size.x + corner.x) * pixel_size() + channel;

    float rows[SIDE * SIDE];
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) {
            // Coordinates in the padding wrap around, so one comparison tests both edges.
            rows[y * SIDE + x] = 0;
            if (all(lessThan(corner.xy + uvec2(x, y), p.size)))
                rows[y * SIDE + x] = float(source[first + (y * p.size.x + x) * pixel_size()]);
        }
    }
    float line[6] = float[6](0, 0, 0, 0, 0, 0);
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) line[x] = rows[y * SIDE + x];
        line = transform(line);
        [[unroll]] for (uint x = 0; x < SIDE; x++) rows[y * SIDE + x] = line[x];
    }
    [[unroll]] for (uint x = 0; x < SIDE; x++) {
        [[unroll]] for (uint y = 0; y < SIDE; y++) line[y] = rows[y * SIDE + x];
        line = transform(line);
        [[unroll]] for (uint y = 0; y < SIDE; y++) result[(y * SIDE + x) * plane + id] = line[y];
    }
}
