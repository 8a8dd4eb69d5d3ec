// A convolution as matrix products, one for each block of channel groups.
//
// The left matrix is never stored. It has a row for each position of the window, and along its
// depth the taps, then the block's input channels. The right matrix, `weights`, has a column for
// each phase and output channel. Depth and columns are counted in vec4s; tensors are NHWC.
//
// With PARTIAL, raw float32 sums are stored as [split][block][row][column] for a later kernel.
// With PAIRED, an input channel is a pair of halves, and each column of weights was divided by its
// scale; conv_elements.glsl says why.

#include "storage.glsl"
#include "value_range.glsl"

#ifndef PARTIAL
#define PARTIAL 0
#endif
#ifndef PAIRED
#define PAIRED 0
#endif

layout(constant_id = 20) const bool POINTWISE = false;  // row i of the left matrix is pixel i
layout(constant_id = 21) const bool PHASED = false;  // a transposed convolution with a stride
layout(constant_id = 22) const bool CROPPED = false;  // each line's last positions have no output
layout(constant_id = 23) const uint LANES = 4;  // of an input vec4, those that can hold data
layout(constant_id = 24) const bool PADDED = true;  // the output's last vec4 is not full
// Whether `weights` has zeros that are no part of the filters: between groups, or between taps.
layout(constant_id = 25) const bool SPARSE = false;

#if PARTIAL
layout(binding = 0) writeonly buffer Result { vec4 result[]; };
#else
layout(binding = 0) writeonly buffer Result { stored4 result[]; };
#endif
#if PAIRED
layout(binding = 5) readonly buffer Scales { vec4 scales[]; };
#endif

// Pairs are (x, y).
layout(push_constant) uniform Sizes {
    uvec4 immediates[5];
    uvec2 placement;
    uvec2 size;
    uvec2 positions;
    uvec2 out_size;
    uvec2 taps;
    uvec2 stride;
    uvec2 dilation;
    ivec2 pad;
    uvec2 phases;
    uvec2 crop;
    uint rows;
    uint depth;
    uint columns;
    uint blocks;
    uint split_depth;  // the depth that one invocation sums over
    uint in4;
    uint out4;
    uint block_in4;
    uint block_out4;
    uint out_channels;
    uint source_pixel;  // this and the next three are strides, in vec4s
    uint source_block;
    uint weight_row;
    uint weight_block;
#if QUANTIZED
    uvec2 quantizer;  // this and the next are quantized_layer.glsl's
    uint range_at;
    RANGE_FIELD
#endif
} p;

#if !PARTIAL
#include "conv_epilogue.glsl"
#endif

// A row's (x, y, image).
uvec3 position(uint row) {
    uint line = row / p.positions.x;
    uint image = line / p.positions.y;
    return uvec3(row - line * p.positions.x, line - image * p.positions.y, image);
}

// A row's first tap as (x, y, index in the source). Coordinates in the padding wrap around, so
// one unsigned comparison tests both edges. Rows past the end repeat the last.
uvec3 window(uint row, uint block) {
    row = min(row, p.rows - 1);
    if (POINTWISE) return uvec3(0, 0, row * p.source_pixel + block * p.source_block);
    uvec3 at = position(row);
    uvec2 corner = at.xy * p.stride - uvec2(p.pad);
    uint pixel = (at.z * p.size.y + corner.y) * p.size.x + corner.x;
    return uvec3(corner, pixel * p.source_pixel + block * p.source_block);
}

// The vec4s of input channels that a block may read: the last block may be short.
uint block_channels(uint block) {
    return p.in4 - block * p.block_in4;
}

// A depth as (tap x, tap y, channel vec4).
uvec3 cursor_at(uint k) {
    if (POINTWISE) return uvec3(0, 0, k);
    uint tap = k / p.block_in4;
    uint y = tap / p.taps.x;
    return uvec3(tap - y * p.taps.x, y, k - tap * p.block_in4);
}

// The sum of two cursors, by carrying, which is far cheaper than dividing again.
uvec3 advanced(uvec3 cursor, uvec3 by) {
    uvec3 sum = cursor + by;
    if (!POINTWISE) {
        if (sum.z >= p.block_in4) sum += uvec3(1, 0, -p.block_in4);
        if (sum.x >= p.taps.x) sum += uvec3(-p.taps.x, 1, 0);
    }
    return sum;
}

// What to add to a window to reach a cursor's element.
uvec3 displacement(uvec3 cursor) {
    if (POINTWISE) return cursor;
    uvec2 offset = cursor.xy * p.dilation;
    return uvec3(offset, (offset.y * p.size.x + offset.x) * p.source_pixel + cursor.z);
}

bool inside(uvec3 element) {
    return POINTWISE || all(lessThan(element.xy, p.size));
}

// What the outputs in one column have in common.
struct Column {
    vec4 scale;
    vec4 bias;
    uvec2 phase;
    uint first;  // its index in the result, in row or pixel 0
    bool wanted;
};

Column column_at(uint split, uint block, uint column) {
#if PAIRED
    vec4 scale = scales[block * p.columns + min(column, p.columns - 1)];
#else
    vec4 scale = vec4(1);
#endif
#if PARTIAL
    uint first = (split * p.blocks + block) * p.rows * p.columns + column;
    return Column(scale, vec4(0), uvec2(0), first, column < p.columns);
#else
    uint phase = PHASED ? column / p.block_out4 : 0;
    uint c4 = column + (block - phase) * p.block_out4;
    bool wanted = column < p.columns && c4 < p.out4;
    c4 = min(c4, p.out4 - 1);
    uvec2 xy = uvec2(phase % p.phases.x, phase / p.phases.x);
    return Column(scale * scales_and_biases[2 * c4], scales_and_biases[2 * c4 + 1], xy, c4, wanted);
#endif
}

vec4 checksum = vec4(0);  // of this invocation's sums, for conv_recompute.glsl

struct Output {
    vec4 value;
    uint index;
    bool wanted;  // not cropped
};

// What a finished sum becomes, in a column that is wanted. Rows past the end repeat the last.
//
// A kernel makes several outputs before it stores any, and with no branch between them. Only then
// does a driver start all their epilogues' loads together, and not wait for each in turn.
Output output_of(uint row, Column column, vec4 sum) {
    checksum += sum;
    row = min(row, p.rows - 1);
#if PARTIAL
    return Output(PAIRED == 1 ? sum * column.scale : sum, row * p.columns + column.first, true);
#else
    uint pixel = row;
    bool wanted = true;
    if (PHASED) {
        uvec3 at = position(row);
        uvec2 xy = at.xy * p.phases + column.phase - p.crop;
        wanted = all(lessThan(xy, p.out_size));
        pixel = wanted ? (at.z * p.out_size.y + xy.y) * p.out_size.x + xy.x : 0;
    } else if (CROPPED) {
        uint line = row / p.positions.x;
        uint x = row - line * p.positions.x;
        wanted = x < p.out_size.x;
        pixel = wanted ? line * p.out_size.x + x : 0;
    }
    uint index = pixel * p.out4 + column.first;
    vec4 value = epilogue(fma(sum, column.scale, column.bias), column.first, index);
    if (PADDED) value = clear_padding(value, column.first, p.out_channels);
    return Output(value, index + displaced(pixel), wanted);
#endif
}

void store(Output one) {
#if PARTIAL
    result[one.index] = one.value;
#else
    if (!(PHASED || CROPPED) || one.wanted) result[one.index] = stored4(one.value);
#endif
}

void finish(uint row, Column column, vec4 sum) {
    if (column.wanted && row < p.rows) store(output_of(row, column, sum));
}
