// A product of large matrices with any strides, whose components are (result, a, b).
// A workgroup computes a square tile of one batch, and an invocation 4 x 4 results. A small tile
// leaves invocations over, so several slices of them each sum a share of k.
#version 450
#include "storage.glsl"
#include "iterator.glsl"
#include "float_functions.glsl"

// Whether tiles pass through shared memory, which only slows a software adapter down.
layout(constant_id = 0) const bool SHARED = true;
layout(constant_id = 1) const int QUADS = 16;  // along each side of a tile: 4, 8 or 16

layout(binding = 0) writeonly buffer Result { stored result[]; };
layout(binding = 1) readonly buffer A { stored a[]; };
layout(binding = 2) readonly buffer B { stored b[]; };

#include "matmul_sizes.glsl"
#include "expression.glsl"

const int SLICES = THREADS / (QUADS * QUADS);
const int STEP = THREADS / QUADS;  // values of k in shared memory at a time
const int PITCH = QUADS + 1;  // puts neighbouring values of k into different banks

shared vec4 tile_a[STEP * PITCH];
shared vec4 tile_b[STEP * PITCH];

vec4 load_a(ivec4 at) {
    return vec4(a[at.x], a[at.y], a[at.z], a[at.w]);
}

vec4 load_b(ivec4 at) {
    return vec4(b[at.x], b[at.y], b[at.z], b[at.w]);
}

// The (quad, k) of a tile that this invocation fetches, so that neighbours read adjacent memory.
ivec2 fetched(int thread, int k_stride) {
    if (k_stride == 1) return ivec2(thread / STEP, thread % STEP);
    return ivec2(thread % QUADS, thread / QUADS);
}

// In slice 0, the sum of every slice's share.
vec4 sum_slices(int thread, vec4 sum) {
    tile_a[thread] = sum;
    barrier();
    if (thread < QUADS * QUADS) {
        [[unroll]] for (int slice = 1; slice < SLICES; slice++) {
            sum += tile_a[thread + slice * QUADS * QUADS];
        }
    }
    barrier();
    return sum;
}

void main() {
    Offsets batch = locate(p.batches, gl_WorkGroupID.z, 0);
    int thread = int(gl_LocalInvocationID.x);
    int slice = thread / (QUADS * QUADS);
    ivec2 local = ivec2(thread, thread / QUADS) % QUADS;
    ivec2 corner = 4 * QUADS * ivec2(gl_WorkGroupID.xy);
    int column = corner.x + 4 * local.x;
    int row = corner.y + 4 * local.y;

    ivec2 of_a = SHARED ? fetched(thread, p.k_strides.y) : ivec2(local.y, 0);
    ivec2 of_b = SHARED ? fetched(thread, p.k_strides.z) : ivec2(local.x, 0);
    ivec4 in_a = batch.source + four(corner.y + 4 * of_a.x, p.rows) * p.row_strides.y;
    ivec4 in_b = batch.other + four(corner.x + 4 * of_b.x, p.columns) * p.column_strides.z;

    vec4 sums[4] = vec4[4](vec4(0), vec4(0), vec4(0), vec4(0));
    if (SHARED) {
        // Each step's operands are fetched while the step before it is multiplied.
        vec4 next_a = vec4(0);
        vec4 next_b = vec4(0);
        if (of_a.y < p.depth) next_a = load_a(in_a + of_a.y * p.k_strides.y);
        if (of_b.y < p.depth) next_b = load_b(in_b + of_b.y * p.k_strides.z);
        for (int done = 0; done < p.depth; done += STEP) {
            tile_a[of_a.y * PITCH + of_a.x] = next_a;
            tile_b[of_b.y * PITCH + of_b.x] = next_b;
            barrier();
            ivec2 next = done + STEP + ivec2(of_a.y, of_b.y);
            next_a = next.x < p.depth ? load_a(in_a + next.x * p.k_strides.y) : vec4(0);
            next_b = next.y < p.depth ? load_b(in_b + next.y * p.k_strides.z) : vec4(0);
            [[unroll]] for (int j = 0; j < QUADS; j++) {
                int k = j * SLICES + slice;
                vec4 left = tile_a[k * PITCH + local.y];
                vec4 right = tile_b[k * PITCH + local.x];
                [[unroll]] for (int i = 0; i < 4; i++) sums[i] += left[i] * right;
            }
            barrier();
        }
        if (SLICES > 1) {
            [[unroll]] for (int i = 0; i < 4; i++) sums[i] = sum_slices(thread, sums[i]);
        }
    } else if (row < p.rows && column < p.columns) {
        for (int k = 0; k < p.depth; k++) {
            vec4 left = load_a(in_a + k * p.k_strides.y);
            vec4 right = load_b(in_b + k * p.k_strides.z);
            [[unroll]] for (int i = 0; i < 4; i++) sums[i] += left[i] * right;
        }
    }

    Offsets operands = locate(p.operand_batches, gl_WorkGroupID.z, 0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (slice == 0 && row + i < p.rows) {
            vec4 value = evaluate(sums[i], operand_offsets(operands, row + i, column));
            int first = batch.result.x + (row + i) * p.row_strides.x + column;
            [[unroll]] for (int j = 0; j < 4; j++) {
                if (column + j < p.columns) result[first + j] = stored(value[j]);
            }
        }
    }
}
