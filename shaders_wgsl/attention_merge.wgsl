// Generated from shaders_glsl/attention_merge.comp by `make regenerate`.

// Attention's result from the partial sums over splits of its keys; see attention_result.glsl.
// One invocation computes four columns of a row.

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

fn partial_row(sizes: ResultSizes, split: i32, row: i32) -> i32 {
    return (split * sizes.rows + row) * (1 + (sizes.columns + 3) / 4);
}

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

fn store_result(sizes: ResultSizes, row: i32, quad: i32, sum: vec4<f32>, total: f32) {
    let zero = select(is_nan_f32(total) && sizes.zeroed == UNDEFINED, sizes.zeroed != NEVER, total == 0.0);
    let value = select(sum / total, vec4<f32>(0.0), zero);
    let first = row * sizes.columns + 4 * quad;
    result[first / 4] = value;
}

@group(0) @binding(1) var<storage, read> partials: array<vec4<f32>>;

struct Sizes {
    result: vec3<i32>,
    splits: i32,
}

@group(0) @binding(2) var<uniform> p: Sizes;

fn merge(gl_GlobalInvocationID: vec3<u32>) {
    let quads = (p.result.y + 3) / 4;
    let row = i32(gl_GlobalInvocationID.x) / quads;
    let quad = mod_i32(i32(gl_GlobalInvocationID.x), quads);
    if row >= p.result.x {
        return;
    }

    var highest = LOWEST;
    var total = 0.0f;
    var sum = vec4<f32>(0.0);
    for (var split = 0i; split < p.splits; split++) {
        let first = partial_row(load_result_ResultSizes(0u), split, row);
        let state = partials[first];
        let higher = max(highest, state.x);
        let old_share = exp(highest - higher);
        let new_share = exp(state.x - higher);
        total = total * old_share + state.y * new_share;
        sum = sum * old_share + partials[first + 1 + quad] * new_share;
        highest = higher;
    }
    store_result(load_result_ResultSizes(0u), row, quad, sum, total);
}

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    merge(gl_GlobalInvocationID);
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
