// Decodes narrow_weights.glsl's weights into implicit_gemm.glsl's right matrix, for a product that
// has enough rows to repay it. One invocation decodes four rows of one column.
//
// With PANELS the result is conv_cooperative.comp's: [block][panel][output][row of the panel].
#version 450
#include "storage.glsl"
#include "narrow_weights.glsl"

layout(constant_id = 0) const bool PANELS = false;

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Result { stored4 result[]; };

// All but the last count vec4s.
layout(push_constant) uniform Sizes {
    uint depth;
    uint tap;  // the depth of one tap
    uint scale_depth;  // the depth that shares a scale
    uint columns;  // of all blocks
    uint block_columns;
    uint panels;
} p;

const uint PANEL = 8;

void main() {
    uint strip = gl_GlobalInvocationID.x / PANEL;
    uint panel = strip / p.columns;
    uint column = strip - panel * p.columns;
    uint k = panel * PANEL + gl_GlobalInvocationID.x % PANEL;
    if (panel >= p.panels) return;
    mat4 values = mat4(0);
    if (k < p.depth) {
        Scaling scaling = scaling_at(k % p.tap / p.scale_depth * p.columns + column);
        Codes rows = codes[k * p.columns + column];
        [[unroll]] for (uint row = 0; row < 4; row++) values[row] = decode(rows, row, scaling);
    }
    if (PANELS) {
        uint block = column / p.block_columns;
        uint first = 4 * (column + (block * (p.panels - 1) + panel) * p.block_columns);
        [[unroll]] for (uint i = 0; i < 4; i++)
            result[(first + i) * PANEL + k % PANEL] = stored4(transpose(values)[i]);
    } else {
        [[unroll]] for (uint row = 0; row < 4; row++)
            result[(4 * k + row) * p.columns + column] = stored4(values[row]);
    }
}
