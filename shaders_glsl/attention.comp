// Attention in float32 arithmetic, as attention_common.glsl describes, within WebGPU's default
// limits. A workgroup takes 32 queries and blocks of 64 keys. An invocation has four queries, and
// the 16 that share them each score four keys of a block and sum QUADS vectors of the values.
// Values wider than that are cut into slabs, for which several workgroups repeat the scores.
// With ROUNDS_SHARES there is one block, and each key's share of the total is quantised.
#version 450
#include "attention_common.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const int QUADS = 1;

layout(binding = 1) readonly buffer Q { stored4 q[]; };
layout(binding = 2) readonly buffer K { stored4 k[]; };
layout(binding = 3) readonly buffer V { stored4 v[]; };

const int QUERIES = 32, KEYS = 64, SHARERS = 16;
const ivec4 KEYS_APART = SHARERS * ivec4(0, 1, 2, 3);
const int STEP = 8;  // vectors of each row that are in shared memory at a time
const int PITCH = STEP + 1;  // puts neighbouring rows into different banks

shared vec4 q_tile[QUERIES * PITCH];
shared vec4 k_tile[KEYS * PITCH];  // later each key's weights for the 32 queries
shared vec4 shares[128];

// Copies STEP vectors of each query and key of a block, from vector `first` on.
void stage(Head head, int first_query, int first_key, int first) {
    int thread = int(gl_LocalInvocationID.x);
    int column = thread % STEP;
    bool inside = first + column < p.depth;
    [[unroll]] for (int i = 0; i < QUERIES / 16; i++) {
        int row = thread / STEP + 16 * i;
        int at = head.q + min(first_query + row, p.queries - 1) * p.q_strides.w + first + column;
        q_tile[row * PITCH + column] = inside ? vec4(q[at]) : vec4(0);
    }
    [[unroll]] for (int i = 0; i < KEYS / 16; i++) {
        int row = thread / STEP + 16 * i;
        int at = head.k + min(first_key + row, p.keys - 1) * p.k_strides.w + first + column;
        k_tile[row * PITCH + column] = inside ? vec4(k[at]) : vec4(0);
    }
}

// The sum of what the sharers of four queries have.
vec4 team_total(int team, vec4 part) {
    shares[gl_LocalInvocationID.x] = part;
    barrier();
    vec4 total = vec4(0);
    [[unroll]] for (int i = 0; i < SHARERS; i++) total += shares[team * SHARERS + i];
    return total;
}

void main() {
    int thread = int(gl_LocalInvocationID.x);
    int sharer = thread % SHARERS;
    int team = thread / SHARERS;
    int slabs = (p.width + SHARERS * QUADS - 1) / (SHARERS * QUADS);
    int split = int(gl_WorkGroupID.y) / slabs;
    int first_quad = int(gl_WorkGroupID.y) % slabs * SHARERS * QUADS + sharer;
    int first_query = int(gl_WorkGroupID.x) * QUERIES;
    int query = first_query + 4 * team;
    ivec4 own_keys = sharer + KEYS_APART;
    Head head = own_head();

    // The components of the first two, and the columns of each matrix, are the four queries.
    vec4 highest = vec4(LOWEST);
    vec4 total = vec4(0);
    mat4 sums[4];
    [[unroll]] for (int j = 0; j < 4; j++) sums[j] = mat4(0);

    ivec2 range = key_range(split, first_query + QUERIES - 1);
    for (int first_key = range.x; first_key < range.y; first_key += KEYS) {
        mat4 scores = mat4(0);
        for (int first = 0; first < p.depth; first += STEP) {
            stage(head, first_query, first_key, first);
            barrier();
            [[unroll]] for (int step = 0; step < STEP; step++) {
                mat4 keys;
                [[unroll]] for (int i = 0; i < 4; i++)
                    keys[i] = k_tile[(sharer + SHARERS * i) * PITCH + step];
                keys = transpose(keys);
                [[unroll]] for (int i = 0; i < 4; i++) {
                    vec4 factors = q_tile[(4 * team + i) * PITCH + step];
                    [[unroll]] for (int c = 0; c < 4; c++) scores[i] += factors[c] * keys[c];
                }
            }
            barrier();
        }

        vec4 higher = highest;
        [[unroll]] for (int i = 0; i < 4; i++) {
            scores[i] = scores_of(scores[i], head, query + i, first_key + sharer, KEYS_APART);
            higher[i] = max(higher[i], largest(scores[i]));
        }
        shares[thread] = higher;
        barrier();
        [[unroll]] for (int i = 0; i < SHARERS; i++) higher = max(higher, shares[team * SHARERS + i]);
        vec4 decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        [[unroll]] for (int i = 0; i < 4; i++) {
            scores[i] = exp(scores[i] - highest[i]);
            [[unroll]] for (int j = 0; j < 4; j++) {
                if (j < QUADS) sums[j][i] *= decay[i];
            }
        }
        mat4 by_key = transpose(scores);
        [[unroll]] for (int i = 0; i < 4; i++) {
            total += by_key[i];
            k_tile[(sharer + SHARERS * i) * PITCH + team] = by_key[i];
        }
        barrier();
#ifdef ROUNDS_SHARES
        vec4 step_weight = team_total(team, total) * p.share_steps.x;
        [[unroll]] for (int i = 0; i < 4; i++) {
            vec4 steps = min(roundEven(by_key[i] / step_weight), p.share_steps.y);
            k_tile[(sharer + SHARERS * i) * PITCH + team] = steps * step_weight;
        }
        barrier();
#endif

        int count = min(range.y - first_key, KEYS);
        for (int done = 0; done < count; done += 8) {
            uint first = in_range(uint(done * PITCH + team), 7 * PITCH, KEYS * PITCH);
            [[unroll]] for (int step = 0; step < 8; step++) {
                vec4 weights = k_tile[first + step * PITCH];
                int row = head.v + (first_key + done + step) * p.v_strides.w;
                [[unroll]] for (int j = 0; j < 4; j++) {
                    int quad = first_quad + j * SHARERS;
                    if (j < QUADS) {
                        vec4 value = done + step < count && quad < p.width ? vec4(v[row + quad]) : vec4(0);
                        [[unroll]] for (int i = 0; i < 4; i++) sums[j][i] += weights[i] * value;
                    }
                }
            }
        }
        barrier();
    }

    total = team_total(team, total);
    [[unroll]] for (int j = 0; j < 4; j++) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            int quad = first_quad + j * SHARERS;
            if (j < QUADS) store_sum(head, split, query + i, quad, sums[j][i], highest[i], total[i]);
        }
    }
    finish_range(p.measured_at);
}
