// From one channel of a tile's inputs to its planes.

const uint TILE_INPUTS = SIDE * SIDE;
// How many times larger than the inputs of any one window a tile's largest input may be.
const float DYNAMIC_RANGE = 128;
// Zeros have no scale to compare with, and ordinary data has regions of them beside smaller values.
const float LARGEST_BESIDE_ZEROS = 512;

float largest;  // of the tile's inputs in this channel
uint faint_quads;  // a bit for each quad of outputs whose inputs in this channel are far smaller

// The windows of a quad have two by two inputs in common, which stand for all four of them.
void measure_range(stored inputs[TILE_INPUTS]) {
    stored common_inputs[QUADS];
    stored most = stored(0);
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) common_inputs[quad] = stored(0);
    [[unroll]] for (uint i = 0; i < TILE_INPUTS; i++) {
        const uint x = i % SIDE - 1;
        const uint y = i / SIDE - 1;
        const uint quad = (y / 2 * PAIRS + x / 2) % QUADS;
        if (x < OUT && y < OUT) common_inputs[quad] = max(common_inputs[quad], abs(inputs[i]));
        else most = max(most, abs(inputs[i]));
    }
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) most = max(most, common_inputs[quad]);
    largest = float(most);
    faint_quads = 0;
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
        float size = float(common_inputs[quad]);
        if (largest > (size == 0 ? LARGEST_BESIDE_ZEROS : DYNAMIC_RANGE * size))
            faint_quads |= 1u << quad;
    }
}

// Whether a quad that is faint in this channel is so in all. In sparse data, the first few
// channels nearly always show that it is not.
bool range_is_too_wide(uint tile) {
    [[dont_unroll]] while (faint_quads != 0) {
        uvec3 corner = tile_corner(tile) + uvec3(quad_offset(findLSB(faint_quads)), 0);
        faint_quads &= faint_quads - 1;
        bool faint = all(lessThan(corner.xy, p.out_size));
        [[dont_unroll]] for (uint c = 0; faint && c < p.channels; c += 4) {
            float size = 0;
            [[unroll]] for (uint i = 0; i < 16; i++) {
                uvec3 position = corner + uvec3(1 + i / 4 % 2, 1 + i / 8, 0);
                size = max(size, abs(input_at(position, c + i % 4)));
            }
            faint = largest > DYNAMIC_RANGE * size;
        }
        if (faint) return true;
    }
    return false;
}

#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)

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
    stored inputs[TILE_INPUTS];
    [[unroll]] for (uint y = 0; y < SIDE; y++) {
        [[unroll]] for (uint x = 0; x < SIDE; x++) {
            // Coordinates in the padding wrap around, so one comparison tests both edges.
            inputs[y * SIDE + x] = stored(0);
            if (all(lessThan(corner.xy + uvec2(x, y), size)))
                inputs[y * SIDE + x] = source[first + (y * p.size.x + x) * pixel];
        }
    }
    measure_range(inputs);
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
