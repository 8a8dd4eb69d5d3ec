// Winograd's F(4x4, 3x3) as one kernel, whose planes never leave the chip.
//
// A workgroup takes 16 tiles and COLUMNS output channels through the products of all 36 planes. In
// each step an invocation transforms one input channel of one tile, and all share the planes.
// Weights come straight from global memory, since few invocations need the same ones.
//
// 36 planes do not divide among a power of two of invocations. So each invocation has 16 x 8 sums
// in one of the first 32 planes, and 4 x 4 in one of the last four.
#version 450
#include "winograd.glsl"
#include "winograd_inputs.glsl"
#include "winograd_outputs.glsl"
#include "winograd_direct.glsl"

layout(constant_id = 2) const uint THREADS = 64;  // 64, 128 or 256

layout(local_size_x_id = 2) in;

const uint TILES = 16;
const uint TEAM = THREADS / 32;  // the invocations of one of the first planes
const uint COLUMNS = 8 * TEAM;
const uint STEP = THREADS / TILES;
const uint AHEAD = 2;  // the input channels whose weights are on their way
const uint UNROLLED = 4;  // Drivers start all of a loop body's loads at once, and more would spill.
// Shared memory is [input channel][plane][tile], skewed so that channels fall in different banks.
const uint PITCH = 36 * TILES + 4;

shared float staged[STEP * PITCH];

uvec3 weight_starts;
vec4 coming[AHEAD][3];
vec4 sums[TILES][2];
vec4 last_sums[4];

// Past the last input channel the planes are zero, so any weight will do there.
void fetch(uint slot, uint channel) {
    uint row = min(channel, pixel_size(p.channels) - 1) * (pixel_size(p.out_channels) / 4);
    [[unroll]] for (uint j = 0; j < 3; j++) coming[slot][j] = weights[weight_starts[j] + row];
}

// Adds the products of UNROLLED input channels from `channel` on, given where its planes are staged.
void multiply(uint channel, uint first_plane, uint last_plane) {
    uint first = in_range(first_plane, (UNROLLED - 1) * PITCH + TILES - 1, STEP * PITCH);
    uint last = in_range(last_plane, (UNROLLED - 1) * PITCH + 3, STEP * PITCH);
    [[unroll]] for (uint k = 0; k < UNROLLED; k++) {
        const uint slot = k % AHEAD;
        [[unroll]] for (uint i = 0; i < TILES; i++) {
            vec4 a = vec4(staged[first + (k * PITCH + i)]);
            [[unroll]] for (uint j = 0; j < 2; j++) sums[i][j] = fma(a, coming[slot][j], sums[i][j]);
        }
        [[unroll]] for (uint i = 0; i < 4; i++)
            last_sums[i] = fma(vec4(staged[last + (k * PITCH + i)]), coming[slot][2], last_sums[i]);
        fetch(slot, channel + k + AHEAD);
    }
}

void stage(uint first, vec4 values) {
    uint at = in_range(first, 3, STEP * PITCH);
    [[unroll]] for (uint i = 0; i < 4; i++) staged[at + i] = values[i];
}

void main() {
    uint id = gl_LocalInvocationID.x;
    uint first_tile = gl_WorkGroupID.y * TILES;
    uint first_column = gl_WorkGroupID.x * COLUMNS;
    uint depth = pixel_size(p.channels);
    uint out4 = pixel_size(p.out_channels) / 4;

    uint plane = id / TEAM;
    uint last_plane = 32 + id / COLUMNS;
    uvec3 columns = first_column / 4 + uvec3(id % TEAM, id % TEAM + TEAM, id % (2 * TEAM));
    weight_starts = uvec3(plane, plane, last_plane) * depth * out4 + min(columns, out4 - 1);
    uint first = plane * TILES;
    uint last = last_plane * TILES + id % COLUMNS / (2 * TEAM) * 4;

    [[unroll]] for (uint i = 0; i < 2 * TILES; i++) sums[i / 2][i % 2] = vec4(0);
    [[unroll]] for (uint i = 0; i < 4; i++) last_sums[i] = vec4(0);
    [[unroll]] for (uint k = 0; k < AHEAD; k++) fetch(k, k);
    for (uint start = 0; start < depth; start += STEP) {
        inputs_to_planes(first_tile + id / STEP, start + id % STEP);
        barrier();
        uint own = id % STEP * PITCH + id / STEP;
        [[unroll]] for (uint i = 0; i < 36; i++) staged[own + i * TILES] = planes[i];
        if (range_is_too_wide(first_tile + id / STEP)) staged[own] = NOT_A_NUMBER;
        barrier();
        [[dont_unroll]] for (uint part = 0; part < STEP; part += UNROLLED)
            multiply(start + part, first + part * PITCH, last + part * PITCH);
    }

    // Each turn finishes every fourth tile, with shared memory as [plane][tile][output channel].
    uint tile = first_tile + id / COLUMNS * 4;
    uint channel = first_column + id % COLUMNS;
    uint spoilt_turns = 0;
    [[unroll]] for (uint turn = 0; turn < 4; turn++) {
        barrier();
        [[unroll]] for (uint i = 0; i < 8; i++)
            stage(THREADS * plane + 4 * (id % TEAM + i * TEAM), sums[i / 2 * 4 + turn][i % 2]);
        stage(THREADS * last_plane + 4 * (id % COLUMNS), last_sums[turn]);
        barrier();
        [[unroll]] for (uint i = 0; i < 36; i++) planes[i] = staged[THREADS * i + id];
        if (tile + turn < p.count && channel < 4 * out4) {
            if (!planes_to_outputs(tile + turn, channel)) spoilt_turns |= 1u << turn;
        }
    }
    [[dont_unroll]] for (; spoilt_turns != 0; spoilt_turns &= spoilt_turns - 1)
        convolve_directly(tile + findLSB(spoilt_turns), channel);
}
