// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes QUERIES queries and blocks of KEYS keys, and a subgroup multiplies
// a strip of M queries. A matrix's elements can be reached only in memory, so both products pass
// through `rows`, where SHARERS invocations divide each query's row.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "attention_common.glsl"

#ifndef QUERIES
#define QUERIES 64
#define KEYS 32
#define M 16
#define N 16
#define K 16
#define SHARERS 2
#define DEPTH 64  // of the queries and keys, padded to whole matrices
#define WIDTH 64  // of the values, likewise
#endif

const int THREADS = QUERIES * SHARERS;
layout(local_size_x = THREADS) in;

// Eight halves at a time: an octet.
layout(binding = 1) readonly buffer Queries { uvec4 q[]; };
layout(binding = 2) readonly buffer Keys { uvec4 k[]; };
layout(binding = 3) readonly buffer Values { uvec4 v[]; };

// One more than a row holds puts neighbouring rows into different banks.
const int ROW_PITCH = KEYS / 4 + 1;
const int TILE_PITCH = max(DEPTH, WIDTH) / 8 + 1;

// Shared memory limits how many workgroups run at once, so each array has several uses in turn.
shared uvec4 rows[QUERIES * ROW_PITCH];  // for each query: itself, its scores, weights and sums
shared uvec4 tile[KEYS * TILE_PITCH];  // a block's keys, then its values

#define LEFT coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define RIGHT coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define SUM coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// The octets that each invocation copies of a block, and the quads that it has of a row.
const int OCTETS = TILE_PITCH - 1;
const int LOADS = (KEYS * OCTETS + THREADS - 1) / THREADS;
const int SCORE_QUADS = KEYS / 4 / SHARERS;
const int SUM_QUADS = WIDTH / 4 / SHARERS;

int thread;
uvec4 fetched[LOADS];

// The (key, octet) of a block that is this invocation's copy number `i`.
ivec2 copied(int i) {
    int index = thread + i * THREADS;
    return ivec2(index / OCTETS, index % OCTETS);
}

void fetch_keys(Head head, int first_key, int end) {
    [[unroll]] for (int i = 0; i < LOADS; i++) {
        ivec2 at = copied(i) + ivec2(first_key, 0);
        bool inside = at.x < end && at.y < p.depth;
        fetched[i] = inside ? k[head.k + at.x * p.k_strides.w + at.y] : uvec4(0);
    }
}

void fetch_values(Head head, int first_key, int end) {
    [[unroll]] for (int i = 0; i < LOADS; i++) {
        ivec2 at = copied(i) + ivec2(first_key, 0);
        bool inside = at.x < end && at.y < p.width;
        fetched[i] = inside ? v[head.v + at.x * p.v_strides.w + at.y] : uvec4(0);
    }
}

void stage_fetched() {
    [[unroll]] for (int i = 0; i < LOADS; i++) {
        ivec2 at = copied(i);
        if (at.x < KEYS) tile[at.x * TILE_PITCH + at.y] = fetched[i];
    }
}

// Which quad of its row is this invocation's number `i`. They come in pairs, which make octets.
int own_quad(int i) {
    return 2 * (i / 2 * SHARERS + thread % SHARERS) + i % 2;
}

uvec2 as_halves(vec4 x) {
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

void main() {
    // Numbered by subgroup, so that a row's sharers are in one. If the driver has chosen smaller
    // subgroups than the host expects, the further ones repeat a strip.
    thread = int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID);
    int strip = int(gl_SubgroupID) % (QUERIES / M) * M * ROW_PITCH;
    int row = thread / SHARERS * ROW_PITCH;
    int split = int(gl_WorkGroupID.y);
    int first_query = int(gl_WorkGroupID.x) * QUERIES;
    int query = first_query + thread / SHARERS;
    Head head = own_head();
    ivec2 range = key_range(split, first_query + QUERIES - 1);
    fetch_keys(head, range.x, range.y);

    // `rows` holds 2 * KEYS halves of each query at a time.
    LEFT queries[DEPTH / K];
    int own_q = head.q + min(query, p.queries - 1) * p.q_strides.w;
    [[unroll]] for (int first = 0; first < DEPTH; first += 2 * KEYS) {
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i++) {
            int octet = first / 8 + own_quad(i);
            rows[row + own_quad(i)] = octet < p.depth ? q[own_q + octet] : uvec4(0);
        }
        barrier();
        [[unroll]] for (int i = 0; i < DEPTH; i += K) {
            if (i >= first && i < first + 2 * KEYS) {
                coopMatLoad(queries[i / K], rows, strip + (i - first) / 8, ROW_PITCH, ROW_MAJOR);
            }
        }
        barrier();
    }

    float highest = LOWEST;
    float total = 0;
    vec4 sums[SUM_QUADS];
    [[unroll]] for (int i = 0; i < SUM_QUADS; i++) sums[i] = vec4(0);

    for (int first_key = range.x; first_key < range.y; first_key += KEYS) {
        stage_fetched();
        barrier();
        fetch_values(head, first_key, range.y);
        [[unroll]] for (int key = 0; key < KEYS; key += N) {
            SUM product = SUM(0);
            [[unroll]] for (int i = 0; i < DEPTH; i += K) {
                RIGHT keys;
                coopMatLoad(keys, tile, key * TILE_PITCH + i / 8, TILE_PITCH, COLUMN_MAJOR);
                product = coopMatMulAdd(queries[i / K], keys, product);
            }
            coopMatStore(product, rows, strip + key / 4, ROW_PITCH, ROW_MAJOR);
        }
        barrier();

        vec4 scores[SCORE_QUADS];
        float higher = highest;
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i++) {
            ivec4 keys = first_key + 4 * own_quad(i) + ivec4(0, 1, 2, 3);
            scores[i] = scores_of(uintBitsToFloat(rows[row + own_quad(i)]), head, query, keys);
            higher = max(higher, largest(scores[i]));
        }
        [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) {
            higher = max(higher, subgroupShuffleXor(higher, other));
        }
        float decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        barrier();
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i += 2) {
            ivec4 keys = first_key + 4 * own_quad(i) + ivec4(0, 1, 2, 3);
            vec4 low = weights_of(scores[i], highest, query, keys);
            vec4 high = weights_of(scores[i + 1], highest, query, keys + 4);
            total += dot(low + high, vec4(1));
            rows[row + own_quad(i) / 2] = uvec4(as_halves(low), as_halves(high));
        }
        stage_fetched();
        barrier();
        fetch_keys(head, first_key + KEYS, range.y);

        LEFT weights[KEYS / K];
        [[unroll]] for (int key = 0; key < KEYS; key += K) {
            coopMatLoad(weights[key / K], rows, strip + key / 8, ROW_PITCH, ROW_MAJOR);
        }
        // `rows` holds KEYS columns of the sums at a time.
        [[unroll]] for (int first = 0; first < WIDTH; first += KEYS) {
            barrier();
            [[unroll]] for (int column = 0; column < KEYS; column += N) {
                if (first + column < WIDTH) {
                    SUM product = SUM(0);
                    [[unroll]] for (int key = 0; key < KEYS; key += K) {
                        RIGHT values;
                        int at = key * TILE_PITCH + (first + column) / 8;
                        coopMatLoad(values, tile, at, TILE_PITCH, ROW_MAJOR);
                        product = coopMatMulAdd(weights[key / K], values, product);
                    }
                    coopMatStore(product, rows, strip + column / 4, ROW_PITCH, ROW_MAJOR);
                }
            }
            barrier();
            [[unroll]] for (int i = 0; i < SUM_QUADS; i++) {
                if (i / SCORE_QUADS == first / KEYS) {
                    vec4 part = uintBitsToFloat(rows[row + own_quad(i % SCORE_QUADS)]);
                    sums[i] = sums[i] * decay + part;
                }
            }
        }
    }

    [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) {
        total += subgroupShuffleXor(total, other);
    }
    [[unroll]] for (int i = 0; i < SUM_QUADS; i++) {
        store_sum(head, split, query, own_quad(i), sums[i], highest, total);
    }
}
