// Generated from shaders_glsl/decode_weights.comp by `make regenerate`.

// Decodes narrow_weights.glsl's weights into implicit_gemm.glsl's right matrix, for a product that
// has enough rows to repay it. One invocation decodes four rows of one column.
//
// With PANELS the result is conv_cooperative.comp's: [block][panel][output][row of the panel].
// TWO_HALVES doubles its depth with two_halves.glsl's factors, and appends the exponent by which to
// scale the source. A sample is enough for that, since the product checks what it made of it.

// Weights of BITS bits, 4 or 8, that stand for `code * scale + shift`.
//
// `codes` is [four rows of depth][column]. A word has a byte for each of a column's four outputs,
// which holds the code of one row, or those of two with the first in the low half.
// `scales_and_shifts` is [block of input channels][column][scale, shift]. UNSCALED weights are
// their codes less the middle one, and need no registers for those: the epilogue scales their sums.

// A kernel that loads less than four rows at once defines CODES as uint.

@group(0) @binding(4) var<storage, read> codes: array<vec2<u32>>;
@group(0) @binding(5) var<storage, read> scales_and_shifts: array<vec4<f32>>;

struct Scaling {
    scale: vec4<f32>,
    shift: vec4<f32>,
}

fn scaling_at(at: u32) -> Scaling {
    return Scaling(scales_and_shifts[2u * at], scales_and_shifts[2u * at + 1u]);
}

// A row of weights, from the word that holds it.
fn decode_uint(word: u32, row: u32, by: Scaling) -> vec4<f32> {
    let first_bits = vec4<u32>(0u, 8u, 16u, 24u) + row * 4u % 8u;
    return fma(vec4<f32>((vec4<u32>(word) >> first_bits) & vec4<u32>(15u)), by.scale, by.shift);
}

// One of four rows.
fn decode_uvec2(rows: vec2<u32>, row: u32, by: Scaling) -> vec4<f32> {
    return decode_uint(rows[row * 4u / 8u], row, by);
}

@id(0) override PANELS: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

// All but `panels` and `inputs` count vec4s.
struct Sizes {
    depth: u32,
    tap: u32, // the depth of one tap
    scale_depth: u32, // the depth that shares a scale
    columns: u32, // of all blocks
    block_columns: u32,
    panels: u32,
    inputs: u32, // of a block
    source_size: u32,
}

@group(0) @binding(6) var<uniform> p: Sizes;

const PANEL = 8u;

const FACTORS = 1u;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    if gl_WorkGroupID.x == 0u {
    }
    let strip = gl_GlobalInvocationID.x / PANEL;
    let panel = strip / p.columns;
    let column = strip - panel * p.columns;
    let place = gl_GlobalInvocationID.x % PANEL;
    let k = (panel * PANEL + place) / FACTORS;
    if panel >= p.panels {
        return;
    }
    var values: mat4x4<f32>;
    values = mat4x4<f32>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    if k < p.depth {
        let scaling = scaling_at(k % p.tap / p.scale_depth * p.columns + column);
        let rows = codes[k * p.columns + column];
        {
            let w = decode_uvec2(rows, 0u, scaling);
            values[0u] = w;
        }
        {
            let w = decode_uvec2(rows, 1u, scaling);
            values[1u] = w;
        }
        {
            let w = decode_uvec2(rows, 2u, scaling);
            values[2u] = w;
        }
        {
            let w = decode_uvec2(rows, 3u, scaling);
            values[3u] = w;
        }
    }
    if PANELS {
        let block = column / p.block_columns;
        let first = 4u * (column + (block * (p.panels - 1u) + panel) * p.block_columns);
        for (var i = 0u; i < 4u; i++) {
            result[(first + i) * PANEL + place] = transpose(values)[i];
        }
    } else {
        result[4u * k * p.columns + column] = values[0u];
        result[(4u * k + 1u) * p.columns + column] = values[1u];
        result[(4u * k + 2u) * p.columns + column] = values[2u];
        result[(4u * k + 3u) * p.columns + column] = values[3u];
    }
}
