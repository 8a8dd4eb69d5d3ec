// Convolution as a tiled matrix product; implicit_gemm.glsl describes the matrices.
//
// A workgroup computes ROWS x COLUMNS vec4s of one block, and an invocation TM x TN of them in
// registers. Both matrices pass through shared memory, STEP vec4s of depth at a time, while the
// next step is on its way from global memory. Where a layer has too few outputs to fill the GPU,
// the workgroup is SLICES slices that each take a part of every step, and add up at the end.
#version 450
#include "implicit_gemm.glsl"
#include "conv_elements.glsl"
#include "conv_recompute.glsl"

layout(constant_id = 0) const uint THREADS = 64;  // NX * NY * SLICES
layout(constant_id = 1) const uint NX = 8;
layout(constant_id = 2) const uint NY = 8;
layout(constant_id = 3) const uint TM = 4;
layout(constant_id = 4) const uint TN = 1;
layout(constant_id = 5) const uint SLICES = 1;
layout(constant_id = 6) const uint SLICE_DEPTH = 4;
layout(constant_id = 7) const uint STAGES = 1;  // 2 saves a barrier in each step
layout(constant_id = 8) const bool TRANSPOSED = false;  // needs LEFT_LOADS = 4 and TM % 4 = 0

layout(local_size_x_id = 0) in;

layout(binding = 3) readonly buffer Source { loaded4 source[]; };

const uint ROWS = NY * TM;
const uint COLUMNS = NX * TN;
const uint STEP = SLICES * SLICE_DEPTH;
const uint RUN = PAIRED == 1 ? 4 : SLICE_DEPTH;  // the depth that `running` sums over
// The left tile is [depth][row], skewed so that stores along the depth fall in different banks.
// TRANSPOSED makes it [lane][depth][row], with four rows in a vec4, which saves registers.
const uint PITCH = (TRANSPOSED ? ROWS / 4 : ROWS) + (7 + STEP) / STEP;
const uint LEFT_SIZE = (TRANSPOSED ? 4 : 1) * STEP * PITCH;
const uint RIGHT_SIZE = 4 * STEP * COLUMNS;
const uint QUADS = (TM + 3) / 4;
const uint STAGE_SIZE = LEFT_SIZE + RIGHT_SIZE;
const uint SUMS_SIZE = SLICES > 1 ? SLICES * ROWS * COLUMNS : 0;
const uint LEFT_LOADS = (ROWS * STEP + THREADS - 1) / THREADS;
const uint RIGHT_LOADS = (RIGHT_SIZE + THREADS - 1) / THREADS;

const uint TILE_SIZE = STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE;
const uint RIGHT_REACH = (4 * RUN - 1) * COLUMNS + (TN - 1) * NX;  // of a run, from its first

shared staged4 tile[TILE_SIZE];

uvec3 windows[LEFT_LOADS];
loaded4 next_left[LEFT_LOADS];
vec4 sums[TM * TN];
#if PAIRED
PairSums running[TM * TN];
#else
#define running sums
#endif

#ifdef BITS
#include "narrow_tile.glsl"
#else
layout(binding = 4) readonly buffer Weights { loaded4 weights[]; };

loaded4 next_right[RIGHT_LOADS];

void fetch_right(uint k, uint weight_column) {
    uint first_row = 4 * k + gl_LocalInvocationID.x / COLUMNS;
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        uint row = min(first_row + i * (THREADS / COLUMNS), 4 * p.depth - 1);
        next_right[i] = weights[row * p.weight_row + weight_column];
    }
}

void stash_right(uint right) {
    uint id = gl_LocalInvocationID.x;
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        if ((i + 1) * THREADS <= RIGHT_SIZE || id + i * THREADS < RIGHT_SIZE)
            tile[right + id + i * THREADS] = staged(next_right[i]);
    }
}
#endif

// Starts loading this invocation's share of a step. Past the end of the depth the left matrix is
// zero, so any weight will do there.
void fetch(uint k, uvec3 cursor, bool wanted, uint weight_column) {
    uvec3 offset = displacement(cursor);
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uvec3 element = windows[i] + offset;
        next_left[i] = loaded4(0);
        if (wanted && inside(element)) next_left[i] = source[element.z];
    }
    fetch_right(k, weight_column);
}

void stash(uint stage) {
    uint id = gl_LocalInvocationID.x;
    uint left = stage + id % STEP * PITCH + id / STEP;
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        if (TRANSPOSED) {
            staged4 rows;
            [[unroll]] for (uint j = 0; j < LEFT_LOADS; j++) rows[j] = staged(next_left[j])[i];
            tile[left + i * STEP * PITCH] = rows;
        } else if ((i + 1) * THREADS <= ROWS * STEP || id + i * THREADS < ROWS * STEP) {
            tile[left + i * (THREADS / STEP)] = staged(next_left[i]);
        }
    }
    stash_right(stage + LEFT_SIZE);
}

// The arguments are where this invocation's first operands lie in the tile.
void multiply(uint first_left, uint first_right) {
    uint left = in_range(first_left, (RUN - 1) * PITCH + (TM - 1) * NY, TILE_SIZE);
    uint right = in_range(first_right, RIGHT_REACH, TILE_SIZE);
    [[unroll]] for (uint k = 0; k < RUN; k++) {
        staged4 a[TM];
        [[unroll]] for (uint i = 0; i < TM; i++) a[i] = tile[left + (k * PITCH + i * NY)];
        [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
            [[unroll]] for (uint j = 0; j < TN; j++) {
                staged4 b = tile[right + ((4 * k + lane) * COLUMNS + j * NX)];
                [[unroll]] for (uint i = 0; i < TM; i++)
                    running[i * TN + j] = multiply_add(a[i][lane], b, running[i * TN + j]);
            }
        }
    }
}

// The same for a transposed left tile. It goes down one column and up the next, so that each
// product shares an operand with the one before, which spares the register file.
void multiply_transposed(uint first_left, uint first_right) {
    uint left = in_range(first_left, (3 * STEP + RUN - 1) * PITCH + (QUADS - 1) * NY, TILE_SIZE);
    uint right = in_range(first_right, RIGHT_REACH, TILE_SIZE);
    [[unroll]] for (uint n = 0; n < RUN * LANES; n++) {
        const uint k = n / LANES;
        const uint lane = n % LANES;
        staged4 a[QUADS];
        [[unroll]] for (uint i = 0; i < QUADS; i++)
            a[i] = tile[left + ((lane * STEP + k) * PITCH + i * NY)];
        staged4 b[TN];
        [[unroll]] for (uint j = 0; j < TN; j++)
            b[j] = tile[right + ((4 * k + lane) * COLUMNS + j * NX)];
#if PAIRED
        [[unroll]] for (uint m = 0; m < TN * TM; m++) {
            const uint i = m / TN;
            running[m] = multiply_add(a[i % QUADS][i / QUADS], b[m % TN], running[m]);
        }
#else
        [[unroll]] for (uint m = 0; m < TN * 4 * TM; m++) {
            const uint j = m / TM / 4;
            const uint c = m / TM % 4;
            const uint i = c % 2 == 0 ? m % TM : TM - 1 - m % TM;
            sums[i * TN + j][c] = fma(a[i % QUADS][i / QUADS], b[j][c], sums[i * TN + j][c]);
        }
#endif
    }
}

void add_run(uint left, uint right) {
#if PAIRED
    [[unroll]] for (uint i = 0; i < TM * TN; i++) running[i] = PairSums(f16vec4(0), f16vec4(0));
#endif
    if (TRANSPOSED) multiply_transposed(left, right);
    else multiply(left, right);
#if PAIRED
    [[unroll]] for (uint i = 0; i < TM * TN; i++) sums[i] += total(running[i]);
#endif
}

vec4 terms(uint source_index, uint lane, uint block, uint k, uint column) {
#ifdef BITS
    return vec4(0);  // Narrow weights are neither sparse nor paired, so nothing is recomputed.
#else
    uint weight_index = block * p.weight_block + (4 * k + lane) * p.weight_row + column;
    staged4 left = staged(source[source_index]);
    staged4 right = staged(weights[weight_index]);
#if PAIRED
    vec2 pair = unpackHalf2x16(left[lane]);
    vec4 xy = vec4(halves(right.xy));
    vec4 zw = vec4(halves(right.zw));
    return weighted(pair.x, vec4(xy.xz, zw.xz)) + weighted(pair.y, vec4(xy.yw, zw.yw));
#else
    return weighted(left[lane], right);
#endif
#endif
}

void main() {
    uint id = gl_LocalInvocationID.x;
    // Each four invocations form a square, so that each shares its left operand with one neighbour
    // and its right with another. Shared memory serves such pairs of vec4 loads as one.
    uint tx = NX == 1 ? 0 : id / 4 * 2 % NX + id % 2;
    uint ty = NX == 1 ? id % NY : id / (2 * NX) * 2 % NY + id / 2 % 2;
    uint slice = id / (NX * NY);
    uint first_column = gl_WorkGroupID.x * COLUMNS;
    uint first_row = gl_WorkGroupID.y * ROWS;
    uint split = gl_WorkGroupID.z / p.blocks;
    uint block = gl_WorkGroupID.z - split * p.blocks;

    uint start = split * p.split_depth;
    uint end = min(start + p.split_depth, p.depth);
    uint channels = block_channels(block);
    uint weight_column = block * p.weight_block + min(first_column + id % COLUMNS, p.columns - 1);
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++)
        windows[i] = window(first_row + id / STEP + i * (THREADS / STEP), block);
    [[unroll]] for (uint i = 0; i < TM * TN; i++) sums[i] = vec4(0);

    uvec3 cursor = cursor_at(start + id % STEP);
    fetch(start, cursor, start + id % STEP < end && cursor.z < channels, weight_column);
    Column summed_column;  // Loaded this early, its bias costs no wait.
    if (SLICES > 1) summed_column = column_at(split, block, first_column + id % COLUMNS);
    uvec3 cursor_step = cursor_at(STEP);
    uint left = slice * SLICE_DEPTH * PITCH + ty;
    uint right = LEFT_SIZE + slice * SLICE_DEPTH * 4 * COLUMNS + tx;
    uint stage = 0;
    for (uint k = start + STEP; k < end + STEP; k += STEP) {
        stash(stage);
        barrier();
        cursor = advanced(cursor, cursor_step);
        if (k < end) fetch(k, cursor, k + id % STEP < end && cursor.z < channels, weight_column);
        [[unroll]] for (uint d = 0; d < SLICE_DEPTH; d += RUN)
            add_run(stage + left + d * PITCH, stage + right + 4 * d * COLUMNS);
        if (STAGES == 1) barrier();
        else stage = STAGE_SIZE - stage;
    }

    if (SLICES == 1) {
        [[unroll]] for (uint j = 0; j < TN; j++) {
            Column column = column_at(split, block, first_column + tx + j * NX);
            if (column.wanted) {
                Output outputs[TM];
                [[unroll]] for (uint i = 0; i < TM; i++)
                    outputs[i] = output_of(first_row + ty + i * NY, column, sums[i * TN + j]);
                [[unroll]] for (uint i = 0; i < TM; i++) {
                    // A repeat of the last row must not overwrite what its owner recomputes.
                    if (!MAY_RECOMPUTE || first_row + ty + i * NY < p.rows) store(outputs[i]);
                }
            }
        }
        if (must_recompute()) {
            [[dont_unroll]] for (uint i = 0; i < TM * TN; i++) {
                uint row = first_row + ty + i / TN * NY;
                recompute(split, block, row, first_column + tx + i % TN * NX);
            }
        }
    } else {
        if (STAGES == 2) barrier();
        uint mine = (slice * ROWS + ty) * COLUMNS + tx;
        [[unroll]] for (uint i = 0; i < TM * TN; i++)
            tile[mine + (i / TN * NY * COLUMNS + i % TN * NX)] = staged_sum(sums[i]);
        barrier();
        [[unroll]] for (uint i = 0; i < ROWS * COLUMNS; i += THREADS) {
            uint at = id + i;
            if (at < ROWS * COLUMNS) {
                vec4 sum = unstaged_sum(tile[at]);
                [[unroll]] for (uint s = 1; s < SLICES; s++)
                    sum += unstaged_sum(tile[at + s * ROWS * COLUMNS]);
                finish(first_row + at / COLUMNS, summed_column, sum);
            }
        }
        if (must_recompute()) {
            [[dont_unroll]] for (uint at = id; at < ROWS * COLUMNS; at += THREADS)
                recompute(split, block, first_row + at / COLUMNS, first_column + at % COLUMNS);
        }
    }
}
