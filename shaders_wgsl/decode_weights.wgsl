// Generated from shaders_glsl/decode_weights.comp by `make regenerate`.

// Decodes narrow_weights.glsl's weights into implicit_gemm.glsl's right matrix, for a product that
// has enough rows to repay it. One invocation decodes four rows of one column.

// Weights of BITS bits, 4 or 8, that stand for `code * scale + shift`.
//
// `codes` is [four rows of depth][column]. A word has a byte for each of a column's four outputs,
// which holds the code of one row, or those of two with the first in the low half.
// `scales_and_shifts` is [block of input channels][column][scale, shift].

@group(0) @binding(4) var<storage, read> codes: array<vec2<u32>>;
@group(0) @binding(5) var<storage, read> scales_and_shifts: array<vec4<f32>>;

// One of four rows.
fn decode(rows: vec2<u32>, row: u32, scale: vec4<f32>, shift: vec4<f32>) -> vec4<f32> {
    let first_bits = vec4<u32>(0u, 8u, 16u, 24u) + row * 4u % 8u;
    return fma(vec4<f32>((vec4<u32>(rows[row * 4u / 8u]) >> first_bits) & vec4<u32>(15u)), scale, shift);
}

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

// All count vec4s.
struct Sizes {
    depth: u32,
    columns: u32,
    tap: u32, // the depth of one tap
    block: u32, // the depth that shares a scale
}

@group(0) @binding(6) var<uniform> p: Sizes;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let k = gl_GlobalInvocationID.x / p.columns;
    let column = gl_GlobalInvocationID.x - k * p.columns;
    if k >= p.depth {
        return;
    }
    let at = 2u * (k % p.tap / p.block * p.columns + column);
    let scale = scales_and_shifts[at];
    let shift = scales_and_shifts[at + 1u];
    let rows = codes[gl_GlobalInvocationID.x];
    for (var row = 0u; row < 4u; row++) {
        result[(4u * k + row) * p.columns + column] = decode(rows, row, scale, shift);
    }
}
