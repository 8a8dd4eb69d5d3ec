// Generated from shaders_glsl/attention.comp by `make regenerate`.

// Attention in float32 arithmetic, as attention_common.glsl describes, within WebGPU's default
// limits. A workgroup takes 32 queries and blocks of 64 keys. An invocation has four queries, and
// the 16 that share them each score four keys of a block and sum QUADS vectors of the values.
// Values wider than that are cut into slabs, for which several workgroups repeat the scores.
// With ROUNDS_SHARES there is one block, and each key's share of the total is quantised.

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

const LOWEST = -3.402823466e+38f;

const NEVER = 0i;
const MASKED = 1i;
const UNDEFINED = 2i;

struct ResultSizes {
    rows: i32,
    columns: i32,
    zeroed: i32, // the rows that are 0 and not NaN
}

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

fn store_result(sizes: ResultSizes, row: i32, quad: i32, sum: vec4<f32>, total: f32) {
    let zero = select(is_nan_f32(total) && sizes.zeroed == UNDEFINED, sizes.zeroed != NEVER, total == 0.0);
    let value = select(sum / total, vec4<f32>(0.0), zero);
    let first = row * sizes.columns + 4 * quad;
    result[first / 4] = value;
}

struct Sizes {
    q_strides: vec4<i32>, // these three are (origin, batch, head, row)
    k_strides: vec4<i32>,
    v_strides: vec4<i32>,
    operand_strides: array<vec4<i32>, 3>, // (batch, head, query, key), in elements
    operand_origins: vec3<i32>,
    immediates: array<vec4<u32>, 5>,
    result: vec3<i32>,
    heads: i32,
    heads_per_group: i32, // that share keys and values
    queries: i32,
    keys: i32,
    depth: i32, // vectors in a row of q and of k
    width: i32, // and in a row of v
    causal_offset: i32, // query i sees the keys up to i + causal_offset
    keys_per_split: i32,
}

@group(0) @binding(4) var<uniform> p: Sizes;

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
fn evaluate(x: vec4<f32>, at: array<vec4<i32>, 3>) -> vec4<f32> {
    return x;
}

// Where this workgroup's head begins in each tensor.
struct Head {
    q: i32,
    k: i32,
    v: i32,
    operands: vec3<i32>,
    result_row: i32,
}

fn own_head(gl_WorkGroupID: vec3<u32>) -> Head {
    let batch = i32(gl_WorkGroupID.z / u32(p.heads));
    let head = i32(gl_WorkGroupID.z) - batch * p.heads;
    let group = i32(u32(head) / u32(p.heads_per_group));
    var operands = p.operand_origins;
    operands[0] += batch * p.operand_strides[0].x + head * p.operand_strides[0].y;
    operands[1] += batch * p.operand_strides[1].x + head * p.operand_strides[1].y;
    operands[2] += batch * p.operand_strides[2].x + head * p.operand_strides[2].y;
    return Head(p.q_strides.x + batch * p.q_strides.y + head * p.q_strides.z, p.k_strides.x + batch * p.k_strides.y + group * p.k_strides.z, p.v_strides.x + batch * p.v_strides.y + group * p.v_strides.z, operands, batch * p.queries * p.heads + head);
}

// The first and the end of the keys of a split that queries up to `last_query` can see.
fn key_range(split: i32, last_query: i32) -> vec2<i32> {
    let first = split * p.keys_per_split;
    return vec2<i32>(first, min(min(first + p.keys_per_split, p.keys), last_query + p.causal_offset + 1));
}

// The scores of the keys `first_key + offsets`, from their products with a query. Those that it
// cannot see get minus infinity, and so no weight: the highest score counts as at least LOWEST.
fn scores_of(
    products: vec4<f32>,
    head: Head,
    query: i32,
    first_key: i32,
    offsets: vec4<i32>,
) -> vec4<f32> {
    let row = min(query, p.queries - 1);
    let columns = min(first_key + offsets, vec4<i32>(p.keys - 1));
    var at: array<vec4<i32>, 3>;
    {
        let strides = p.operand_strides[0];
        at[0] = head.operands[0] + row * strides.z + columns * strides.w;
    }
    {
        let strides = p.operand_strides[1];
        at[1] = head.operands[1] + row * strides.z + columns * strides.w;
    }
    {
        let strides = p.operand_strides[2];
        at[2] = head.operands[2] + row * strides.z + columns * strides.w;
    }
    let visible = min(p.keys, query + p.causal_offset + 1) - first_key;
    let hidden = vec4<f32>(float_from_bits(0xff800000u));
    return select(hidden, evaluate(products, at), offsets < vec4<i32>(visible));
}

fn largest(x: vec4<f32>) -> f32 {
    return max(max(x.x, x.y), max(x.z, x.w));
}

// Four columns of one query's sum: as its result, or for attention_merge.comp.
fn store_sum(
    head: Head,
    split: i32,
    query: i32,
    quad: i32,
    sum: vec4<f32>,
    highest: f32,
    total: f32,
) {
    if query >= p.queries || 4 * quad >= p.result.y {
        return;
    }
    let row = head.result_row + query * p.heads;
    store_result(load_result_ResultSizes(0u), row, quad, sum, total);
}

@id(0) override QUADS: i32 = 1;

@group(0) @binding(1) var<storage, read> q: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> k: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> v: array<vec4<f32>>;

const QUERIES = 32i;
const KEYS = 64i;
const SHARERS = 16i;
const KEYS_APART = vec4<i32>(0, 16, 32, 48);
const STEP = 8i; // vectors of each row that are in shared memory at a time
const PITCH = STEP + 1; // puts neighbouring rows into different banks

var<workgroup> q_tile: array<vec4<f32>, QUERIES * PITCH>;
var<workgroup> k_tile: array<vec4<f32>, KEYS * PITCH>; // later each key's weights for the 32 queries
var<workgroup> shares: array<vec4<f32>, 128>;

// Copies STEP vectors of each query and key of a block, from vector `first` on.
fn stage(
    head: Head,
    first_query: i32,
    first_key: i32,
    first: i32,
    gl_LocalInvocationID: vec3<u32>,
) {
    let thread = i32(gl_LocalInvocationID.x);
    let column = thread % STEP;
    let inside = first + column < p.depth;
    for (var i = 0i; i < QUERIES / 16; i++) {
        let row = thread / STEP + 16 * i;
        let at = head.q + min(first_query + row, p.queries - 1) * p.q_strides.w + first + column;
        if inside {
            q_tile[row * PITCH + column] = q[at];
        } else {
            q_tile[row * PITCH + column] = vec4<f32>(0.0);
        }
    }
    for (var i = 0i; i < KEYS / 16; i++) {
        let row = thread / STEP + 16 * i;
        let at = head.k + min(first_key + row, p.keys - 1) * p.k_strides.w + first + column;
        if inside {
            k_tile[row * PITCH + column] = k[at];
        } else {
            k_tile[row * PITCH + column] = vec4<f32>(0.0);
        }
    }
}

// The sum of what the sharers of four queries have.
fn team_total(team: i32, part: vec4<f32>, gl_LocalInvocationID: vec3<u32>) -> vec4<f32> {
    shares[gl_LocalInvocationID.x] = part;
    workgroupBarrier();
    var total = vec4<f32>(0.0);
    for (var i = 0i; i < SHARERS; i++) {
        total += shares[team * SHARERS + i];
    }
    return total;
}

@compute @workgroup_size(128)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let thread = i32(gl_LocalInvocationID.x);
    let sharer = thread % SHARERS;
    let team = thread / SHARERS;
    let slabs = (p.width + SHARERS * QUADS - 1) / at_run_time_i32(SHARERS * QUADS);
    let split = i32(gl_WorkGroupID.y) / slabs;
    let first_quad = mod_i32(i32(gl_WorkGroupID.y), slabs) * SHARERS * QUADS + sharer;
    let first_query = i32(gl_WorkGroupID.x) * QUERIES;
    let query = first_query + 4 * team;
    let own_keys = sharer + KEYS_APART;
    let head = own_head(gl_WorkGroupID);

    // The components of the first two, and the columns of each matrix, are the four queries.
    var highest = vec4<f32>(LOWEST);
    var total = vec4<f32>(0.0);
    var sums: array<mat4x4<f32>, 4>;
    sums[0] = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    sums[1] = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    sums[2] = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    sums[3] = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));

    let range = key_range(split, first_query + QUERIES - 1);
    for (var first_key = range.x; first_key < range.y; first_key += KEYS) {
        var scores: mat4x4<f32>;
        scores = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
        for (var first = 0i; first < p.depth; first += STEP) {
            stage(head, first_query, first_key, first, gl_LocalInvocationID);
            workgroupBarrier();
            for (var step = 0i; step < STEP; step++) {
                var keys: mat4x4<f32>;
                keys[0] = k_tile[sharer * PITCH + step];
                keys[1] = k_tile[(sharer + 16) * PITCH + step];
                keys[2] = k_tile[(sharer + 32) * PITCH + step];
                keys[3] = k_tile[(sharer + 48) * PITCH + step];
                keys = transpose(keys);
                {
                    let factors = q_tile[4 * team * PITCH + step];
                    scores[0] += factors[0] * keys[0];
                    scores[0] += factors[1] * keys[1];
                    scores[0] += factors[2] * keys[2];
                    scores[0] += factors[3] * keys[3];
                }
                {
                    let factors = q_tile[(4 * team + 1) * PITCH + step];
                    scores[1] += factors[0] * keys[0];
                    scores[1] += factors[1] * keys[1];
                    scores[1] += factors[2] * keys[2];
                    scores[1] += factors[3] * keys[3];
                }
                {
                    let factors = q_tile[(4 * team + 2) * PITCH + step];
                    scores[2] += factors[0] * keys[0];
                    scores[2] += factors[1] * keys[1];
                    scores[2] += factors[2] * keys[2];
                    scores[2] += factors[3] * keys[3];
                }
                {
                    let factors = q_tile[(4 * team + 3) * PITCH + step];
                    scores[3] += factors[0] * keys[0];
                    scores[3] += factors[1] * keys[1];
                    scores[3] += factors[2] * keys[2];
                    scores[3] += factors[3] * keys[3];
                }
            }
            workgroupBarrier();
        }

        var higher = highest;
        scores[0] = scores_of(scores[0], head, query, first_key + sharer, KEYS_APART);
        higher[0] = max(higher[0], largest(scores[0]));
        scores[1] = scores_of(scores[1], head, query + 1, first_key + sharer, KEYS_APART);
        higher[1] = max(higher[1], largest(scores[1]));
        scores[2] = scores_of(scores[2], head, query + 2, first_key + sharer, KEYS_APART);
        higher[2] = max(higher[2], largest(scores[2]));
        scores[3] = scores_of(scores[3], head, query + 3, first_key + sharer, KEYS_APART);
        higher[3] = max(higher[3], largest(scores[3]));
        shares[thread] = higher;
        workgroupBarrier();
        for (var i = 0i; i < SHARERS; i++) {
            higher = max(higher, shares[team * SHARERS + i]);
        }
        let decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        scores[0] = exp(scores[0] - highest[0]);
        if 0 < QUADS {
            sums[0][0] *= decay[0];
        }
        if 1 < QUADS {
            sums[1][0] *= decay[0];
        }
        if 2 < QUADS {
            sums[2][0] *= decay[0];
        }
        if 3 < QUADS {
            sums[3][0] *= decay[0];
        }
        scores[1] = exp(scores[1] - highest[1]);
        if 0 < QUADS {
            sums[0][1] *= decay[1];
        }
        if 1 < QUADS {
            sums[1][1] *= decay[1];
        }
        if 2 < QUADS {
            sums[2][1] *= decay[1];
        }
        if 3 < QUADS {
            sums[3][1] *= decay[1];
        }
        scores[2] = exp(scores[2] - highest[2]);
        if 0 < QUADS {
            sums[0][2] *= decay[2];
        }
        if 1 < QUADS {
            sums[1][2] *= decay[2];
        }
        if 2 < QUADS {
            sums[2][2] *= decay[2];
        }
        if 3 < QUADS {
            sums[3][2] *= decay[2];
        }
        scores[3] = exp(scores[3] - highest[3]);
        if 0 < QUADS {
            sums[0][3] *= decay[3];
        }
        if 1 < QUADS {
            sums[1][3] *= decay[3];
        }
        if 2 < QUADS {
            sums[2][3] *= decay[3];
        }
        if 3 < QUADS {
            sums[3][3] *= decay[3];
        }
        let by_key = transpose(scores);
        total += by_key[0];
        k_tile[sharer * PITCH + team] = by_key[0];
        total += by_key[1];
        k_tile[(sharer + 16) * PITCH + team] = by_key[1];
        total += by_key[2];
        k_tile[(sharer + 32) * PITCH + team] = by_key[2];
        total += by_key[3];
        k_tile[(sharer + 48) * PITCH + team] = by_key[3];
        workgroupBarrier();

        let count = min(range.y - first_key, KEYS);
        for (var done = 0i; done < count; done += 8) {
            let first = u32(done * PITCH + team);
            for (var step = 0i; step < 8; step++) {
                let weights = k_tile[first + u32(step * PITCH)];
                let row = head.v + (first_key + done + step) * p.v_strides.w;
                {
                    let quad = first_quad;
                    if 0 < QUADS {
                        var value: vec4<f32>;
                        if done + step < count && quad < p.width {
                            value = v[row + quad];
                        } else {
                            value = vec4<f32>(0.0);
                        }
                        sums[0][0] += weights[0] * value;
                        sums[0][1] += weights[1] * value;
                        sums[0][2] += weights[2] * value;
                        sums[0][3] += weights[3] * value;
                    }
                }
                {
                    let quad = first_quad + 16;
                    if 1 < QUADS {
                        var value: vec4<f32>;
                        if done + step < count && quad < p.width {
                            value = v[row + quad];
                        } else {
                            value = vec4<f32>(0.0);
                        }
                        sums[1][0] += weights[0] * value;
                        sums[1][1] += weights[1] * value;
                        sums[1][2] += weights[2] * value;
                        sums[1][3] += weights[3] * value;
                    }
                }
                {
                    let quad = first_quad + 32;
                    if 2 < QUADS {
                        var value: vec4<f32>;
                        if done + step < count && quad < p.width {
                            value = v[row + quad];
                        } else {
                            value = vec4<f32>(0.0);
                        }
                        sums[2][0] += weights[0] * value;
                        sums[2][1] += weights[1] * value;
                        sums[2][2] += weights[2] * value;
                        sums[2][3] += weights[3] * value;
                    }
                }
                {
                    let quad = first_quad + 48;
                    if 3 < QUADS {
                        var value: vec4<f32>;
                        if done + step < count && quad < p.width {
                            value = v[row + quad];
                        } else {
                            value = vec4<f32>(0.0);
                        }
                        sums[3][0] += weights[0] * value;
                        sums[3][1] += weights[1] * value;
                        sums[3][2] += weights[2] * value;
                        sums[3][3] += weights[3] * value;
                    }
                }
            }
        }
        workgroupBarrier();
    }

    total = team_total(team, total, gl_LocalInvocationID);
    {
        let quad = first_quad;
        if 0 < QUADS {
            store_sum(head, split, query, quad, sums[0][0], highest[0], total[0]);
        }
    }
    {
        let quad = first_quad;
        if 0 < QUADS {
            store_sum(head, split, query + 1, quad, sums[0][1], highest[1], total[1]);
        }
    }
    {
        let quad = first_quad;
        if 0 < QUADS {
            store_sum(head, split, query + 2, quad, sums[0][2], highest[2], total[2]);
        }
    }
    {
        let quad = first_quad;
        if 0 < QUADS {
            store_sum(head, split, query + 3, quad, sums[0][3], highest[3], total[3]);
        }
    }
    {
        let quad = first_quad + 16;
        if 1 < QUADS {
            store_sum(head, split, query, quad, sums[1][0], highest[0], total[0]);
        }
    }
    {
        let quad = first_quad + 16;
        if 1 < QUADS {
            store_sum(head, split, query + 1, quad, sums[1][1], highest[1], total[1]);
        }
    }
    {
        let quad = first_quad + 16;
        if 1 < QUADS {
            store_sum(head, split, query + 2, quad, sums[1][2], highest[2], total[2]);
        }
    }
    {
        let quad = first_quad + 16;
        if 1 < QUADS {
            store_sum(head, split, query + 3, quad, sums[1][3], highest[3], total[3]);
        }
    }
    {
        let quad = first_quad + 32;
        if 2 < QUADS {
            store_sum(head, split, query, quad, sums[2][0], highest[0], total[0]);
        }
    }
    {
        let quad = first_quad + 32;
        if 2 < QUADS {
            store_sum(head, split, query + 1, quad, sums[2][1], highest[1], total[1]);
        }
    }
    {
        let quad = first_quad + 32;
        if 2 < QUADS {
            store_sum(head, split, query + 2, quad, sums[2][2], highest[2], total[2]);
        }
    }
    {
        let quad = first_quad + 32;
        if 2 < QUADS {
            store_sum(head, split, query + 3, quad, sums[2][3], highest[3], total[3]);
        }
    }
    {
        let quad = first_quad + 48;
        if 3 < QUADS {
            store_sum(head, split, query, quad, sums[3][0], highest[0], total[0]);
        }
    }
    {
        let quad = first_quad + 48;
        if 3 < QUADS {
            store_sum(head, split, query + 1, quad, sums[3][1], highest[1], total[1]);
        }
    }
    {
        let quad = first_quad + 48;
        if 3 < QUADS {
            store_sum(head, split, query + 2, quad, sums[3][2], highest[2], total[2]);
        }
    }
    {
        let quad = first_quad + 48;
        if 3 < QUADS {
            store_sum(head, split, query + 3, quad, sums[3][3], highest[3], total[3]);
        }
    }
}

fn load_result_ResultSizes(at: u32) -> ResultSizes {
    return ResultSizes(p.result[at % 4u], p.result[(at + 1u) % 4u], p.result[(at + 2u) % 4u]);
}

fn is_nan_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & u32(0x7fffffffu)) > u32(0x7f800000u);
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn at_run_time_i32(value: i32) -> i32 {
    return value;
}

fn mod_i32(x: i32, y: i32) -> i32 {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != 0) & ((rest ^ y) < 0));
}
