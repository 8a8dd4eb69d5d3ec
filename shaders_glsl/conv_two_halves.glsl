// conv_cooperative.comp's part for a source of float32, with two_halves.glsl's factors.
//
// It measures each row of the tile's inputs and each column of its sums. Where either shows that
// halves had too little range, the results are made again, in float32 from the narrow weights.

#include "narrow_weights.glsl"
#include "two_halves.glsl"

// A row's largest input, once it is scaled, must lie between these.
const float LEAST_REACH = 1.0 / 4096;
const float MOST_REACH = 32768;
const float OUT_OF_REACH = 2 * MOST_REACH;
// What underflows of an input is under 2^-30, and it meets a weight of at most 2^14. What
// underflows of a weight is under 2^-25. A column's largest sum must be 2^15 times such losses.
const float MARGIN_FOR_INPUTS = 1.0 / 2;
const float MARGIN_FOR_WEIGHTS = 1.0 / 1024;

// Sizes are the bits of floats without their signs, so that atomicMax() can join them.
shared uint line_sizes[LEFT_LINES];
shared uint column_sizes[COLUMNS];
shared uint tile_reach;
shared vec4 sum_units[ROW_QUADS];

float own_line_sizes[LEFT_LOADS];
uvec4 own_column_sizes = uvec4(0);
float own_reach = 0;
float source_factor;

void start_checks() {
    uint id = gl_LocalInvocationID.x;
    int exponent = int(unpackHalf2x16(weights[p.blocks * p.weight_block].x).x);
    source_factor = intBitsToFloat((127 + exponent) << 23);
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) own_line_sizes[i] = 0;
    for (uint i = id; i < LEFT_LINES; i += THREADS) line_sizes[i] = 0;
    for (uint i = id; i < COLUMNS; i += THREADS) column_sizes[i] = 0;
    if (id == 0) tile_reach = 0;
    if (id < ROW_QUADS) {
        uint column = min(gl_WorkGroupID.x * ROW_QUADS + id, p.columns - 1);
        sum_units[id] = weight_units[block * p.columns + column] / source_factor;
    }
}

uvec4 staged_left(uint i, uvec4 bits) {
    vec4 x = uintBitsToFloat(bits);
    own_line_sizes[i] = largest_size(own_line_sizes[i], x);
    return input_factors(x * source_factor);
}

void after_products() {
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uint line = own_pack(i, LEFT_PACKS).y;
        if (line < LEFT_LINES) atomicMax(line_sizes[line], floatBitsToUint(own_line_sizes[i]));
    }
}

uint row_size(uint tile_row) {
    uint size = 0;
    [[unroll]] for (uint tap = 0; tap < TAPS; tap++) size = max(size, line_sizes[tile_row + tap]);
    return size;
}

// A row's size once it is scaled, or OUT_OF_REACH.
float reach_of(uint tile_row) {
    uint size = row_size(tile_row);
    float scaled = uintBitsToFloat(size) * source_factor;
    bool within = size == 0 || size < 0x7f800000u && scaled >= LEAST_REACH && scaled <= MOST_REACH;
    return within ? scaled : OUT_OF_REACH;
}

// Sums of the scaled factors, as those of the true ones.
vec4 true_sums(uint tile_row, vec4 scaled) {
    float reach = reach_of(tile_row);
    own_reach = max(own_reach, reach);
    vec4 sums = scaled * sum_units[own_quad()];
    uint size_bits = reach == OUT_OF_REACH ? 0 : 0x7fffffffu;
    own_column_sizes = max(own_column_sizes, floatBitsToUint(sums) & size_bits);
    return sums;
}

// The most reach of a row whose losses this invocation's columns stand clear of.
float trusted_reach(vec4 sizes) {
    vec4 units = sum_units[own_quad()] * sqrt(float(4 * TAPS * p.depth));
    vec4 room = mix(sizes / units - MARGIN_FOR_INPUTS, vec4(MOST_REACH), equal(units, vec4(0)));
    float least = min(min(room.x, room.y), min(room.z, room.w));
    return clamp(least / MARGIN_FOR_WEIGHTS, 0, MOST_REACH);
}

// Here `column` counts on through the taps that the tile slides over.
vec4 terms(uint source_index, uint lane, uint block, uint k, uint column) {
    uint tap = column / p.columns;
    uint columns = p.blocks * p.columns;
    uint at = block * p.columns + column % p.columns;
    uint row = k + (k / p.block_in4 * (TAPS - 1) + tap) * p.block_in4;
    Scaling by = scaling_at((BLOCK == 0 ? 0 : k % p.block_in4 / max(BLOCK, 1) * columns) + at);
    return uintBitsToFloat(source[source_index][lane]) * decode(codes[row * columns + at], lane, by);
}

void redo_untrusted() {
    [[unroll]] for (uint i = 0; i < 4; i++)
        atomicMax(column_sizes[4 * own_quad() + i], own_column_sizes[i]);
    atomicMax(tile_reach, floatBitsToUint(own_reach));
    memoryBarrierBuffer();
    barrier();
    uint column = gl_WorkGroupID.x * ROW_QUADS + own_quad();
    vec4 sizes;
    [[unroll]] for (uint i = 0; i < 4; i++)
        sizes[i] = uintBitsToFloat(column_sizes[4 * own_quad() + i]);
    float trusted = all_finite(sizes) ? trusted_reach(sizes) : -1;
    if (column >= p.columns || uintBitsToFloat(tile_reach) <= trusted) return;
    uint first = gl_WorkGroupID.y * ROWS;
    uint rows = min(ROWS, p.rows - first);
    [[dont_unroll]] for (uint i = gl_LocalInvocationID.x / ROW_QUADS; i < rows; i += ROWS_APART) {
        if (reach_of(i) <= trusted) continue;
        vec4 sum = vec4(0);
        [[dont_unroll]] for (uint tap = 0; tap < min(TAPS, p.rows - first - i); tap++)
            sum += recomputed(split, block, first + i + tap, column + tap * p.columns);
        finish(first + i, column_at(split, block, column), sum);
    }
}
