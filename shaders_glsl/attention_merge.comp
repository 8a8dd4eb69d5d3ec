// Attention's result from the partial sums over splits of its keys; see attention_result.glsl.
// One invocation computes four columns of a row.
#version 450
#include "attention_result.glsl"

layout(local_size_x = 128) in;

layout(binding = 1) readonly buffer Partials { vec4 partials[]; };

layout(push_constant) uniform Sizes {
    ResultSizes result;
    int splits;
    RANGE_FIELD
} p;

void merge() {
    int quads = (p.result.columns + 3) / 4;
    int row = int(gl_GlobalInvocationID.x) / quads;
    int quad = int(gl_GlobalInvocationID.x) % quads;
    if (row >= p.result.rows) return;

    float highest = LOWEST;
    float total = 0;
    vec4 sum = vec4(0);
    for (int split = 0; split < p.splits; split++) {
        int first = partial_row(p.result, split, row);
        vec4 state = partials[first];
        float higher = max(highest, state.x);
        float old_share = exp(highest - higher);
        float new_share = exp(state.x - higher);
        total = total * old_share + state.y * new_share;
        sum = sum * old_share + partials[first + 1 + quad] * new_share;
        highest = higher;
    }
    store_result(p.result, row, quad, sum, total);
}

void main() {
    merge();
    finish_range(p.measured_at);
}
