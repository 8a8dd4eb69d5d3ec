// Generated from shaders_glsl/winograd_weights.comp by `make regenerate`.

// Decodes narrow_weights.glsl's 3x3 filters into the matrices that Winograd's kernels read.
//
// An invocation takes one input channel of one column into PLANES of the matrices. Each matrix is
// a weighted sum of the nine taps, by its row of `mixing`.

// Weights of BITS bits, 4 or 8, that stand for `code * scale + shift`.
//
// `codes` is [four rows of depth][column]. A word has a byte for each of a column's four outputs,
// which holds the code of one row, or those of two with the first in the low half.
// `scales_and_shifts` is [block of input channels][column][scale, shift]. UNSCALED weights are
// their codes less the middle one, and need no registers for those: the epilogue scales their sums.

// A kernel that loads less than four rows at once defines CODES as uint.

@group(0) @binding(4) var<storage, read> codes: array<u32>;
@group(0) @binding(5) var<storage, read> scales_and_shifts: array<vec4<f32>>;

struct Scaling {
    scale: vec4<f32>,
    shift: vec4<f32>,
}

fn scaling_at(at: u32) -> Scaling {
    return Scaling(scales_and_shifts[2u * at], scales_and_shifts[2u * at + 1u]);
}

// A row of weights, from the word that holds it.
fn decode(word: u32, row: u32, by: Scaling) -> vec4<f32> {
    let first_bits = vec4<u32>(0u, 8u, 16u, 24u) + row * 4u % 8u;
    return fma(vec4<f32>((vec4<u32>(word) >> first_bits) & vec4<u32>(15u)), by.scale, by.shift);
}

@id(0) override PLANES: u32 = 5u;

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> mixing: array<f32>;

// The first three count vec4s.
struct Sizes {
    tap: u32, // the depth of one tap
    scale_depth: u32, // the depth that shares a scale
    columns: u32,
    matrices: u32,
}

@group(0) @binding(6) var<uniform> p: Sizes;

@compute @workgroup_size(128)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let id = gl_GlobalInvocationID.x;
    let row = id / p.columns;
    let column = id - row * p.columns;
    if row >= 4u * p.tap {
        return;
    }
    let scaling = scaling_at(row / 4u / p.scale_depth * p.columns + column);
    var taps: array<vec4<f32>, 9>;
    {
        let word = (row / 4u * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[0u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[1u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((2u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[2u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((3u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[3u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((4u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[4u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((5u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[5u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((6u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[6u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((7u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[7u] = decode(codes[word], row, scaling);
    }
    {
        let word = ((8u * p.tap + row / 4u) * p.columns + column) * 2u + row % 4u * 4u / 8u;
        taps[8u] = decode(codes[word], row, scaling);
    }
    for (var n = 0u; n < PLANES; n++) {
        let matrix = min(gl_WorkGroupID.y * PLANES + n, p.matrices - 1u);
        var sum = vec4<f32>(0.0);
        sum = fma(vec4<f32>(mixing[9u * matrix]), taps[0u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 1u]), taps[1u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 2u]), taps[2u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 3u]), taps[3u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 4u]), taps[4u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 5u]), taps[5u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 6u]), taps[6u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 7u]), taps[7u], sum);
        sum = fma(vec4<f32>(mixing[9u * matrix + 8u]), taps[8u], sum);
        result[matrix * 4u * p.tap * p.columns + id] = sum;
    }
}
