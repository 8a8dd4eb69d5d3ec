// Convolution of bytes on tensor cores. integer_operands.glsl describes the data, and
// cooperative_gemm.glsl how a workgroup computes its tile of one block.
//
// A pack is PARTS elements of the depth, which may belong to different taps. With several TAPS, the
// tile slides along x as conv_cooperative.comp's does.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "integer_operands.glsl"
#define BYTES
#include "cooperative_gemm.glsl"

layout(binding = 3) readonly buffer Source { Words source[]; };
layout(binding = 4) readonly buffer Weights { Words weights[]; };

const uint PACK_WORDS = 2 * MATRIX_K / K;
const uint PARTS = PACK_WORDS / QUADS;
const uint STEP_DEPTH = STEP / 8 * PARTS;
const uint OUTPUTS_IN_VECTOR = 4 / QUADS;

shared vec4 column_scales[ROW_QUADS];
shared vec4 column_biases[ROW_QUADS];
shared ivec4 column_offsets[ROW_QUADS];
shared ivec4 column_zeros[SYMMETRIC ? 1 : ROW_QUADS];
shared int row_sums[SYMMETRIC ? 1 : LEFT_LINES];

uint block;
uint depth;  // of this invocation's next packs
uvec3 cursors[PARTS];
uvec3 cursor_step;
uvec3 windows[LEFT_LOADS];
uint weight_columns[RIGHT_LOADS];
int own_row_sums[LEFT_LOADS];

// Where the weights of a column's output `j` lie, in the first element of the depth.
uint first_weights(uint column, uint j) {
    uint vector = j / OUTPUTS_IN_VECTOR * p.weight_row + block * p.columns + column;
    return vector * OUTPUTS_IN_VECTOR + j % OUTPUTS_IN_VECTOR;
}

// One of the two rows that follow the weights.
ivec4 last_row(uint row, uint column) {
    uint first = 4 * (p.depth * TAPS * QUADS + row) * p.weight_row + 4 * (block * p.columns + column);
    ivec4 values;
    [[unroll]] for (uint j = 0; j < 4; j++)
        values[j] = int(WORD_OF(weights[(first + j) / QUADS], j % QUADS));
    return values;
}

uvec4 load_left(uint i) {
    uvec4 pack = uvec4(0);
    [[unroll]] for (uint part = 0; part < PARTS; part++) {
        uvec3 element = windows[i] + displacement(cursors[part]);
        bool wanted = depth + part < p.depth;
        if (SPARSE) wanted = wanted && cursors[part].z < block_channels(block);
        Words words = Words(wanted && !POINTWISE ? zero_word() : TO_SIGNED);
        if (wanted && inside(element)) words = source[element.z];
        [[unroll]] for (uint q = 0; q < QUADS; q++) pack[part * QUADS + q] = WORD_OF(words, q);
    }
    return pack;
}

uvec4 staged_left(uint i, uvec4 pack) {
    pack ^= TO_SIGNED;
    if (!SYMMETRIC) {
        [[unroll]] for (uint n = 0; n < PACK_WORDS; n++) own_row_sums[i] += sum_of_bytes(pack[n]);
    }
    return pack;
}

// Past the end of the depth the left factor is zero, so any weight will do there.
uvec4 load_right(uint i) {
    uvec4 pack = uvec4(0);
    [[unroll]] for (uint part = 0; part < PARTS; part++) {
        uint taps_before = cursors[part].y * (TAPS - 1) + own_right_pack(i).z;
        uint k = depth + part + (TAPS > 1 ? taps_before * p.block_in4 : 0);
        k = min(k, p.depth * TAPS - 1);
        Words words = weights[4 * k * p.weight_row + weight_columns[i]];
        [[unroll]] for (uint q = 0; q < QUADS; q++) pack[part * QUADS + q] = WORD_OF(words, q);
    }
    return pack;
}

void next_step() {
    depth += STEP_DEPTH;
    [[unroll]] for (uint i = 0; i < PARTS; i++) cursors[i] = advanced(cursors[i], cursor_step);
}

Column own_column() {
    return column_at(0, block, gl_WorkGroupID.x * ROW_QUADS + own_quad());
}

// In registers, the driver would put off loading these until the end, and then wait for them.
void stash_column() {
    if (gl_LocalInvocationID.x >= ROW_QUADS) return;
    uint quad = own_quad();
    uint column = min(gl_WorkGroupID.x * ROW_QUADS + quad, p.columns - 1);
    column_scales[quad] = own_column().scale * source_scale;
    column_biases[quad] = own_column().bias;
    column_offsets[quad] = signed_source_zero() * last_row(1, column);
    if (!SYMMETRIC) column_zeros[quad] = last_row(0, column);
}

void after_products() {
    if (SYMMETRIC) return;
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uint line = own_pack(i, LEFT_PACKS).y;
        if (line < LEFT_LINES) atomicAdd(row_sums[line], own_row_sums[i]);
    }
}

void finish_sums(uint tile_rows[AT_ONCE], ivec4 sums[AT_ONCE]) {
    Column column = own_column();
    if (!column.wanted) return;
    uint quad = own_quad();
    column.scale = column_scales[quad];
    column.bias = column_biases[quad];
    Output outputs[AT_ONCE];
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
        ivec4 sum = sums[i] - column_offsets[quad];
        [[unroll]] for (uint tap = 0; tap < TAPS; tap++) {
            if (!SYMMETRIC) sum -= row_sums[tile_rows[i] + tap] * column_zeros[quad];
        }
        outputs[i] = integer_output(gl_WorkGroupID.y * ROWS + tile_rows[i], column, sum);
    }
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) store_finished(outputs[i]);
}

void main() {
    block = gl_WorkGroupID.z;
    depth = PARTS * own_pack(0, LEFT_PACKS).x;
    [[unroll]] for (uint i = 0; i < PARTS; i++) cursors[i] = cursor_at(depth + i);
    cursor_step = cursor_at(STEP_DEPTH);
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uint line = own_pack(i, LEFT_PACKS).y;
        uint row = gl_WorkGroupID.y * ROWS + line;
        windows[i] = window(row, block);
        if (TAPS > 1 && (line >= LEFT_LINES || row >= p.rows)) windows[i].x = p.size.x;  // padding
        own_row_sums[i] = 0;
        if (!SYMMETRIC && line < LEFT_LINES && depth == 0) row_sums[line] = 0;
    }
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        uint line = own_right_pack(i).y;
        uint column = min(gl_WorkGroupID.x * ROW_QUADS + line / 4, p.columns - 1);
        weight_columns[i] = first_weights(column, line % 4);
    }
    start_layer();
    start_fetching();
    stash_column();
    multiply_tile((p.depth + STEP_DEPTH - 1) / STEP_DEPTH);
    finish_range(p.measured_at);
}
