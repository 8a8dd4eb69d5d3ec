// What the kernels of Winograd's F(OUT x OUT, 3 x 3) share.
//
// The output is cut into tiles of OUT x OUT pixels, each computed from SIDE x SIDE inputs. Between
// the transforms, data is float32 [SIDE * SIDE][tile][channel], for a run of `count` tiles.
// One invocation transforms one channel of one tile.
//
// The transforms mix all of a tile's inputs, so a huge one would drown outputs whose windows do not
// hold it. Such a tile is marked with a NaN in its first plane, which the products carry to every
// output channel. Tiles whose sums are not finite are then convolved directly.

#include "storage.glsl"

layout(constant_id = 0) const uint OUT = 4;  // 2, 4 or 6
const uint SIDE = OUT + 2;

// The polynomials are evaluated at 0, at plus and minus each of the first PAIRS points, and at
// infinity. These points lose the fewest bits. ops/conv/winograd.py has the same values.
const uint PAIRS = OUT / 2;
const float POINTS[3][3] = {{1, 0, 0}, {0.625, 1.5, 0}, {0.5, 1, 2}};

const uint QUADS = PAIRS * PAIRS;  // of two by two outputs, in a tile

// Pairs are (x, y).
layout(push_constant) uniform Sizes {
    uvec4 immediates[5];
    uvec2 placement;
    uvec2 size;
    uvec2 out_size;
    uvec2 tiles;  // in one image
    ivec2 pad;
    uint first;
    uint count;
    uint channels;
    uint out_channels;
} p;

layout(binding = 3) readonly buffer Source { stored source[]; };

float planes[SIDE * SIDE];  // of one channel of one tile

// The elements in one pixel.
uint pixel_size(uint channels) {
    return (channels + 3) / 4 * 4;
}

// The first output of a tile of the run, as (x, y, image).
uvec3 tile_corner(uint tile) {
    uint line = (p.first + tile) / p.tiles.x;
    uint image = line / p.tiles.y;
    uvec2 xy = uvec2(p.first + tile - line * p.tiles.x, line - image * p.tiles.y);
    return uvec3(xy * OUT, image);
}

uvec2 quad_offset(uint quad) {
    return 2 * uvec2(quad % PAIRS, quad / PAIRS);
}

// The first input of the window of the output at (x, y, image). It is zero in the padding.
float input_at(uvec3 position, uint channel) {
    uvec2 xy = position.xy - uvec2(p.pad);
    if (any(greaterThanEqual(xy, p.size))) return 0.0;
    uint pixel = (position.z * p.size.y + xy.y) * p.size.x + xy.x;
    return float(source[pixel * pixel_size(p.channels) + channel]);
}
