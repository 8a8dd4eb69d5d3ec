// Generated from shaders_glsl/attention_cooperative.comp by `make regenerate`.

// Attention on cooperative matrices, as attention_common.glsl describes: float16 factors and
// float32 sums. A workgroup takes QUERIES queries and blocks of KEYS keys. Each strip of M queries
// has ACROSS subgroups, which divide the columns of both products. A matrix's elements can be
// reached only in memory, so the products pass through `rows`, where SHARERS invocations divide
// each query's row.
//
// Rescaling a sum takes that way too, so it is put off: weights are relative to a score that may lie
// up to SLACK below the highest. Between two rescalings, the sums grow in matrices.

enable f16;
enable chromium_disable_uniformity_analysis;
enable chromium_experimental_subgroup_matrix;
enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, chromium.subgroup_matrix_uniformity);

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

const THREADS = 128u;

// Eight halves at a time: an octet.
@group(0) @binding(1) var<storage, read> q: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> k: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> v: array<vec4<u32>>;

// One more than a row holds puts neighbouring rows into different banks.
const OCTETS = 8u;
const ROW_PITCH = 17u;
const TILE_PITCH = OCTETS + 1u;

// Shared memory limits how many workgroups run at once, so each array has several uses in turn.
var<workgroup> rows: array<vec4<u32>, 32u * ROW_PITCH>; // for each query: itself, its scores, weights and sums
var<workgroup> tile: array<vec4<u32>, 64u * TILE_PITCH>; // a block's keys, then its values
var<workgroup> rescaled_key: i32; // the first of the latest block in which some query must rescale

const SLACK = 6.0f; // which keeps weights far below the largest half

const BY_ROWS = 0i;
const BY_COLUMNS = 1i;

// The octets that each invocation copies of a block, and the quads that it has of a row.
const LOADS = (64u * OCTETS + THREADS - 1u) / THREADS;
const SCORE_QUADS = 4u;
const SUM_QUADS = 4u;
// The matrices that each subgroup has of the scores, and of the sums.
const TN = 2u;
const SUM_MATRICES = 2u;

var<private> thread: u32;
var<private> strip: u32; // where this subgroup's rows begin in `rows`
var<private> first_column: u32; // of its first matrix
var<private> next_keys: array<vec4<u32>, 4>;
var<private> next_values: array<vec4<u32>, 4>;
var<private> sums: array<vec4<f32>, 4>; // up to the latest rescaling

// The (key, octet) of a block that is this invocation's copy number `i`.
fn copied(i: u32) -> vec2<u32> {
    let index = thread + i * THREADS;
    return vec2<u32>(index / OCTETS, index % OCTETS);
}

fn fetch(head: Head, first_key: i32, end: i32) {
    {
        let at = vec2<i32>(copied(0u)) + vec2<i32>(first_key, 0);
        next_values[0u] = vec4<u32>(0u);
        next_keys[0u] = vec4<u32>(0u);
        if at.x < end && at.y < p.depth {
            next_keys[0u] = k[head.k + at.x * p.k_strides.w + at.y];
        }
        if at.x < end && at.y < p.width {
            next_values[0u] = v[head.v + at.x * p.v_strides.w + at.y];
        }
    }
    {
        let at = vec2<i32>(copied(1u)) + vec2<i32>(first_key, 0);
        next_values[1u] = vec4<u32>(0u);
        next_keys[1u] = vec4<u32>(0u);
        if at.x < end && at.y < p.depth {
            next_keys[1u] = k[head.k + at.x * p.k_strides.w + at.y];
        }
        if at.x < end && at.y < p.width {
            next_values[1u] = v[head.v + at.x * p.v_strides.w + at.y];
        }
    }
    {
        let at = vec2<i32>(copied(2u)) + vec2<i32>(first_key, 0);
        next_values[2u] = vec4<u32>(0u);
        next_keys[2u] = vec4<u32>(0u);
        if at.x < end && at.y < p.depth {
            next_keys[2u] = k[head.k + at.x * p.k_strides.w + at.y];
        }
        if at.x < end && at.y < p.width {
            next_values[2u] = v[head.v + at.x * p.v_strides.w + at.y];
        }
    }
    {
        let at = vec2<i32>(copied(3u)) + vec2<i32>(first_key, 0);
        next_values[3u] = vec4<u32>(0u);
        next_keys[3u] = vec4<u32>(0u);
        if at.x < end && at.y < p.depth {
            next_keys[3u] = k[head.k + at.x * p.k_strides.w + at.y];
        }
        if at.x < end && at.y < p.width {
            next_values[3u] = v[head.v + at.x * p.v_strides.w + at.y];
        }
    }
}

fn stage(octets: array<vec4<u32>, 4>) {
    {
        let at = copied(0u);
        tile[at.x * TILE_PITCH + at.y] = octets[0u];
    }
    {
        let at = copied(1u);
        tile[at.x * TILE_PITCH + at.y] = octets[1u];
    }
    {
        let at = copied(2u);
        tile[at.x * TILE_PITCH + at.y] = octets[2u];
    }
    {
        let at = copied(3u);
        tile[at.x * TILE_PITCH + at.y] = octets[3u];
    }
}

// A row's sharers are in one subgroup, as far apart as can be, so that neighbours use other banks.
fn rows_of_subgroup(gl_SubgroupSize: u32) -> u32 {
    return gl_SubgroupSize / 4u;
}

fn own_row(gl_SubgroupSize: u32, gl_SubgroupInvocationID: u32, gl_SubgroupID: u32) -> u32 {
    return gl_SubgroupID * rows_of_subgroup(gl_SubgroupSize) + gl_SubgroupInvocationID % rows_of_subgroup(gl_SubgroupSize);
}

// Of its row, an invocation has SCORE_QUADS neighbouring scores, and every SHARERS-th quad of sums.
fn own_share(gl_SubgroupSize: u32, gl_SubgroupInvocationID: u32) -> u32 {
    return gl_SubgroupInvocationID / rows_of_subgroup(gl_SubgroupSize);
}

// `rows` holds 2 * KEYS halves of each query at a time.
fn load_queries(
    origin: i32,
    queries: ptr<function, array<subgroup_matrix_left<f16, 16, 16>, 4>>,
    gl_SubgroupSize: u32,
    gl_SubgroupInvocationID: u32,
    gl_SubgroupID: u32,
) {
    for (var first = 0u; first < 64u; first += 128u) {
        for (var i = 0u; i < SCORE_QUADS; i++) {
            let place = own_share(gl_SubgroupSize, gl_SubgroupInvocationID) + i * 4u;
            let octet = i32(first / 8u + place);
            if octet < p.depth {
                rows[own_row(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID) * ROW_PITCH + place] = q[origin + octet];
            } else {
                rows[own_row(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID) * ROW_PITCH + place] = vec4<u32>(0u);
            }
        }
        workgroupBarrier();
        if 0u >= first && 0u < first + 128u {
            (*queries)[0u] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, strip + (0u - first) / 8u, ROW_PITCH);
        }
        if 16u >= first && 16u < first + 128u {
            (*queries)[1u] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, strip + (16u - first) / 8u, ROW_PITCH);
        }
        if 32u >= first && 32u < first + 128u {
            (*queries)[2u] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, strip + (32u - first) / 8u, ROW_PITCH);
        }
        if 48u >= first && 48u < first + 128u {
            (*queries)[3u] = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, strip + (48u - first) / 8u, ROW_PITCH);
        }
        workgroupBarrier();
    }
}

fn multiply_by_keys(queries: ptr<function, array<subgroup_matrix_left<f16, 16, 16>, 4>>) {
    var products: array<subgroup_matrix_result<f32, 16, 16>, 2>;
    products[0u] = subgroup_matrix_result<f32, 16, 16>(0.0);
    products[1u] = subgroup_matrix_result<f32, 16, 16>(0.0);
    {
        let key = first_column;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH, TILE_PITCH);
        products[0u] = subgroupMatrixMultiplyAccumulate((*queries)[0u], keys, products[0u]);
    }
    {
        let key = first_column + 32u;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH, TILE_PITCH);
        products[1u] = subgroupMatrixMultiplyAccumulate((*queries)[0u], keys, products[1u]);
    }
    {
        let key = first_column;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 2u, TILE_PITCH);
        products[0u] = subgroupMatrixMultiplyAccumulate((*queries)[1u], keys, products[0u]);
    }
    {
        let key = first_column + 32u;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 2u, TILE_PITCH);
        products[1u] = subgroupMatrixMultiplyAccumulate((*queries)[1u], keys, products[1u]);
    }
    {
        let key = first_column;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 4u, TILE_PITCH);
        products[0u] = subgroupMatrixMultiplyAccumulate((*queries)[2u], keys, products[0u]);
    }
    {
        let key = first_column + 32u;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 4u, TILE_PITCH);
        products[1u] = subgroupMatrixMultiplyAccumulate((*queries)[2u], keys, products[1u]);
    }
    {
        let key = first_column;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 6u, TILE_PITCH);
        products[0u] = subgroupMatrixMultiplyAccumulate((*queries)[3u], keys, products[0u]);
    }
    {
        let key = first_column + 32u;
        var keys: subgroup_matrix_right<f16, 16, 16>;
        keys = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, key * TILE_PITCH + 6u, TILE_PITCH);
        products[1u] = subgroupMatrixMultiplyAccumulate((*queries)[3u], keys, products[1u]);
    }
    {
        let key = first_column;
        subgroupMatrixStore<row_major>(&rows, strip + key / 4u, products[0u], ROW_PITCH);
    }
    {
        let key = first_column + 32u;
        subgroupMatrixStore<row_major>(&rows, strip + key / 4u, products[1u], ROW_PITCH);
    }
}

fn multiply_by_values(recent_sums: ptr<function, array<subgroup_matrix_result<f32, 16, 16>, 2>>) {
    for (var key = 0u; key < 64u; key += 16u) {
        let sharer = key / 4u / SCORE_QUADS;
        let octet = sharer * SCORE_QUADS + key / 8u % (SCORE_QUADS / 2u);
        var weights: subgroup_matrix_left<f16, 16, 16>;
        weights = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&rows, strip + octet, ROW_PITCH);
        {
            let column = first_column;
            var values: subgroup_matrix_right<f16, 16, 16>;
            values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&tile, key * TILE_PITCH + column / 8u, TILE_PITCH);
            (*recent_sums)[0u] = subgroupMatrixMultiplyAccumulate(weights, values, (*recent_sums)[0u]);
        }
        {
            let column = first_column + 32u;
            var values: subgroup_matrix_right<f16, 16, 16>;
            values = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&tile, key * TILE_PITCH + column / 8u, TILE_PITCH);
            (*recent_sums)[1u] = subgroupMatrixMultiplyAccumulate(weights, values, (*recent_sums)[1u]);
        }
    }
}

// Moves the recent sums into the others, KEYS columns at a time, and multiplies those.
fn rescale(
    factor: f32,
    recent_sums: ptr<function, array<subgroup_matrix_result<f32, 16, 16>, 2>>,
    gl_SubgroupSize: u32,
    gl_SubgroupInvocationID: u32,
    gl_SubgroupID: u32,
) {
    let own_sums = own_row(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID) * ROW_PITCH + own_share(gl_SubgroupSize, gl_SubgroupInvocationID);
    for (var turn = 0u; turn < 1u; turn++) {
        {
            let column = first_column;
            if 0u == turn {
                subgroupMatrixStore<row_major>(&rows, strip + column / 4u, (*recent_sums)[0u], ROW_PITCH);
                (*recent_sums)[0u] = subgroup_matrix_result<f32, 16, 16>(0.0);
            }
        }
        {
            let column = first_column + 32u;
            if 0u == turn {
                subgroupMatrixStore<row_major>(&rows, strip + column / 4u, (*recent_sums)[1u], ROW_PITCH);
                (*recent_sums)[1u] = subgroup_matrix_result<f32, 16, 16>(0.0);
            }
        }
        workgroupBarrier();
        if 0u == turn {
            let recent = bitcast<vec4<f32>>(rows[own_sums]);
            sums[0u] = (sums[0u] + recent) * factor;
        }
        if 0u == turn {
            let recent = bitcast<vec4<f32>>(rows[own_sums + 4u]);
            sums[1u] = (sums[1u] + recent) * factor;
        }
        if 0u == turn {
            let recent = bitcast<vec4<f32>>(rows[own_sums + 8u]);
            sums[2u] = (sums[2u] + recent) * factor;
        }
        if 0u == turn {
            let recent = bitcast<vec4<f32>>(rows[own_sums + 12u]);
            sums[3u] = (sums[3u] + recent) * factor;
        }
        workgroupBarrier();
    }
}

fn as_halves(x: vec4<f32>) -> vec2<u32> {
    return vec2<u32>(pack2x16float(x.xy), pack2x16float(x.zw));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_size) gl_SubgroupSize: u32,
    @builtin(subgroup_invocation_id) gl_SubgroupInvocationID: u32,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    var recent_sums: array<subgroup_matrix_result<f32, 16, 16>, 2>;
    var queries: array<subgroup_matrix_left<f16, 16, 16>, 4>;
    // If the driver has chosen smaller subgroups than the host expects, the further ones repeat.
    thread = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    strip = gl_SubgroupID / 2u % 2u * 16u * ROW_PITCH;
    first_column = gl_SubgroupID % 2u * 16u;
    let own_scores = own_row(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID) * ROW_PITCH + own_share(gl_SubgroupSize, gl_SubgroupInvocationID) * SCORE_QUADS;
    let split = i32(gl_WorkGroupID.y);
    let first_query = i32(gl_WorkGroupID.x) * 32;
    let query = first_query + i32(own_row(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID));
    let head = own_head(gl_WorkGroupID);
    let range = key_range(split, first_query + 32 - 1);
    fetch(head, range.x, range.y);
    load_queries(head.q + min(query, p.queries - 1) * p.q_strides.w, &queries, gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID);

    var highest = LOWEST;
    var total = 0.0f;
    sums[0u] = vec4<f32>(0.0);
    sums[1u] = vec4<f32>(0.0);
    sums[2u] = vec4<f32>(0.0);
    sums[3u] = vec4<f32>(0.0);
    recent_sums[0u] = subgroup_matrix_result<f32, 16, 16>(0.0);
    recent_sums[1u] = subgroup_matrix_result<f32, 16, 16>(0.0);
    if thread == 0u {
        rescaled_key = -1;
    }

    for (var first_key = range.x; first_key < range.y; first_key += 64) {
        stage(next_keys);
        let values = next_values;
        workgroupBarrier();
        if first_key + 64 < range.y {
            fetch(head, first_key + 64, range.y);
        }
        multiply_by_keys(&queries);
        workgroupBarrier();

        stage(values);
        var scores: array<vec4<f32>, 4>;
        var higher = highest;
        let own_key = first_key + i32(4u * SCORE_QUADS * own_share(gl_SubgroupSize, gl_SubgroupInvocationID));
        {
            let products = bitcast<vec4<f32>>(rows[own_scores]);
            scores[0] = scores_of(products, head, query, own_key, vec4<i32>(0, 1, 2, 3));
            higher = max(higher, largest(scores[0]));
        }
        {
            let products = bitcast<vec4<f32>>(rows[own_scores + 1u]);
            scores[1] = scores_of(products, head, query, own_key, vec4<i32>(4, 5, 6, 7));
            higher = max(higher, largest(scores[1]));
        }
        {
            let products = bitcast<vec4<f32>>(rows[own_scores + 2u]);
            scores[2] = scores_of(products, head, query, own_key, vec4<i32>(8, 9, 10, 11));
            higher = max(higher, largest(scores[2]));
        }
        {
            let products = bitcast<vec4<f32>>(rows[own_scores + 3u]);
            scores[3] = scores_of(products, head, query, own_key, vec4<i32>(12, 13, 14, 15));
            higher = max(higher, largest(scores[3]));
        }
        for (var other = 1u; other < 4u; other *= 2u) {
            higher = max(higher, subgroupShuffle(higher, gl_SubgroupInvocationID ^ (other * rows_of_subgroup(gl_SubgroupSize))));
        }
        if first_key == range.x {
            highest = higher;
        }
        if higher > highest + SLACK {
            rescaled_key = first_key;
        }
        workgroupBarrier();
        if rescaled_key == first_key {
            let decay = exp(highest - higher);
            rescale(decay, &recent_sums, gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID);
            total *= decay;
            highest = higher;
        }

        // An invocation's weights take the first half of its scores' place, so that none waits.
        var added = vec4<f32>(0.0);
        {
            let low = exp(scores[0u] - highest);
            let high = exp(scores[1u] - highest);
            added += low + high;
            rows[own_scores] = vec4<u32>(as_halves(low), as_halves(high));
        }
        {
            let low = exp(scores[2u] - highest);
            let high = exp(scores[3u] - highest);
            added += low + high;
            rows[own_scores + 1u] = vec4<u32>(as_halves(low), as_halves(high));
        }
        total += dot(added, vec4<f32>(1.0));
        workgroupBarrier();
        multiply_by_values(&recent_sums);
        workgroupBarrier();
    }
    rescale(1.0, &recent_sums, gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID);

    for (var other = 1u; other < 4u; other *= 2u) {
        total += subgroupShuffle(total, gl_SubgroupInvocationID ^ (other * rows_of_subgroup(gl_SubgroupSize)));
    }
    store_sum(head, split, query, i32(own_share(gl_SubgroupSize, gl_SubgroupInvocationID)), sums[0u], highest, total);
    store_sum(head, split, query, i32(own_share(gl_SubgroupSize, gl_SubgroupInvocationID) + 4u), sums[1u], highest, total);
    store_sum(head, split, query, i32(own_share(gl_SubgroupSize, gl_SubgroupInvocationID) + 8u), sums[2u], highest, total);
    store_sum(head, split, query, i32(own_share(gl_SubgroupSize, gl_SubgroupInvocationID) + 12u), sums[3u], highest, total);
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
