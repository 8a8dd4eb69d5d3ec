// Winograd's input transform, from an NHWC tensor; winograd.glsl describes the layout.
#version 450
#include "winograd.glsl"

layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Source { stored source[]; };

// Transforms the first SIDE elements. Each result is the inputs' dot product with the coefficients
// of the polynomial that is zero at all the other points, applied a pair of roots at a time.
float[8] transform(float d[8]) {
    float transformed[8] = d;
    [[unroll]] for (uint i = 0; i < PAIRS; i++) {
        float rest[8] = d;
        [[unroll]] for (uint j = 1; j < PAIRS; j++) {
            float other = POINTS[PAIRS - 1][(i + j) % PAIRS];
            [[unroll]] for (uint k = 0; k < SIDE - 2 * j; k++)
                rest[k] = rest[k + 2] - other * other * rest[k];
        }
        float point = POINTS[PAIRS - 1][i];
        transformed[2 * i + 1] = rest[2] + point * rest[1];
        transformed[2 * i + 2] = rest[2] - point * rest[1];
        if (i == 0) {
            transformed[0] = rest[2] - point * point * rest[0];
            transformed[SIDE - 1] = rest[3] - point * point * rest[1];
        }
    }
    return transformed;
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
    float line[8] = {0, 0, 0, 0, 0, 0, 0, 0};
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
