// Generated from shaders_glsl/attention_cooperative.comp by `make regenerate`.

// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes QUERIES queries and blocks of KEYS keys, and a subgroup multiplies
// a strip of M queries. A matrix's elements can be reached only in memory, so both products pass
// through `rows`, where SHARERS invocations divide each query's row.

enable f16;
enable chromium_disable_uniformity_analysis;
enable chromium_experimental_subgroup_matrix;
enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, chromium.subgroup_matrix_uniformity);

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
    immediates: array<vec4<u32>, 4>,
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
// `uvec4 immediates[4]`.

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
    let batch = i32(gl_WorkGroupID.z) / p.heads;
    let head = mod_i32(i32(gl_WorkGroupID.z), p.heads);
    let group = head / p.heads_per_group;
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

fn visible(query: i32, keys: vec4<i32>) -> vec4<bool> {
    return keys < vec4<i32>(min(p.keys, query + p.causal_offset + 1));
}

// The scores of four keys from their products with a query. Hidden keys get LOWEST.
fn scores_of(products: vec4<f32>, head: Head, query: i32, keys: vec4<i32>) -> vec4<f32> {
    let row = min(query, p.queries - 1);
    let columns = min(keys, vec4<i32>(p.keys - 1));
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
    return select(vec4<f32>(LOWEST), evaluate(products, at), visible(query, keys));
}

fn weights_of(scores: vec4<f32>, highest: f32, query: i32, keys: vec4<i32>) -> vec4<f32> {
    return select(vec4<f32>(0.0), exp(scores - highest), visible(query, keys));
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

const THREADS = 128i;

// Eight halves at a time: an octet.
@group(0) @binding(1) var<storage, read> q: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> k: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> v: array<vec4<u32>>;

// One more than a row holds puts neighbouring rows into different banks.
const ROW_PITCH = 9i;
const TILE_PITCH = 9i;

// Shared memory limits how many workgroups run at once, so each array has several uses in turn.
var<workgroup> rows: array<vec4<u32>, 64 * ROW_PITCH>; // for each query: itself, its scores, weights and sums
var<workgroup> tile: array<vec4<u32>, 32 * TILE_PITCH>; // a block's keys, then its values

// The octets that each invocation copies of a block, and the quads that it has of a row.
const OCTETS = TILE_PITCH - 1;
const LOADS = (32 * OCTETS + THREADS - 1) / THREADS;
const SCORE_QUADS = 4i;
const SUM_QUADS = 8i;

var<private> thread: i32;
var<private> fetched: array<vec4<u32>, 2>;

// The (key, octet) of a block that is this invocation's copy number `i`.
fn copied(i: i32) -> vec2<i32> {
    let index = thread + i * THREADS;
    return vec2<i32>(index / OCTETS, mod_i32(index, OCTETS));
}

fn fetch_keys(head: Head, first_key: i32, end: i32) {
    {
        let at = copied(0) + vec2<i32>(first_key, 0);
        let inside = at.x < end && at.y < p.depth;
        if inside {
            fetched[0] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            fetched[0] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(1) + vec2<i32>(first_key, 0);
        let inside = at.x < end && at.y < p.depth;
        if inside {
            fetched[1] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            fetched[1] = vec4<u32>(0u);
        }
    }
}

fn fetch_values(head: Head, first_key: i32, end: i32) {
    {
        let at = copied(0) + vec2<i32>(first_key, 0);
        let inside = at.x < end && at.y < p.width;
        if inside {
            fetched[0] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            fetched[0] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(1) + vec2<i32>(first_key, 0);
        let inside = at.x < end && at.y < p.width;
        if inside {
            fetched[1] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            fetched[1] = vec4<u32>(0u);
        }
    }
}

fn stage_fetched() {
    {
        let at = copied(0);
        if at.x < 32 {
            tile[at.x * TILE_PITCH + at.y] = fetched[0];
        }
    }
    {
        let at = copied(1);
        if at.x < 32 {
            tile[at.x * TILE_PITCH + at.y] = fetched[1];
        }
    }
}

// Which quad of its row is this invocation's number `i`. They come in pairs, which make octets.
fn own_quad(i: i32) -> i32 {
    return 2 * (i / 2 * 2 + mod_i32(thread, 2)) + mod_i32(i, 2);
}

fn as_halves(x: vec4<f32>) -> vec2<u32> {
    return vec2<u32>(pack2x16float(x.xy), pack2x16float(x.zw));
}

@compute @workgroup_size(u32(THREADS))
fn main(
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_size) gl_SubgroupSize: u32,
    @builtin(subgroup_invocation_id) gl_SubgroupInvocationID: u32,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    // Numbered by subgroup, so that a row's sharers are in one. If the driver has chosen smaller
    // subgroups than the host expects, the further ones repeat a strip.
    thread = i32(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID);
    let strip = i32(gl_SubgroupID) % 4 * 16 * ROW_PITCH;
    let row = thread / 2 * ROW_PITCH;
    let split = i32(gl_WorkGroupID.y);
    let first_query = i32(gl_WorkGroupID.x) * 64;
    let query = first_query + thread / 2;
    let head = own_head(gl_WorkGroupID);
    let range = key_range(split, first_query + 64 - 1);
    fetch_keys(head, range.x, range.y);

    // `rows` holds 2 * KEYS halves of each query at a time.
    var queries: array<subgroup_matrix_left<f16, 16, 16>, 4>;
    let own_q = head.q + min(query, p.queries - 1) * p.q_strides.w;
    for (var first = 0i; first < 64; first += 64) {
        for (var i = 0i; i < SCORE_QUADS; i++) {
            let octet = first / 8 + own_quad(i);
            if octet < p.depth {
                rows[row + own_quad(i)] = q[own_q + octet];
            } else {
                rows[row + own_quad(i)] = vec4<u32>(0u);
            }
        }
        workgroupBarrier();
        if 0 >= first && 0 < first + 64 {
            queries[0] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip + (0 - first) / 8), 9u);
        }
        if 16 >= first && 16 < first + 64 {
            queries[1] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip + (16 - first) / 8), 9u);
        }
        if 32 >= first && 32 < first + 64 {
            queries[2] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip + (32 - first) / 8), 9u);
        }
        if 48 >= first && 48 < first + 64 {
            queries[3] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip + (48 - first) / 8), 9u);
        }
        workgroupBarrier();
    }

    var highest = LOWEST;
    var total = 0.0f;
    var sums: array<vec4<f32>, 8>;
    sums[0] = vec4<f32>(0.0);
    sums[1] = vec4<f32>(0.0);
    sums[2] = vec4<f32>(0.0);
    sums[3] = vec4<f32>(0.0);
    sums[4] = vec4<f32>(0.0);
    sums[5] = vec4<f32>(0.0);
    sums[6] = vec4<f32>(0.0);
    sums[7] = vec4<f32>(0.0);

    for (var first_key = range.x; first_key < range.y; first_key += 32) {
        stage_fetched();
        workgroupBarrier();
        fetch_values(head, first_key, range.y);
        for (var key = 0i; key < 32; key += 16) {
            var product = subgroup_matrix_result<f32, 16, 16>(0.0);
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, u32(key * TILE_PITCH), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[0], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, u32(key * TILE_PITCH + 2), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[1], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, u32(key * TILE_PITCH + 4), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[2], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, u32(key * TILE_PITCH + 6), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[3], keys, product);
            }
            subgroupMatrixStore<row_major>(&rows, u32(strip + key / 4), product, u32(ROW_PITCH));
        }
        workgroupBarrier();

        var scores: array<vec4<f32>, 4>;
        var higher = highest;
        {
            let keys = first_key + 4 * own_quad(0) + vec4<i32>(0, 1, 2, 3);
            scores[0] = scores_of(bitcast<vec4<f32>>(rows[row + own_quad(0)]), head, query, keys);
            higher = max(higher, largest(scores[0]));
        }
        {
            let keys = first_key + 4 * own_quad(1) + vec4<i32>(0, 1, 2, 3);
            scores[1] = scores_of(bitcast<vec4<f32>>(rows[row + own_quad(1)]), head, query, keys);
            higher = max(higher, largest(scores[1]));
        }
        {
            let keys = first_key + 4 * own_quad(2) + vec4<i32>(0, 1, 2, 3);
            scores[2] = scores_of(bitcast<vec4<f32>>(rows[row + own_quad(2)]), head, query, keys);
            higher = max(higher, largest(scores[2]));
        }
        {
            let keys = first_key + 4 * own_quad(3) + vec4<i32>(0, 1, 2, 3);
            scores[3] = scores_of(bitcast<vec4<f32>>(rows[row + own_quad(3)]), head, query, keys);
            higher = max(higher, largest(scores[3]));
        }
        for (var other = 1u; other < 2u; other *= 2u) {
            higher = max(higher, subgroupShuffle(higher, gl_SubgroupInvocationID ^ other));
        }
        let decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        workgroupBarrier();
        {
            let keys = first_key + 4 * own_quad(0) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[0], highest, query, keys);
            let high = weights_of(scores[1], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            rows[row + own_quad(0) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        {
            let keys = first_key + 4 * own_quad(2) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[2], highest, query, keys);
            let high = weights_of(scores[3], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            rows[row + own_quad(2) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        stage_fetched();
        workgroupBarrier();
        fetch_keys(head, first_key + 32, range.y);

        var weights: array<subgroup_matrix_left<f16, 16, 16>, 2>;
        weights[0] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip), 9u);
        weights[1] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, u32(strip + 2), 9u);
        // `rows` holds KEYS columns of the sums at a time.
        for (var first = 0i; first < 64; first += 32) {
            workgroupBarrier();
            for (var column = 0i; column < 32; column += 16) {
                if first + column < 64 {
                    var product = subgroup_matrix_result<f32, 16, 16>(0.0);
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        let at = (first + column) / 8;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&tile, u32(at), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[0], values, product);
                    }
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        let at = 144 + (first + column) / 8;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&tile, u32(at), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[1], values, product);
                    }
                    subgroupMatrixStore<row_major>(&rows, u32(strip + column / 4), product, u32(ROW_PITCH));
                }
            }
            workgroupBarrier();
            if 0 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(0)]);
                sums[0] = sums[0] * decay + part;
            }
            if 0 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(1)]);
                sums[1] = sums[1] * decay + part;
            }
            if 0 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(2)]);
                sums[2] = sums[2] * decay + part;
            }
            if 0 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(3)]);
                sums[3] = sums[3] * decay + part;
            }
            if 1 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(0)]);
                sums[4] = sums[4] * decay + part;
            }
            if 1 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(1)]);
                sums[5] = sums[5] * decay + part;
            }
            if 1 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(2)]);
                sums[6] = sums[6] * decay + part;
            }
            if 1 == first / 32 {
                let part = bitcast<vec4<f32>>(rows[row + own_quad(3)]);
                sums[7] = sums[7] * decay + part;
            }
        }
    }

    for (var other = 1u; other < 2u; other *= 2u) {
        total += subgroupShuffle(total, gl_SubgroupInvocationID ^ other);
    }
    store_sum(head, split, query, own_quad(0), sums[0], highest, total);
    store_sum(head, split, query, own_quad(1), sums[1], highest, total);
    store_sum(head, split, query, own_quad(2), sums[2], highest, total);
    store_sum(head, split, query, own_quad(3), sums[3], highest, total);
    store_sum(head, split, query, own_quad(4), sums[4], highest, total);
    store_sum(head, split, query, own_quad(5), sums[5], highest, total);
    store_sum(head, split, query, own_quad(6), sums[6], highest, total);
    store_sum(head, split, query, own_quad(7), sums[7], highest, total);
}

fn load_result_ResultSizes(at: u32) -> ResultSizes {
    return ResultSizes(p.result[at % 4u], p.result[(at + 1u) % 4u], p.result[(at + 2u) % 4u]);
}

fn is_nan_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & u32(0x7fffffffu)) > u32(0x7f800000u);
}

fn mod_i32(x: i32, y: i32) -> i32 {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != 0) & ((rest ^ y) < 0));
}
