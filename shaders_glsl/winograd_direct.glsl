// The outputs of a tile by direct convolution, where Winograd's sums were not finite.

// Two by two outputs at a time, which keeps the code and its registers few.
void convolve_directly(uint tile, uint channel) {
    load_scale_and_bias(channel);
    uint pixel = pixel_size(p.out_channels);
    uint matrix = pixel_size(p.channels) * pixel / 4;
    [[dont_unroll]] for (uint quad = 0; quad < QUADS; quad++) {
        uvec3 corner = tile_corner(tile) + uvec3(quad_offset(quad), 0);
        if (any(greaterThanEqual(corner.xy, p.out_size))) continue;
        vec4 sums = vec4(0);
        [[dont_unroll]] for (uint c = 0; c < p.channels; c++) {
            float inputs[4][4];
            [[unroll]] for (uint i = 0; i < 16; i++)
                inputs[i / 4][i % 4] = input_at(corner + uvec3(i % 4, i / 4, 0), c);
            uint first = SIDE * SIDE * matrix + (c * pixel + channel) / 4;
            [[unroll]] for (uint tap = 0; tap < 9; tap++) {
                float weight = weights[first + tap * matrix][channel % 4];
                [[unroll]] for (uint i = 0; i < 4; i++)
                    sums[i] += weight * inputs[tap / 3 + i / 2][tap % 3 + i % 2];
            }
        }
        store_outputs(corner, uvec4(0, 1, 0, 1), uvec4(0, 0, 1, 1), channel, sums);
    }
}
