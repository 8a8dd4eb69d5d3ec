// Decodes narrow_weights.glsl's weights into implicit_gemm.glsl's right matrix, for a product that
// has enough rows to repay it. One invocation decodes four rows of one column.
//
// With PANELS the result is conv_cooperative.comp's: [block][panel][output][row of the panel].
// TWO_HALVES doubles its depth with two_halves.glsl's factors, and appends the exponent by which to
// scale the source. A sample is enough for that, since the product checks what it made of it.
#version 450
#include "storage.glsl"
#include "narrow_weights.glsl"

layout(constant_id = 0) const bool PANELS = false;

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Result { stored4 result[]; };

// All but `panels` and `inputs` count vec4s.
layout(push_constant) uniform Sizes {
    uint depth;
    uint tap;  // the depth of one tap
    uint scale_depth;  // the depth that shares a scale
    uint columns;  // of all blocks
    uint block_columns;
    uint panels;
    uint inputs;  // of a block
    uint source_size;
} p;

const uint PANEL = 8;

#ifdef TWO_HALVES
#include "two_halves.glsl"

layout(binding = 3) readonly buffer Source { vec4 source[]; };

const uint FACTORS = 2;
const int CENTRE = 6;  // the exponent that the sample's largest gets
const uint SCATTER = 2654435761u;  // 2^32 over the golden ratio

shared uint sample_size;

void sample_source() {
    uint id = gl_LocalInvocationID.x;
    if (id == 0) sample_size = 0;
    barrier();
    float size = largest_size(0, source[id * SCATTER % p.source_size]);
    atomicMax(sample_size, floatBitsToUint(size));
    barrier();
    int exponent = sample_size == 0 ? 0 : clamp(127 + CENTRE - int(sample_size >> 23), -60, 60);
    if (id == 0) result[4 * p.panels * p.columns * PANEL] = stored4(exponent);
}

// The weights for lanes of padding may be any that a code can stand for, too large for their units.
vec4 factors(vec4 w, uint input_channel, uint column, bool second) {
    vec4 units = input_channel < p.inputs ? weight_units[column] : vec4(0);
    return weight_factors(mix(w / units, vec4(0), equal(units, vec4(0))), second);
}
#else
const uint FACTORS = 1;
#define factors(w, input_channel, column, second) w
#define sample_source()
#endif

void main() {
    if (gl_WorkGroupID.x == 0) sample_source();
    uint strip = gl_GlobalInvocationID.x / PANEL;
    uint panel = strip / p.columns;
    uint column = strip - panel * p.columns;
    uint place = gl_GlobalInvocationID.x % PANEL;
    uint k = (panel * PANEL + place) / FACTORS;
    if (panel >= p.panels) return;
    mat4 values = mat4(0);
    if (k < p.depth) {
        Scaling scaling = scaling_at(k % p.tap / p.scale_depth * p.columns + column);
        Codes rows = codes[k * p.columns + column];
        [[unroll]] for (uint row = 0; row < 4; row++) {
            vec4 w = decode(rows, row, scaling);
            values[row] = factors(w, k % p.tap * 4 + row, column, place % 2 == 1);
        }
    }
    if (PANELS) {
        uint block = column / p.block_columns;
        uint first = 4 * (column + (block * (p.panels - 1) + panel) * p.block_columns);
        [[unroll]] for (uint i = 0; i < 4; i++)
            result[(first + i) * PANEL + place] = stored4(transpose(values)[i]);
    } else {
        [[unroll]] for (uint row = 0; row < 4; row++)
            result[(4 * k + row) * p.columns + column] = stored4(values[row]);
    }
}
