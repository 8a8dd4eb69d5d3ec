// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes BLOCK queries and blocks of as many keys, and a subgroup
// multiplies a strip of M queries. A matrix's elements can be reached only in memory, so both
// products pass through `products`, where SHARERS invocations divide each query's row.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "attention_common.glsl"

#ifndef BLOCK
#define BLOCK 64
#define M 16
#define N 16
#define K 16
#define SHARERS 2
#define DEPTH 64  // of the queries and keys, padded to whole matrices
#define WIDTH 64  // of the values, likewise
#endif

const int THREADS = BLOCK * SHARERS;
layout(local_size_x = THREADS) in;

// Eight halves at a time: an octet.
layout(binding = 1) readonly buffer Queries { uvec4 q[]; };
layout(binding = 2) readonly buffer Keys { uvec4 k[]; };
layout(binding = 3) readonly buffer Values { uvec4 v[]; };

// One more than a row holds puts neighbouring rows into different banks.
const int K_PITCH = max(DEPTH, BLOCK) / 8 + 1;
const int V_PITCH = WIDTH / 8 + 1;
const int PRODUCT_PITCH = BLOCK / 4 + 1;

shared uvec4 k_tile[BLOCK * K_PITCH];  // at first the queries; after each block's keys, its weights
shared uvec4 v_tile[BLOCK * V_PITCH];
shared vec4 products[BLOCK * PRODUCT_PITCH];

#define LEFT coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define RIGHT coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define SUM coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// The octets that each invocation copies of a block, and the quads that it has of a row.
const int K_LOADS = DEPTH / 8 / SHARERS;
const int V_LOADS = WIDTH / 8 / SHARERS;
const int SCORE_QUADS = BLOCK / 4 / SHARERS;
const int SUM_QUADS = WIDTH / 4 / SHARERS;

int thread;

// The (row, octet) of this invocation's copy number `i`, in rows of so many octets.
ivec2 copied(int i, int octets) {
    int index = thread + i * THREADS;
    return ivec2(index / octets, index % octets);
}

// Which quad of its row is this invocation's number `i`. They come in pairs, which make octets.
int own_quad(int i) {
    return 2 * (i / 2 * SHARERS + thread % SHARERS) + i % 2;
}

uvec4 next_k[K_LOADS];
uvec4 next_v[V_LOADS];

void fetch(Head head, int first_key, int end) {
    [[unroll]] for (int i = 0; i < K_LOADS; i++) {
        ivec2 at = copied(i, DEPTH / 8) + ivec2(first_key, 0);
        next_k[i] = at.x < end && at.y < p.depth ? k[head.k + at.x * p.k_strides.w + at.y] : uvec4(0);
    }
    [[unroll]] for (int i = 0; i < V_LOADS; i++) {
        ivec2 at = copied(i, WIDTH / 8) + ivec2(first_key, 0);
        next_v[i] = at.x < end && at.y < p.width ? v[head.v + at.x * p.v_strides.w + at.y] : uvec4(0);
    }
}

void stage_fetched() {
    [[unroll]] for (int i = 0; i < K_LOADS; i++) {
        ivec2 at = copied(i, DEPTH / 8);
        k_tile[at.x * K_PITCH + at.y] = next_k[i];
    }
    [[unroll]] for (int i = 0; i < V_LOADS; i++) {
        ivec2 at = copied(i, WIDTH / 8);
        v_tile[at.x * V_PITCH + at.y] = next_v[i];
    }
}

void stage_queries(Head head, int first_query) {
    [[unroll]] for (int i = 0; i < K_LOADS; i++) {
        ivec2 at = copied(i, DEPTH / 8);
        int row = head.q + min(first_query + at.x, p.queries - 1) * p.q_strides.w;
        k_tile[at.x * K_PITCH + at.y] = at.y < p.depth ? q[row + at.y] : uvec4(0);
    }
}

uvec2 as_halves(vec4 x) {
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

void main() {
    // Numbered by subgroup, so that a row's sharers are in one. If the driver has chosen smaller
    // subgroups than the host expects, the further ones repeat a strip.
    thread = int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID);
    int strip = int(gl_SubgroupID) % (BLOCK / M) * M;
    int row = thread / SHARERS;
    int split = int(gl_WorkGroupID.y);
    int first_query = int(gl_WorkGroupID.x) * BLOCK;
    int query = first_query + row;
    Head head = own_head();
    ivec2 range = key_range(split, first_query + BLOCK - 1);

    fetch(head, range.x, range.y);
    stage_queries(head, first_query);
    barrier();
    LEFT queries[DEPTH / K];
    [[unroll]] for (int i = 0; i < DEPTH / K; i++) {
        coopMatLoad(queries[i], k_tile, strip * K_PITCH + i * K / 8, K_PITCH, ROW_MAJOR);
    }
    barrier();

    float highest = LOWEST;
    float total = 0;
    vec4 sums[SUM_QUADS];
    [[unroll]] for (int i = 0; i < SUM_QUADS; i++) sums[i] = vec4(0);

    for (int first_key = range.x; first_key < range.y; first_key += BLOCK) {
        stage_fetched();
        barrier();
        fetch(head, first_key + BLOCK, range.y);
        [[unroll]] for (int key = 0; key < BLOCK; key += N) {
            SUM product = SUM(0);
            [[unroll]] for (int i = 0; i < DEPTH / K; i++) {
                RIGHT keys;
                coopMatLoad(keys, k_tile, key * K_PITCH + i * K / 8, K_PITCH, COLUMN_MAJOR);
                product = coopMatMulAdd(queries[i], keys, product);
            }
            coopMatStore(product, products, strip * PRODUCT_PITCH + key / 4, PRODUCT_PITCH, ROW_MAJOR);
        }
        barrier();

        vec4 scores[SCORE_QUADS];
        float higher = highest;
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i++) {
            ivec4 keys = first_key + 4 * own_quad(i) + ivec4(0, 1, 2, 3);
            scores[i] = scores_of(products[row * PRODUCT_PITCH + own_quad(i)], head, query, keys);
            higher = max(higher, largest(scores[i]));
        }
        [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) {
            higher = max(higher, subgroupShuffleXor(higher, other));
        }
        float decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        [[unroll]] for (int i = 0; i < SCORE_QUADS; i += 2) {
            ivec4 keys = first_key + 4 * own_quad(i) + ivec4(0, 1, 2, 3);
            vec4 low = weights_of(scores[i], highest, query, keys);
            vec4 high = weights_of(scores[i + 1], highest, query, keys + 4);
            total += dot(low + high, vec4(1));
            k_tile[row * K_PITCH + own_quad(i) / 2] = uvec4(as_halves(low), as_halves(high));
        }
        barrier();

        LEFT weights[BLOCK / K];
        [[unroll]] for (int i = 0; i < BLOCK / K; i++) {
            coopMatLoad(weights[i], k_tile, strip * K_PITCH + i * K / 8, K_PITCH, ROW_MAJOR);
        }
        // `products` holds BLOCK columns at a time.
        [[unroll]] for (int first = 0; first < WIDTH; first += BLOCK) {
            if (first > 0) barrier();
            [[unroll]] for (int column = 0; column < BLOCK; column += N) {
                if (first + column < WIDTH) {
                    SUM product = SUM(0);
                    [[unroll]] for (int i = 0; i < BLOCK / K; i++) {
                        RIGHT values;
                        coopMatLoad(values, v_tile, i * K * V_PITCH + (first + column) / 8, V_PITCH, ROW_MAJOR);
                        product = coopMatMulAdd(weights[i], values, product);
                    }
                    coopMatStore(product, products, strip * PRODUCT_PITCH + column / 4, PRODUCT_PITCH, ROW_MAJOR);
                }
            }
            barrier();
            [[unroll]] for (int i = 0; i < SUM_QUADS; i++) {
                if (i / SCORE_QUADS == first / BLOCK) {
                    sums[i] = sums[i] * decay + products[row * PRODUCT_PITCH + own_quad(i % SCORE_QUADS)];
                }
            }
        }
    }

    [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) total += subgroupShuffleXor(total, other);
    [[unroll]] for (int i = 0; i < SUM_QUADS; i++) {
        store_sum(head, split, query, own_quad(i), sums[i], highest, total);
    }
}
