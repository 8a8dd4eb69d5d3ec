// Convolution of halves on tensor cores. implicit_gemm.glsl describes the matrices, and
// cooperative_gemm.glsl how a workgroup computes its tile of one block.
//
// `weights` is [block][panel][column][pack], where a panel is PANEL packs of the depth, so that a
// workgroup reads whole cache lines whatever its step is.
//
// With several TAPS, the sizes are those of a window one tap wide, which the tile slides along x.
// Each line of positions then ends in some that have no output, and read the padding.
//
// With TWO_HALVES, tensors are float32. A vec4 of the source is staged as a pack of two_halves.glsl's
// factors, and decode_weights.comp has made packs to match.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#undef HALF
#ifndef TWO_HALVES
#define HALF 1
#endif
#include "implicit_gemm.glsl"
#include "cooperative_gemm.glsl"
#include "conv_recompute.glsl"

// With PACKED, an input channel is a pair of halves, so that the depth counts packs. Otherwise a
// pack is two vec4s, which may belong to different taps.
#ifndef PACKED
#define PACKED 1
#endif
#if PACKED
#define loaded uvec4
const uint PARTS = 1;
#else
#define loaded uvec2
const uint PARTS = 2;
#endif

layout(binding = 3) readonly buffer Source { loaded source[]; };
layout(binding = 7) readonly buffer Weights { uvec4 weights[]; };

const uint PANEL = 4;
const uint STEP_DEPTH = STEP / 8 * PARTS;

shared vec4 column_scales[ROW_QUADS];
shared vec4 column_biases[ROW_QUADS];

uint split;
uint block;
uint depth;  // of this invocation's next packs
uint end;
uint channels;
uvec3 cursors[PARTS];
uvec3 cursor_step;
uvec3 windows[LEFT_LOADS];
uint weight_columns[RIGHT_LOADS];
uint weight_row;

// Where the weights at a depth lie, in the first column of the first block.
uint weight_pack(uint k) {
    return k / PARTS / PANEL * p.weight_row + k / PARTS % PANEL;
}

// The same for this invocation's next packs in the first tap, and in its own block.
uint own_weight_row() {
    return block * p.weight_block + weight_pack(depth + cursors[0].y * (TAPS - 1) * p.block_in4);
}

loaded load_part(uint i, uint part) {
    uvec3 element = windows[i] + displacement(cursors[part]);
    loaded halves = loaded(0);
    if (all(bvec3(depth + part < end, cursors[part].z < channels, inside(element))))
        halves = source[element.z];
    return halves;
}

uvec4 load_left(uint i) {
#if PACKED
    return load_part(i, 0);
#else
    return uvec4(load_part(i, 0), load_part(i, 1));
#endif
}

uvec4 load_right(uint i) {
    uvec4 pack = uvec4(0);
    if (depth < end) pack = weights[weight_row + weight_columns[i]];
    return pack;
}

void next_step() {
    depth += STEP_DEPTH;
    [[unroll]] for (uint i = 0; i < PARTS; i++) cursors[i] = advanced(cursors[i], cursor_step);
    weight_row = TAPS == 1 ? weight_row + STEP / 8 / PANEL * p.weight_row : own_weight_row();
}

Column own_column() {
    return column_at(split, block, gl_WorkGroupID.x * ROW_QUADS + own_quad());
}

// In registers, the driver would put off loading these until the end, and then wait for them.
void stash_column() {
    if (PARTIAL == 0 && gl_LocalInvocationID.x < ROW_QUADS) {
        Column column = own_column();
        column_scales[own_quad()] = column.scale;
        column_biases[own_quad()] = column.bias;
    }
}

#ifdef TWO_HALVES
#include "conv_two_halves.glsl"
#else
#define start_checks()
#define true_sums(tile_row, sums) sums
#define redo_untrusted()

vec4 terms(uint source_index, uint lane, uint block, uint k, uint column) {
    if (lane * PARTS >= 4) return vec4(0);  // Here a lane is a word.
    vec2 pair = unpackHalf2x16(source[source_index][lane]);
    vec4 even, odd;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uvec4 pack = weights[block * p.weight_block + weight_pack(k) + (4 * column + i) * PANEL];
        vec2 weight = unpackHalf2x16(pack[k % PARTS * 2 + lane]);
        even[i] = weight.x;
        odd[i] = weight.y;
    }
    return weighted(pair.x, even) + weighted(pair.y, odd);
}
#endif

void finish_sums(uint tile_rows[AT_ONCE], vec4 sums[AT_ONCE]) {
    Column column = own_column();
    if (!column.wanted) return;
    column.scale = column_scales[own_quad()];
    column.bias = column_biases[own_quad()];
    Output outputs[AT_ONCE];
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
        uint row = gl_WorkGroupID.y * ROWS + tile_rows[i];
        if (SPARSE && !all_finite(sums[i]))
            sums[i] = recomputed(split, block, row, gl_WorkGroupID.x * ROW_QUADS + own_quad());
        outputs[i] = output_of(row, column, true_sums(tile_rows[i], sums[i]));
    }
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) store(outputs[i]);
}

void main() {
    split = PARTIAL == 1 ? gl_WorkGroupID.z / p.blocks : 0;
    block = gl_WorkGroupID.z - split * p.blocks;
    uint start = split * p.split_depth;
    depth = start + PARTS * own_pack(0, LEFT_PACKS).x;
    end = min(start + p.split_depth, p.depth);
    channels = block_channels(block);
    [[unroll]] for (uint i = 0; i < PARTS; i++) cursors[i] = cursor_at(depth + i);
    cursor_step = cursor_at(STEP_DEPTH);
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uint line = own_pack(i, LEFT_PACKS).y;
        uint row = gl_WorkGroupID.y * ROWS + line;
        windows[i] = window(row, block);
        if (TAPS > 1 && (line >= LEFT_LINES || row >= p.rows)) windows[i].x = p.size.x;  // padding
    }
    weight_row = own_weight_row();
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        uvec3 at = own_right_pack(i);
        uint column = min(gl_WorkGroupID.x * COLUMNS + at.y, 4 * p.columns - 1);
        weight_columns[i] = column * PANEL + weight_pack(min(at.z, TAPS - 1) * p.block_in4);
    }
    start_fetching();
    start_checks();
    stash_column();
    multiply_tile((end - start + STEP_DEPTH - 1) / STEP_DEPTH);
    redo_untrusted();
}
