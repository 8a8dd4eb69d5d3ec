// A product of matrices of halves on tensor cores, with both factors given at run time.
// A workgroup computes one tile of one batch, as cooperative_gemm.glsl describes.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#undef HALF  // There is no other precision.
#define HALF 1
#define HAS_LOCAL_SIZE
#include "storage.glsl"
#include "cooperative_gemm.glsl"
#include "iterator.glsl"
#include "float_functions.glsl"

// Whether a buffer's lines are aligned, so that it is accessed by packs (the result: by fours).
#ifndef A_WIDE
#define A_WIDE 1
#define B_WIDE 1
#define RESULT_WIDE 1
#endif

#if RESULT_WIDE
layout(binding = 0) writeonly buffer Result { f16vec4 result[]; };
#else
layout(binding = 0) writeonly buffer Result { float16_t result[]; };
#endif
#if A_WIDE
layout(binding = 1) readonly buffer A { uvec4 a[]; };
#else
layout(binding = 1) readonly buffer A { float16_t a[]; };
#endif
#if B_WIDE
layout(binding = 2) readonly buffer B { uvec4 b[]; };
#else
layout(binding = 2) readonly buffer B { float16_t b[]; };
#endif

#include "matmul_sizes.glsl"
#include "expression.glsl"

Offsets batch;
Offsets operand_batch;
uint done = 0;  // of the depth

// Where a pack begins in its batch's matrix, and how many of its halves lie within that.
// `first` and `size` are along the side of the factor that is not the depth.
uvec2 find_pack(uvec2 own, bool across, uint first, uint size) {
    uvec2 at = uvec2(8 * own.x, own.y) + (across ? uvec2(first, done) : uvec2(done, first));
    uvec2 sides = across ? uvec2(size, p.depth) : uvec2(p.depth, size);
    return uvec2(at.y * sides.x + at.x, all(lessThan(at, sides)) ? sides.x - at.x : 0);
}

#define LOAD_WIDE(matrix, at, count) \
    uvec4 pack = uvec4(0); \
    if (count > 0) pack = matrix[(at) / 8]
#define LOAD_NARROW(matrix, at, count) \
    uvec4 pack; \
    [[unroll]] for (uint j = 0; j < 8; j += 2) { \
        f16vec2 pair = f16vec2(0); \
        if (j < count) pair.x = matrix[at + j]; \
        if (j + 1 < count) pair.y = matrix[at + j + 1]; \
        pack[j / 2] = packFloat2x16(pair); \
    }

uvec4 load_left(uint i) {
    uvec2 found = find_pack(own_pack(i, LEFT_PACKS), LEFT_ACROSS, gl_WorkGroupID.y * ROWS, p.rows);
#if A_WIDE
    LOAD_WIDE(a, batch.source.x + found.x, found.y);
#else
    LOAD_NARROW(a, batch.source.x + found.x, found.y);
#endif
    return pack;
}

uvec4 load_right(uint i) {
    uint first = gl_WorkGroupID.x * COLUMNS;
    uvec2 found = find_pack(own_pack(i, RIGHT_PACKS), RIGHT_ACROSS, first, p.columns);
#if B_WIDE
    LOAD_WIDE(b, batch.other.x + found.x, found.y);
#else
    LOAD_NARROW(b, batch.other.x + found.x, found.y);
#endif
    return pack;
}

void next_step() {
    done += STEP;
}

void finish_sums(uint tile_rows[AT_ONCE], vec4 sums[AT_ONCE]) {
    int column = int(gl_WorkGroupID.x * COLUMNS + 4 * own_quad());
    if (column >= p.columns) return;
    int rows[AT_ONCE];
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
        rows[i] = int(gl_WorkGroupID.y * ROWS + tile_rows[i]);
        int row = min(rows[i], p.rows - 1);
        sums[i] = evaluate(sums[i], operand_offsets(operand_batch, row, column));
    }
    [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
        int first = batch.result.x + rows[i] * p.columns + column;
#if RESULT_WIDE
        if (rows[i] < p.rows) result[first / 4] = f16vec4(sums[i]);
#else
        [[unroll]] for (int j = 0; j < 4; j++) {
            if (rows[i] < p.rows && column + j < p.columns)
                result[first + j] = float16_t(sums[i][j]);
        }
#endif
    }
}

void main() {
    batch = locate(p.batches, gl_WorkGroupID.z, 0);
    operand_batch = locate(p.operand_batches, gl_WorkGroupID.z, 0);
    start_fetching();
    multiply_tile((p.depth + STEP - 1) / STEP);
}
