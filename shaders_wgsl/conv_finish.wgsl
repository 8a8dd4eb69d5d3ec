// Generated from shaders_glsl/conv_finish.comp by `make regenerate`.

// Adds up the partial sums of a convolution whose depth was split; implicit_gemm.glsl describes
// them. One invocation computes one vec4, always in the same order, so results are repeatable.

// A convolution as matrix products, one for each block of channel groups.
//
// The left matrix is never stored. It has a row for each position of the window, and along its
// depth the taps, then the block's input channels. The right matrix, `weights`, has a column for
// each phase and output channel. Depth and columns are counted in vec4s; tensors are NHWC.
//
// With PARTIAL, raw float32 sums are stored as [split][block][row][column] for a later kernel.
// With PAIRED, an input channel is a pair of halves, and each column of weights was divided by its
// scale; conv_elements.glsl says why.

// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

// `first`, where it is sure that `first + reach` is below `length`. A browser clamps each index into
// shared memory that it cannot prove to be in range within its function. This one clamp is that
// proof for all of them, so they stay constant offsets, and neighbouring loads can merge.

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
fn clear_padding(value: vec4<f32>, c4: u32, channels: u32) -> vec4<f32> {
    return select(vec4<f32>(0.0), value, vec4<u32>(0u, 1u, 2u, 3u) + 4u * c4 < vec4<u32>(channels));
}

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

@id(20) override POINTWISE: bool = false; // row i of the left matrix is pixel i
@id(21) override PHASED: bool = false; // a transposed convolution with a stride
@id(22) override CROPPED: bool = false; // each line's last positions have no output
@id(23) override LANES: u32 = 4u; // of an input vec4, those that can hold data
@id(24) override PADDED: bool = true; // the output's last vec4 is not full
// Whether `weights` has zeros that are no part of the filters: between groups, or between taps.
@id(25) override SPARSE: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

// Pairs are (x, y).
struct Sizes {
    immediates: array<vec4<u32>, 5>,
    placement: vec2<u32>,
    size: vec2<u32>,
    positions: vec2<u32>,
    out_size: vec2<u32>,
    taps: vec2<u32>,
    stride: vec2<u32>,
    dilation: vec2<u32>,
    pad: vec2<i32>,
    phases: vec2<u32>,
    crop: vec2<u32>,
    rows: u32,
    depth: u32,
    columns: u32,
    blocks: u32,
    split_depth: u32, // the depth that one invocation sums over
    in4: u32,
    out4: u32,
    block_in4: u32,
    block_out4: u32,
    out_channels: u32,
    source_pixel: u32, // this and the next three are strides, in vec4s
    source_block: u32,
    weight_row: u32,
    weight_block: u32,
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

// Bit i is set if operand i has one element for each channel. The others have the result's shape.
@id(100) override PER_CHANNEL: i32 = 0;

// For each vec4 of channels, its scales and then its biases.
@group(0) @binding(1) var<storage, read> scales_and_biases: array<vec4<f32>>;

// The epilogue of four values, from their channels and their offsets in the result.
fn epilogue_ivec4_ivec4(value: vec4<f32>, channels: vec4<i32>, offsets: vec4<i32>) -> vec4<f32> {
    var at: array<vec4<i32>, 3>;
    at[0] = select(offsets, channels, (PER_CHANNEL & 1) == 1);
    at[1] = select(offsets, channels, ((PER_CHANNEL >> 1u) & 1) == 1);
    at[2] = select(offsets, channels, ((PER_CHANNEL >> 2u) & 1) == 1);
    return evaluate(value, at);
}

// The same for the result's vec4 number `index`, which is a pixel's vec4 number `c4`.
fn epilogue_uint_uint(value: vec4<f32>, c4: u32, index: u32) -> vec4<f32> {
    return epilogue_ivec4_ivec4(value, vec4<i32>(i32(4u * c4)), vec4<i32>(i32(4u * index)));
}

// The result may be some channels of a wider tensor. This is how many vec4s further on that puts a
// pixel: `placement` has those before the first pixel, and those between two.
fn displaced(pixel: u32) -> u32 {
    return p.placement.x + pixel * p.placement.y;
}

// A row's (x, y, image).
fn position(row: u32) -> vec3<u32> {
    let line = row / p.positions.x;
    let image = line / p.positions.y;
    return vec3<u32>(row - line * p.positions.x, line - image * p.positions.y, image);
}

// What the outputs in one column have in common.
struct Column {
    scale: vec4<f32>,
    bias: vec4<f32>,
    phase: vec2<u32>,
    first: u32, // its index in the result, in row or pixel 0
    wanted: bool,
}

fn column_at(split: u32, block: u32, column: u32) -> Column {
    let scale = vec4<f32>(1.0);
    let phase = select(0u, column / p.block_out4, PHASED);
    var c4 = column + (block - phase) * p.block_out4;
    let wanted = column < p.columns && c4 < p.out4;
    c4 = min(c4, p.out4 - 1u);
    let xy = vec2<u32>(phase % p.phases.x, phase / p.phases.x);
    return Column(scale * scales_and_biases[2u * c4], scales_and_biases[2u * c4 + 1u], xy, c4, wanted);
}

var<private> checksum: vec4<f32> = vec4<f32>(0.0); // of this invocation's sums, for conv_recompute.glsl

struct Output {
    value: vec4<f32>,
    index: u32,
    wanted: bool, // not cropped
}

// What a finished sum becomes, in a column that is wanted. Rows past the end repeat the last.
//
// A kernel makes several outputs before it stores any, and with no branch between them. Only then
// does a driver start all their epilogues' loads together, and not wait for each in turn.
fn output_of(row_in: u32, column: Column, sum: vec4<f32>) -> Output {
    var row = row_in;
    checksum += sum;
    row = min(row, p.rows - 1u);
    var pixel = row;
    var wanted = true;
    if PHASED {
        let at = position(row);
        let xy = at.xy * p.phases + column.phase - p.crop;
        wanted = all(xy < p.out_size);
        pixel = select(0u, (at.z * p.out_size.y + xy.y) * p.out_size.x + xy.x, wanted);
    } else if CROPPED {
        let line = row / p.positions.x;
        let x = row - line * p.positions.x;
        wanted = x < p.out_size.x;
        pixel = select(0u, line * p.out_size.x + x, wanted);
    }
    let index = pixel * p.out4 + column.first;
    var value = epilogue_uint_uint(fma(sum, column.scale, column.bias), column.first, index);
    if PADDED {
        value = clear_padding(value, column.first, p.out_channels);
    }
    return Output(value, index + displaced(pixel), wanted);
}

fn store(one: Output) {
    if !(PHASED || CROPPED) || one.wanted {
        result[one.index] = one.value;
    }
}

fn finish(row: u32, column: Column, sum: vec4<f32>) {
    if column.wanted && row < p.rows {
        let output_of_result = output_of(row, column, sum);
        store(output_of_result);
    }
}

@group(0) @binding(3) var<storage, read> partial: array<vec4<f32>>;

const AHEAD = 8u; // parts that are loaded before any is used, so that there is one wait for all

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let at = gl_GlobalInvocationID.x;
    let count = p.blocks * p.rows * p.columns;
    if at >= count {
        return;
    }
    let line = at / p.columns;
    let column = column_at(0u, line / p.rows, at % p.columns);
    var sum = vec4<f32>(0.0);
    for (var first = 0u; first * p.split_depth < p.depth; first += AHEAD) {
        var parts: array<vec4<f32>, 8>;
        parts[0u] = vec4<f32>(0.0);
        if first * p.split_depth < p.depth {
            parts[0u] = partial[at + first * count];
        }
        parts[1u] = vec4<f32>(0.0);
        if (first + 1u) * p.split_depth < p.depth {
            parts[1u] = partial[at + (first + 1u) * count];
        }
        parts[2u] = vec4<f32>(0.0);
        if (first + 2u) * p.split_depth < p.depth {
            parts[2u] = partial[at + (first + 2u) * count];
        }
        parts[3u] = vec4<f32>(0.0);
        if (first + 3u) * p.split_depth < p.depth {
            parts[3u] = partial[at + (first + 3u) * count];
        }
        parts[4u] = vec4<f32>(0.0);
        if (first + 4u) * p.split_depth < p.depth {
            parts[4u] = partial[at + (first + 4u) * count];
        }
        parts[5u] = vec4<f32>(0.0);
        if (first + 5u) * p.split_depth < p.depth {
            parts[5u] = partial[at + (first + 5u) * count];
        }
        parts[6u] = vec4<f32>(0.0);
        if (first + 6u) * p.split_depth < p.depth {
            parts[6u] = partial[at + (first + 6u) * count];
        }
        parts[7u] = vec4<f32>(0.0);
        if (first + 7u) * p.split_depth < p.depth {
            parts[7u] = partial[at + (first + 7u) * count];
        }
        sum += parts[0u];
        sum += parts[1u];
        sum += parts[2u];
        sum += parts[3u];
        sum += parts[4u];
        sum += parts[5u];
        sum += parts[6u];
        sum += parts[7u];
    }
    finish(line % p.rows, column, sum);
}
