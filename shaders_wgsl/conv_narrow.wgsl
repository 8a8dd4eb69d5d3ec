// Generated from shaders_glsl/conv_narrow.comp by `make regenerate`.

// Convolution of NHWC floats with narrow_weights.glsl's weights, which an invocation decodes as it
// needs them; sliced_gemm.glsl shares out the work. An element of depth lies within one block.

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

@group(0) @binding(6) var<uniform> p: Sizes;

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

// A row's first tap as (x, y, index in the source). Coordinates in the padding wrap around, so
// one unsigned comparison tests both edges. Rows past the end repeat the last.
fn window(row_in: u32, block: u32) -> vec3<u32> {
    var row = row_in;
    row = min(row, p.rows - 1u);
    if POINTWISE {
        return vec3<u32>(0u, 0u, row * p.source_pixel + block * p.source_block);
    }
    let at = position(row);
    let corner = at.xy * p.stride - vec2<u32>(p.pad);
    let pixel = (at.z * p.size.y + corner.y) * p.size.x + corner.x;
    return vec3<u32>(corner, pixel * p.source_pixel + block * p.source_block);
}

// A depth as (tap x, tap y, channel vec4).
fn cursor_at(k: u32) -> vec3<u32> {
    if POINTWISE {
        return vec3<u32>(0u, 0u, k);
    }
    let tap = k / p.block_in4;
    let y = tap / p.taps.x;
    return vec3<u32>(tap - y * p.taps.x, y, k - tap * p.block_in4);
}

// The sum of two cursors, by carrying, which is far cheaper than dividing again.
fn advanced(cursor: vec3<u32>, by: vec3<u32>) -> vec3<u32> {
    var sum = cursor + by;
    if !POINTWISE {
        if sum.z >= p.block_in4 {
            sum += vec3<u32>(1u, 0u, 0u - p.block_in4);
        }
        if sum.x >= p.taps.x {
            sum += vec3<u32>(0u - p.taps.x, 1u, 0u);
        }
    }
    return sum;
}

// What to add to a window to reach a cursor's element.
fn displacement(cursor: vec3<u32>) -> vec3<u32> {
    if POINTWISE {
        return cursor;
    }
    let offset = cursor.xy * p.dilation;
    return vec3<u32>(offset, (offset.y * p.size.x + offset.x) * p.source_pixel + cursor.z);
}

fn inside(element: vec3<u32>) -> bool {
    return POINTWISE || all(element.xy < p.size);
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

// How the quantised convolutions share out implicit_gemm.glsl's matrices. Narrow weights are few
// enough to come straight from the cache, and do not pass through shared memory.
//
// An invocation sums TM rows of one column over every SLICES-th element of the depth. The slices
// then add up in shared memory, and share out the rows to finish. One element of depth is QUADS
// runs of four channels. The kernel first includes that file, and defines SUM, the type of four
// sums. TM and SLICES are powers of two.

@id(0) override THREADS: u32 = 128u;
@id(1) override NX: u32 = 8u; // columns in a workgroup
const TM = 2u;
const SLICES = 2u;

var<private> slice: u32;
var<private> first_row: u32;
var<private> block: u32;
var<private> weight_column: u32;
var<private> own_column: Column;
var<private> sums: array<vec4<f32>, 2>;

// The slices add up this many rows at a time, one each, so as to take little shared memory.
const ROUND = SLICES;

override shares_length: u32 = ROUND * THREADS;
var<workgroup> shares: array<vec4<f32>, shares_length>;

// Sets all of the above. The bias, loaded this early, costs no wait at the end.
fn start_sums(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let id = gl_LocalInvocationID.x;
    slice = id / at_run_time_u32(NX) % SLICES;
    first_row = (gl_WorkGroupID.y * (THREADS / at_run_time_u32(NX) / SLICES) + id / at_run_time_u32(NX) / SLICES) * TM;
    let strip = gl_WorkGroupID.x * NX + id % at_run_time_u32(NX);
    weight_column = min(strip, p.weight_row - 1u);
    block = weight_column / p.columns;
    own_column = column_at(0u, block, strip - block * p.columns);
    sums[0u] = vec4<f32>(0.0);
    sums[1u] = vec4<f32>(0.0);
}

// Leaves the total of row `i * SLICES + slice` in sums[i].
fn add_slices(gl_LocalInvocationID: vec3<u32>) {
    let id = gl_LocalInvocationID.x;
    let at = slice % ROUND * THREADS + id - slice * NX;
    shares[id] = sums[0u];
    shares[THREADS + id] = sums[1u];
    workgroupBarrier();
    sums[0u] = shares[at];
    for (var s = 1u; s < SLICES; s++) {
        sums[0u] += shares[at + s * NX];
    }
}

fn finish_sums(gl_LocalInvocationID: vec3<u32>) {
    add_slices(gl_LocalInvocationID);
    if !own_column.wanted || slice >= TM || first_row >= p.rows {
        return;
    }
    var outputs: array<Output, 1>;
    outputs[0u] = finished(first_row + slice, sums[0u]);
    store_finished(outputs[0u]);
}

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

@id(5) override BLOCK: u32 = 2u; // elements of a tap that share a scale; 0 for all

@group(0) @binding(3) var<storage, read> source: array<vec4<f32>>;

var<private> windows: array<vec3<u32>, 2>;

fn accumulate(k: u32, cursor: vec3<u32>) {
    let scales = select(cursor.z / at_run_time_u32(max(BLOCK, 1u)) * p.weight_row, 0u, BLOCK == 0u);
    let scaling = scaling_at(scales + weight_column);
    let offset = displacement(cursor);
    for (var q = 0u; q < 4u; q++) {
        let rows = codes[(k * 4u + q) * p.weight_row + weight_column];
        var w: mat4x4<f32>;
        w[0u] = decode_uvec2(rows, 0u, scaling);
        w[1u] = decode_uvec2(rows, 1u, scaling);
        w[2u] = decode_uvec2(rows, 2u, scaling);
        w[3u] = decode_uvec2(rows, 3u, scaling);
        {
            let element = windows[0u] + offset;
            let present = inside(element);
            let loaded = source[select(0u, element.z, present) * 4u + q];
            let x = select(vec4<f32>(0.0), loaded, present);
            for (var row = 0u; row < LANES; row++) {
                sums[0u] = fma(vec4<f32>(x[row]), w[row], sums[0u]);
            }
        }
        {
            let element = windows[1u] + offset;
            let present = inside(element);
            let loaded = source[select(0u, element.z, present) * 4u + q];
            let x = select(vec4<f32>(0.0), loaded, present);
            for (var row = 0u; row < LANES; row++) {
                sums[1u] = fma(vec4<f32>(x[row]), w[row], sums[1u]);
            }
        }
    }
}

// The kernel's: what a whole sum becomes, and how that is stored.

fn finished(row: u32, sum: vec4<f32>) -> Output {
    return output_of(row, own_column, sum);
}

fn store_finished(one: Output) {
    store(one);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    start_sums(gl_LocalInvocationID, gl_WorkGroupID);
    windows[0u] = window(first_row, block);
    windows[1u] = window(first_row + 1u, block);
    var cursor = cursor_at(slice);
    let cursor_step = cursor_at(SLICES);
    for (var k = slice; k < p.depth; k += SLICES) {
        accumulate(k, cursor);
        cursor = advanced(cursor, cursor_step);
    }
    finish_sums(gl_LocalInvocationID);
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
