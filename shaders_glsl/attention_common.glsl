// What the two attention kernels share; ops/attention.py is the host's half.
//
// A workgroup takes a block of one head's queries and goes through a range of its keys, block by
// block. For each query it keeps the highest score so far, and relative to that the total of the
// weights and the weighted sum of the values. So no score outlives its block.
//
// The kernel declares the buffers q, k and v. Their rows are contiguous, and their strides count
// the vectors that it reads.

#include "attention_result.glsl"
#include "float_functions.glsl"

layout(push_constant) uniform Sizes {
    ivec4 q_strides;  // these three are (origin, batch, head, row)
    ivec4 k_strides;
    ivec4 v_strides;
    ivec4 operand_strides[3];  // (batch, head, query, key), in elements
    ivec3 operand_origins;
    uvec4 immediates[5];
    ResultSizes result;
    int heads;
    int heads_per_group;  // that share keys and values
    int queries;
    int keys;
    int depth;  // vectors in a row of q and of k
    int width;  // and in a row of v
    int causal_offset;  // query i sees the keys up to i + causal_offset
    int keys_per_split;
#ifdef ROUNDS_SHARES
    vec2 share_steps;  // the size of one, and the most that a share has
#endif
    RANGE_FIELD
} p;

#include "expression.glsl"

// Where this workgroup's head begins in each tensor.
struct Head {
    int q;
    int k;
    int v;
    ivec3 operands;
    int result_row;
};

Head own_head() {
    int batch = int(gl_WorkGroupID.z / uint(p.heads));
    int head = int(gl_WorkGroupID.z) - batch * p.heads;
    int group = int(uint(head) / uint(p.heads_per_group));
    ivec3 operands = p.operand_origins;
    [[unroll]] for (int slot = 0; slot < 3; slot++) {
        operands[slot] += batch * p.operand_strides[slot].x + head * p.operand_strides[slot].y;
    }
    return Head(
        p.q_strides.x + batch * p.q_strides.y + head * p.q_strides.z,
        p.k_strides.x + batch * p.k_strides.y + group * p.k_strides.z,
        p.v_strides.x + batch * p.v_strides.y + group * p.v_strides.z,
        operands, batch * p.queries * p.heads + head);
}

// The first and the end of the keys of a split that queries up to `last_query` can see.
ivec2 key_range(int split, int last_query) {
    int first = split * p.keys_per_split;
    return ivec2(first, min(min(first + p.keys_per_split, p.keys), last_query + p.causal_offset + 1));
}

// The scores of the keys `first_key + offsets`, from their products with a query. Those that it
// cannot see get minus infinity, and so no weight: the highest score counts as at least LOWEST.
vec4 scores_of(vec4 products, Head head, int query, int first_key, ivec4 offsets) {
    int row = min(query, p.queries - 1);
    ivec4 columns = min(first_key + offsets, p.keys - 1);
    ivec4 at[SLOTS];
    [[unroll]] for (int slot = 0; slot < 3; slot++) {
        ivec4 strides = p.operand_strides[slot];
        at[slot] = head.operands[slot] + row * strides.z + columns * strides.w;
    }
    int visible = min(p.keys, query + p.causal_offset + 1) - first_key;
    vec4 hidden = vec4(uintBitsToFloat(0xff800000u));
    return mix(hidden, evaluate(products, at), lessThan(offsets, ivec4(visible)));
}

float largest(vec4 x) {
    return max(max(x.x, x.y), max(x.z, x.w));
}

// Four columns of one query's sum: as its result, or for attention_merge.comp.
void store_sum(Head head, int split, int query, int quad, vec4 sum, float highest, float total) {
    if (query >= p.queries || 4 * quad >= p.result.columns) return;
    int row = head.result_row + query * p.heads;
#if TO_PARTIALS
    int first = partial_row(p.result, split, row);
    if (quad == 0) partials[first] = vec4(highest, total, 0, 0);
    partials[first + 1 + quad] = sum;
#else
    store_result(p.result, row, quad, sum, total);
#endif
}
