// Convolution straight from global memory; implicit_gemm.glsl describes the matrices.
//
// An invocation computes TM rows by TN neighbouring columns. NX invocations lie side by side, and
// they may belong to different blocks, which suits narrow groups. With NX = 1 a workgroup shares
// its weights, which a CPU driver loads once for all of its SIMD lanes.
#version 450
#include "implicit_gemm.glsl"
#include "conv_recompute.glsl"

layout(constant_id = 0) const uint THREADS = 64;
layout(constant_id = 1) const uint NX = 8;
layout(constant_id = 2) const uint TM = 2;
layout(constant_id = 3) const uint TN = 1;

layout(local_size_x_id = 0) in;

layout(binding = 3) readonly buffer Source { stored4 source[]; };
layout(binding = 4) readonly buffer Weights { stored4 weights[]; };

const uint NY = THREADS / NX;

vec4 terms(uint source_index, uint lane, uint block, uint k, uint column) {
    uint weight_index = block * p.weight_block + (4 * k + lane) * p.weight_row + column;
    return weighted(float(source[source_index][lane]), vec4(weights[weight_index]));
}

void main() {
    uint strips = (p.columns + TN - 1) / TN;
    uint strip = gl_WorkGroupID.x * NX;
    if (NX > 1) strip += gl_LocalInvocationID.x % NX;
    uint block = strip / strips;
    uint first_column = (strip - block * strips) * TN;
    uint first_row = gl_WorkGroupID.y * (NY * TM) + gl_LocalInvocationID.x / NX;
    uint split = gl_WorkGroupID.z;
    if (NX > 1 && block >= p.blocks) return;

    uvec3 windows[TM];
    vec4 sums[TM * TN];
    uint weight_columns[TN];
    [[unroll]] for (uint i = 0; i < TM; i++) windows[i] = window(first_row + i * NY, block);
    [[unroll]] for (uint i = 0; i < TM * TN; i++) sums[i] = vec4(0);
    [[unroll]] for (uint j = 0; j < TN; j++)
        weight_columns[j] = block * p.weight_block + min(first_column + j, p.columns - 1);

    uint channels = block_channels(block);
    uint start = split * p.split_depth;
    uint end = min(start + p.split_depth, p.depth);
    uvec3 cursor = cursor_at(start);
    for (uint k = start; k < end; k++) {
        uvec3 offset = displacement(cursor);
        vec4 a[TM];
        [[unroll]] for (uint i = 0; i < TM; i++) {
            uvec3 element = windows[i] + offset;
            a[i] = vec4(0);
            if (cursor.z < channels && inside(element)) a[i] = vec4(source[element.z]);
        }
        [[unroll]] for (uint j = 0; j < TN; j++) {
            [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
                vec4 b = vec4(weights[(4 * k + lane) * p.weight_row + weight_columns[j]]);
                [[unroll]] for (uint i = 0; i < TM; i++)
                    sums[i * TN + j] = fma(vec4(a[i][lane]), b, sums[i * TN + j]);
            }
        }
        cursor = advanced(cursor, uvec3(0, 0, 1));
    }

    [[unroll]] for (uint j = 0; j < TN; j++) {
        Column column = column_at(split, block, first_column + j);
        [[unroll]] for (uint i = 0; i < TM; i++)
            finish(first_row + i * NY, column, sums[i * TN + j]);
    }
    if (must_recompute()) {
        [[dont_unroll]] for (uint i = 0; i < TM * TN; i++)
            recompute(split, block, first_row + i / TN * NY, first_column + i % TN);
    }
}
