// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes QUERIES queries and blocks of KEYS keys. Each strip of M queries
// has ACROSS subgroups, which divide the columns of both products. A matrix's elements can be
// reached only in memory, so the products pass through `rows`, where SHARERS invocations divide
// each query's row.
//
// Rescaling a sum takes that way too, so it is put off: weights are relative to a score that may lie
// up to SLACK below the highest. Between two rescalings, the sums grow in matrices.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "attention_common.glsl"

#ifndef QUERIES
#define QUERIES 32
#define KEYS 64
#define M 16
#define N 16
#define K 16
#define ACROSS 2
#define SHARERS 4
#define DEPTH 64  // of the queries and keys, padded to whole matrices
#define WIDTH 64  // of the values, likewise
#endif

const uint THREADS = QUERIES * SHARERS;
layout(local_size_x = THREADS) in;

// Eight halves at a time: an octet.
layout(binding = 1) readonly buffer Queries { uvec4 q[]; };
layout(binding = 2) readonly buffer Keys { uvec4 k[]; };
layout(binding = 3) readonly buffer Values { uvec4 v[]; };

// One more than a row holds puts neighbouring rows into different banks.
const uint OCTETS = max(DEPTH, WIDTH) / 8;
const uint ROW_PITCH = KEYS / 4 + 1;
const uint TILE_PITCH = OCTETS + 1;

// Shared memory limits how many workgroups run at once, so each array has several uses in turn.
shared uvec4 rows[QUERIES * ROW_PITCH];  // for each query: itself, its scores, weights and sums
shared uvec4 tile[KEYS * TILE_PITCH];  // a block's keys, then its values
shared int rescaled_key;  // the first of the latest block in which some query must rescale

const float SLACK = 6;  // which keeps weights far below the largest half

#define LeftMatrix coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define RightMatrix coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define SumMatrix coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;
const int BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

// The octets that each invocation copies of a block, and the quads that it has of a row.
const uint LOADS = (KEYS * OCTETS + THREADS - 1) / THREADS;
const uint SCORE_QUADS = KEYS / 4 / SHARERS;
const uint SUM_QUADS = WIDTH / 4 / SHARERS;
// The matrices that each subgroup has of the scores, and of the sums.
const uint TN = KEYS / N / ACROSS;
const uint SUM_MATRICES = WIDTH / N / ACROSS;

uint thread;
uint strip;  // where this subgroup's rows begin in `rows`
uint first_column;  // of its first matrix
uvec4 next_keys[LOADS];
uvec4 next_values[LOADS];
LeftMatrix queries[DEPTH / K];
SumMatrix recent_sums[SUM_MATRICES];
vec4 sums[SUM_QUADS];  // up to the latest rescaling

// The (key, octet) of a block that is this invocation's copy number `i`.
uvec2 copied(uint i) {
    uint index = thread + i * THREADS;
    return uvec2(index / OCTETS, index % OCTETS);
}

void fetch(Head head, int first_key, int end) {
    [[unroll]] for (uint i = 0; i < LOADS; i++) {
        ivec2 at = ivec2(copied(i)) + ivec2(first_key, 0);
        next_keys[i] = next_values[i] = uvec4(0);
        if (at.x < end && at.y < p.depth) next_keys[i] = k[head.k + at.x * p.k_strides.w + at.y];
        if (at.x < end && at.y < p.width) next_values[i] = v[head.v + at.x * p.v_strides.w + at.y];
    }
}

void stage(uvec4 octets[LOADS]) {
    [[unroll]] for (uint i = 0; i < LOADS; i++) {
        uvec2 at = copied(i);
        if ((i + 1) * THREADS <= KEYS * OCTETS || at.x < KEYS)
            tile[at.x * TILE_PITCH + at.y] = octets[i];
    }
}

// A row's sharers are in one subgroup, as far apart as can be, so that neighbours use other banks.
uint rows_of_subgroup() {
    return gl_SubgroupSize / SHARERS;
}

uint own_row() {
    return gl_SubgroupID * rows_of_subgroup() + gl_SubgroupInvocationID % rows_of_subgroup();
}

// Of its row, an invocation has SCORE_QUADS neighbouring scores, and every SHARERS-th quad of sums.
uint own_share() {
    return gl_SubgroupInvocationID / rows_of_subgroup();
}

// `rows` holds 2 * KEYS halves of each query at a time.
void load_queries(int origin) {
    [[unroll]] for (uint first = 0; first < DEPTH; first += 2 * KEYS) {
        [[unroll]] for (uint i = 0; i < SCORE_QUADS; i++) {
            uint place = own_share() + i * SHARERS;
            int octet = int(first / 8 + place);
            rows[own_row() * ROW_PITCH + place] = octet < p.depth ? q[origin + octet] : uvec4(0);
        }
        barrier();
        [[unroll]] for (uint i = 0; i < DEPTH; i += K) {
            if (i >= first && i < first + 2 * KEYS)
                coopMatLoad(queries[i / K], rows, strip + (i - first) / 8, ROW_PITCH, BY_ROWS);
        }
        barrier();
    }
}

void multiply_by_keys() {
    SumMatrix products[TN];
    [[unroll]] for (uint j = 0; j < TN; j++) products[j] = SumMatrix(0);
    [[unroll]] for (uint i = 0; i < DEPTH; i += K) {
        [[unroll]] for (uint j = 0; j < TN; j++) {
            uint key = first_column + j * ACROSS * N;
            RightMatrix keys;
            coopMatLoad(keys, tile, key * TILE_PITCH + i / 8, TILE_PITCH, BY_COLUMNS);
            products[j] = coopMatMulAdd(queries[i / K], keys, products[j]);
        }
    }
    [[unroll]] for (uint j = 0; j < TN; j++) {
        uint key = first_column + j * ACROSS * N;
        coopMatStore(products[j], rows, strip + key / 4, ROW_PITCH, BY_ROWS);
    }
}

void multiply_by_values() {
    [[unroll]] for (uint key = 0; key < KEYS; key += K) {
        const uint sharer = key / 4 / SCORE_QUADS;
        const uint octet = sharer * SCORE_QUADS + key / 8 % (SCORE_QUADS / 2);
        LeftMatrix weights;
        coopMatLoad(weights, rows, strip + octet, ROW_PITCH, BY_ROWS);
        [[unroll]] for (uint j = 0; j < SUM_MATRICES; j++) {
            uint column = first_column + j * ACROSS * N;
            RightMatrix values;
            coopMatLoad(values, tile, key * TILE_PITCH + column / 8, TILE_PITCH, BY_ROWS);
            recent_sums[j] = coopMatMulAdd(weights, values, recent_sums[j]);
        }
    }
}

// Moves the recent sums into the others, KEYS columns at a time, and multiplies those.
void rescale(float factor) {
    uint own_sums = own_row() * ROW_PITCH + own_share();
    [[unroll]] for (uint turn = 0; turn < (WIDTH + KEYS - 1) / KEYS; turn++) {
        [[unroll]] for (uint j = 0; j < SUM_MATRICES; j++) {
            uint column = first_column + j % TN * ACROSS * N;
            if (j / TN == turn) {
                coopMatStore(recent_sums[j], rows, strip + column / 4, ROW_PITCH, BY_ROWS);
                recent_sums[j] = SumMatrix(0);
            }
        }
        barrier();
        [[unroll]] for (uint i = 0; i < SUM_QUADS; i++) {
            if (i / SCORE_QUADS == turn) {
                vec4 recent = uintBitsToFloat(rows[own_sums + i % SCORE_QUADS * SHARERS]);
                sums[i] = (sums[i] + recent) * factor;
            }
        }
        barrier();
    }
}

uvec2 as_halves(vec4 x) {
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

void main() {
    // If the driver has chosen smaller subgroups than the host expects, the further ones repeat.
    thread = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    strip = gl_SubgroupID / ACROSS % (QUERIES / M) * M * ROW_PITCH;
    first_column = gl_SubgroupID % ACROSS * N;
    uint own_scores = own_row() * ROW_PITCH + own_share() * SCORE_QUADS;
    int split = int(gl_WorkGroupID.y);
    int first_query = int(gl_WorkGroupID.x) * QUERIES;
    int query = first_query + int(own_row());
    Head head = own_head();
    ivec2 range = key_range(split, first_query + QUERIES - 1);
    fetch(head, range.x, range.y);
    load_queries(head.q + min(query, p.queries - 1) * p.q_strides.w);

    float highest = LOWEST;
    float total = 0;
    [[unroll]] for (uint i = 0; i < SUM_QUADS; i++) sums[i] = vec4(0);
    [[unroll]] for (uint j = 0; j < SUM_MATRICES; j++) recent_sums[j] = SumMatrix(0);
    if (thread == 0) rescaled_key = -1;

    for (int first_key = range.x; first_key < range.y; first_key += KEYS) {
        stage(next_keys);
        uvec4 values[LOADS] = next_values;
        barrier();
        if (first_key + KEYS < range.y) fetch(head, first_key + KEYS, range.y);
        multiply_by_keys();
        barrier();

        stage(values);
        vec4 scores[SCORE_QUADS];
        float higher = highest;
        int own_key = first_key + int(4 * SCORE_QUADS * own_share());
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i++) {
            vec4 products = uintBitsToFloat(rows[own_scores + i]);
            scores[i] = scores_of(products, head, query, own_key, 4 * i + ivec4(0, 1, 2, 3));
            higher = max(higher, largest(scores[i]));
        }
        [[unroll]] for (uint other = 1; other < SHARERS; other *= 2)
            higher = max(higher, subgroupShuffleXor(higher, other * rows_of_subgroup()));
        if (first_key == range.x) highest = higher;
        if (higher > highest + SLACK) rescaled_key = first_key;
        barrier();
        if (rescaled_key == first_key) {
            float decay = exp(highest - higher);
            rescale(decay);
            total *= decay;
            highest = higher;
        }

        // An invocation's weights take the first half of its scores' place, so that none waits.
        vec4 added = vec4(0);
        [[unroll]] for (uint i = 0; i < SCORE_QUADS; i += 2) {
            vec4 low = exp(scores[i] - highest);
            vec4 high = exp(scores[i + 1] - highest);
            added += low + high;
            rows[own_scores + i / 2] = uvec4(as_halves(low), as_halves(high));
        }
        total += dot(added, vec4(1));
        barrier();
        multiply_by_values();
        barrier();
    }
    rescale(1);

    [[unroll]] for (uint other = 1; other < SHARERS; other *= 2)
        total += subgroupShuffleXor(total, other * rows_of_subgroup());
    [[unroll]] for (uint i = 0; i < SUM_QUADS; i++)
        store_sum(head, split, query, int(own_share() + i * SHARERS), sums[i], highest, total);
}
