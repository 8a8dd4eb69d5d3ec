// conv_cooperative.comp's part for a source of float32. It measures each line as it stages it, to
// find the rows that halves cannot hold: those far from the rest of the tensor, or infinite.

#include "two_halves.glsl"

shared uint line_sizes[LEFT_LINES];

float own_sizes[LEFT_LOADS];
float source_factor;
uint slid_tap;  // the one being recomputed

void start_staging() {
    source_factor = power_of_two(int(unpackHalf2x16(weights[p.blocks * p.weight_block].x).x));
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) own_sizes[i] = 0;
    for (uint line = gl_LocalInvocationID.x; line < LEFT_LINES; line += THREADS)
        line_sizes[line] = 0;
}

uvec4 staged_left(uint i, uvec4 bits) {
    vec4 x = uintBitsToFloat(bits);
    own_sizes[i] = largest_size(own_sizes[i], x);
    return input_factors(x * source_factor);
}

void after_products() {
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uint line = own_pack(i, LEFT_PACKS).y;
        if (line < LEFT_LINES) atomicMax(line_sizes[line], floatBitsToUint(own_sizes[i]));
    }
}

vec4 unscaled(vec4 sums) {
    return sums * (1 / source_factor);
}

bool has_sums(uint tile_row) {
    uint size = 0;
    [[unroll]] for (uint tap = 0; tap < TAPS; tap++) size = max(size, line_sizes[tile_row + tap]);
    return is_within_reach(size, source_factor);
}

vec4 terms(uint source_index, uint lane, uint block, uint k, uint column) {
    uint at = weight_pack(k + (k / p.block_in4 * (TAPS - 1) + slid_tap) * p.block_in4);
    vec4 weight;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uvec4 pack = weights[block * p.weight_block + at + (4 * column + i) * PANEL];
        weight[i] = (unpackHalf2x16(pack[lane / 2]) + unpackHalf2x16(pack[2 + lane / 2]))[lane % 2];
    }
    return uintBitsToFloat(source[source_index][lane]) * weight;
}

void recompute_rows() {
    [[dont_unroll]] for (uint at = gl_LocalInvocationID.x; at < ROWS * ROW_QUADS; at += THREADS) {
        uint row = gl_WorkGroupID.y * ROWS + at / ROW_QUADS;
        uint column = gl_WorkGroupID.x * ROW_QUADS + at % ROW_QUADS;
        if (has_sums(at / ROW_QUADS) || row >= p.rows || column >= p.columns) continue;
        vec4 sum = vec4(0);
        [[dont_unroll]] for (slid_tap = 0; slid_tap < min(TAPS, p.rows - row); slid_tap++)
            sum += recomputed(split, block, row + slid_tap, column);
        finish(row, column_at(split, block, column), sum);
    }
}
