// From one channel of a tile's inputs to its planes. The includer declares the NHWC `source`.

// Transforms the first SIDE elements. Each result is the inputs' dot product with the coefficients
// of the polynomial that is zero at all the other points, applied a pair of roots at a time.
float[8] spread(float d[8]) {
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

// The planes are zero past the last tile and past the last channel.
void inputs_to_planes(uint tile, uint channel) {
    uint pixel = pixel_size(p.channels);
    uvec3 corner = tile_corner(tile) - uvec3(p.pad, 0);
    uint first = ((corner.z * p.size.y + corner.y) * p.size.x + corner.x) * pixel + channel;
    uvec2 size = uvec2(p.size.x, tile < p.count && channel < pixel ? p.size.y : 0);
    stored inputs[SIDE * SIDE];
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) {
            // Coordinates in the padding wrap around, so one comparison tests both edges.
            inputs[y * SIDE + x] = stored(0);
            if (all(lessThan(corner.xy + uvec2(x, y), size)))
                inputs[y * SIDE + x] = source[first + (y * p.size.x + x) * pixel];
        }
    }
    float line[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) line[x] = float(inputs[y * SIDE + x]);
        line = spread(line);
        [[unroll]] for (uint x = 0; x < SIDE; x++) planes[y * SIDE + x] = line[x];
    }
    [[unroll]] for (uint x = 0; x < SIDE; x++) {
        [[unroll]] for (uint y = 0; y < SIDE; y++) line[y] = planes[y * SIDE + x];
        line = spread(line);
        [[unroll]] for (uint y = 0; y < SIDE; y++) planes[y * SIDE + x] = line[y];
    }
}
