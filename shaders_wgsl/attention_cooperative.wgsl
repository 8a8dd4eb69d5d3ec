// Generated from shaders_glsl/attention_cooperative.comp by `make regenerate`.

// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes BLOCK queries and blocks of as many keys, and a subgroup
// multiplies a strip of M queries. A matrix's elements can be reached only in memory, so both
// products pass through `products`, where SHARERS invocations divide each query's row.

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
const K_PITCH = 9i;
const V_PITCH = 9i;
const PRODUCT_PITCH = 17i;

var<workgroup> k_tile: array<vec4<u32>, 64 * K_PITCH>; // at first the queries; after each block's keys, its weights
var<workgroup> v_tile: array<vec4<u32>, 64 * V_PITCH>;
var<workgroup> products: array<vec4<f32>, 64 * PRODUCT_PITCH>;

// The octets that each invocation copies of a block, and the quads that it has of a row.
const K_LOADS = 4i;
const V_LOADS = 4i;
const SCORE_QUADS = 8i;
const SUM_QUADS = 8i;

var<private> thread: i32;

// The (row, octet) of this invocation's copy number `i`, in rows of so many octets.
fn copied(i: i32, octets: i32) -> vec2<i32> {
    let index = thread + i * THREADS;
    return vec2<i32>(index / octets, mod_i32(index, octets));
}

// Which quad of its row is this invocation's number `i`. They come in pairs, which make octets.
fn own_quad(i: i32) -> i32 {
    return 2 * (i / 2 * 2 + mod_i32(thread, 2)) + mod_i32(i, 2);
}

var<private> next_k: array<vec4<u32>, 4>;
var<private> next_v: array<vec4<u32>, 4>;

fn fetch(head: Head, first_key: i32, end: i32) {
    {
        let at = copied(0, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.depth {
            next_k[0] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            next_k[0] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(1, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.depth {
            next_k[1] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            next_k[1] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(2, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.depth {
            next_k[2] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            next_k[2] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(3, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.depth {
            next_k[3] = k[head.k + at.x * p.k_strides.w + at.y];
        } else {
            next_k[3] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(0, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.width {
            next_v[0] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            next_v[0] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(1, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.width {
            next_v[1] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            next_v[1] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(2, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.width {
            next_v[2] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            next_v[2] = vec4<u32>(0u);
        }
    }
    {
        let at = copied(3, 8) + vec2<i32>(first_key, 0);
        if at.x < end && at.y < p.width {
            next_v[3] = v[head.v + at.x * p.v_strides.w + at.y];
        } else {
            next_v[3] = vec4<u32>(0u);
        }
    }
}

fn stage_fetched() {
    {
        let at = copied(0, 8);
        k_tile[at.x * K_PITCH + at.y] = next_k[0];
    }
    {
        let at = copied(1, 8);
        k_tile[at.x * K_PITCH + at.y] = next_k[1];
    }
    {
        let at = copied(2, 8);
        k_tile[at.x * K_PITCH + at.y] = next_k[2];
    }
    {
        let at = copied(3, 8);
        k_tile[at.x * K_PITCH + at.y] = next_k[3];
    }
    {
        let at = copied(0, 8);
        v_tile[at.x * V_PITCH + at.y] = next_v[0];
    }
    {
        let at = copied(1, 8);
        v_tile[at.x * V_PITCH + at.y] = next_v[1];
    }
    {
        let at = copied(2, 8);
        v_tile[at.x * V_PITCH + at.y] = next_v[2];
    }
    {
        let at = copied(3, 8);
        v_tile[at.x * V_PITCH + at.y] = next_v[3];
    }
}

fn stage_queries(head: Head, first_query: i32) {
    for (var i = 0i; i < K_LOADS; i++) {
        let at = copied(i, 8);
        let row = head.q + min(first_query + at.x, p.queries - 1) * p.q_strides.w;
        if at.y < p.depth {
            k_tile[at.x * K_PITCH + at.y] = q[row + at.y];
        } else {
            k_tile[at.x * K_PITCH + at.y] = vec4<u32>(0u);
        }
    }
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
    let strip = i32(gl_SubgroupID) % 4 * 16;
    let row = thread / 2;
    let split = i32(gl_WorkGroupID.y);
    let first_query = i32(gl_WorkGroupID.x) * 64;
    let query = first_query + row;
    let head = own_head(gl_WorkGroupID);
    let range = key_range(split, first_query + 64 - 1);

    fetch(head, range.x, range.y);
    stage_queries(head, first_query);
    workgroupBarrier();
    var queries: array<subgroup_matrix_left<f16, 16, 16>, 4>;
    queries[0] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH), 9u);
    queries[1] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 2), 9u);
    queries[2] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 4), 9u);
    queries[3] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 6), 9u);
    workgroupBarrier();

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

    for (var first_key = range.x; first_key < range.y; first_key += 64) {
        stage_fetched();
        workgroupBarrier();
        fetch(head, first_key + 64, range.y);
        for (var key = 0i; key < 64; key += 16) {
            var product = subgroup_matrix_result<f32, 16, 16>(0.0);
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&k_tile, u32(key * K_PITCH), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[0], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&k_tile, u32(key * K_PITCH + 2), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[1], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&k_tile, u32(key * K_PITCH + 4), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[2], keys, product);
            }
            {
                var keys: subgroup_matrix_right<f16, 16, 16>;
                keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&k_tile, u32(key * K_PITCH + 6), 9u);
                product = subgroupMatrixMultiplyAccumulate(queries[3], keys, product);
            }
            subgroupMatrixStore<row_major>(&products, u32(strip * PRODUCT_PITCH + key / 4), product, u32(PRODUCT_PITCH));
        }
        workgroupBarrier();

        var scores: array<vec4<f32>, 8>;
        var higher = highest;
        {
            let keys = first_key + 4 * own_quad(0) + vec4<i32>(0, 1, 2, 3);
            scores[0] = scores_of(products[row * PRODUCT_PITCH + own_quad(0)], head, query, keys);
            higher = max(higher, largest(scores[0]));
        }
        {
            let keys = first_key + 4 * own_quad(1) + vec4<i32>(0, 1, 2, 3);
            scores[1] = scores_of(products[row * PRODUCT_PITCH + own_quad(1)], head, query, keys);
            higher = max(higher, largest(scores[1]));
        }
        {
            let keys = first_key + 4 * own_quad(2) + vec4<i32>(0, 1, 2, 3);
            scores[2] = scores_of(products[row * PRODUCT_PITCH + own_quad(2)], head, query, keys);
            higher = max(higher, largest(scores[2]));
        }
        {
            let keys = first_key + 4 * own_quad(3) + vec4<i32>(0, 1, 2, 3);
            scores[3] = scores_of(products[row * PRODUCT_PITCH + own_quad(3)], head, query, keys);
            higher = max(higher, largest(scores[3]));
        }
        {
            let keys = first_key + 4 * own_quad(4) + vec4<i32>(0, 1, 2, 3);
            scores[4] = scores_of(products[row * PRODUCT_PITCH + own_quad(4)], head, query, keys);
            higher = max(higher, largest(scores[4]));
        }
        {
            let keys = first_key + 4 * own_quad(5) + vec4<i32>(0, 1, 2, 3);
            scores[5] = scores_of(products[row * PRODUCT_PITCH + own_quad(5)], head, query, keys);
            higher = max(higher, largest(scores[5]));
        }
        {
            let keys = first_key + 4 * own_quad(6) + vec4<i32>(0, 1, 2, 3);
            scores[6] = scores_of(products[row * PRODUCT_PITCH + own_quad(6)], head, query, keys);
            higher = max(higher, largest(scores[6]));
        }
        {
            let keys = first_key + 4 * own_quad(7) + vec4<i32>(0, 1, 2, 3);
            scores[7] = scores_of(products[row * PRODUCT_PITCH + own_quad(7)], head, query, keys);
            higher = max(higher, largest(scores[7]));
        }
        for (var other = 1u; other < 2u; other *= 2u) {
            higher = max(higher, subgroupShuffle(higher, gl_SubgroupInvocationID ^ other));
        }
        let decay = exp(highest - higher);
        highest = higher;
        total *= decay;
        {
            let keys = first_key + 4 * own_quad(0) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[0], highest, query, keys);
            let high = weights_of(scores[1], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            k_tile[row * K_PITCH + own_quad(0) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        {
            let keys = first_key + 4 * own_quad(2) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[2], highest, query, keys);
            let high = weights_of(scores[3], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            k_tile[row * K_PITCH + own_quad(2) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        {
            let keys = first_key + 4 * own_quad(4) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[4], highest, query, keys);
            let high = weights_of(scores[5], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            k_tile[row * K_PITCH + own_quad(4) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        {
            let keys = first_key + 4 * own_quad(6) + vec4<i32>(0, 1, 2, 3);
            let low = weights_of(scores[6], highest, query, keys);
            let high = weights_of(scores[7], highest, query, keys + 4);
            total += dot(low + high, vec4<f32>(1.0));
            k_tile[row * K_PITCH + own_quad(6) / 2] = vec4<u32>(as_halves(low), as_halves(high));
        }
        workgroupBarrier();

        var weights: array<subgroup_matrix_left<f16, 16, 16>, 4>;
        weights[0] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH), 9u);
        weights[1] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 2), 9u);
        weights[2] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 4), 9u);
        weights[3] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&k_tile, u32(strip * K_PITCH + 6), 9u);
        // `products` holds BLOCK columns at a time.
        for (var first = 0i; first < 64; first += 64) {
            if first > 0 {
                workgroupBarrier();
            }
            for (var column = 0i; column < 64; column += 16) {
                if first + column < 64 {
                    var product = subgroup_matrix_result<f32, 16, 16>(0.0);
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&v_tile, u32((first + column) / 8), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[0], values, product);
                    }
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&v_tile, u32(144 + (first + column) / 8), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[1], values, product);
                    }
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&v_tile, u32(288 + (first + column) / 8), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[2], values, product);
                    }
                    {
                        var values: subgroup_matrix_right<f16, 16, 16>;
                        values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&v_tile, u32(432 + (first + column) / 8), 9u);
                        product = subgroupMatrixMultiplyAccumulate(weights[3], values, product);
                    }
                    subgroupMatrixStore<row_major>(&products, u32(strip * PRODUCT_PITCH + column / 4), product, u32(PRODUCT_PITCH));
                }
            }
            workgroupBarrier();
            if 0 == first / 64 {
                sums[0] = sums[0] * decay + products[row * PRODUCT_PITCH + own_quad(0)];
            }
            if 0 == first / 64 {
                sums[1] = sums[1] * decay + products[row * PRODUCT_PITCH + own_quad(1)];
            }
            if 0 == first / 64 {
                sums[2] = sums[2] * decay + products[row * PRODUCT_PITCH + own_quad(2)];
            }
            if 0 == first / 64 {
                sums[3] = sums[3] * decay + products[row * PRODUCT_PITCH + own_quad(3)];
            }
            if 0 == first / 64 {
                sums[4] = sums[4] * decay + products[row * PRODUCT_PITCH + own_quad(4)];
            }
            if 0 == first / 64 {
                sums[5] = sums[5] * decay + products[row * PRODUCT_PITCH + own_quad(5)];
            }
            if 0 == first / 64 {
                sums[6] = sums[6] * decay + products[row * PRODUCT_PITCH + own_quad(6)];
            }
            if 0 == first / 64 {
                sums[7] = sums[7] * decay + products[row * PRODUCT_PITCH + own_quad(7)];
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
