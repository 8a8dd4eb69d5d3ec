// Generated from shaders_glsl/conv_integer.comp by `make regenerate`.

// integer_gemm.glsl's convolution, where each invocation loads the source for itself.

// Convolution of bytes by packed dot products. integer_operands.glsl describes the data, and
// sliced_gemm.glsl shares out the work.

// What the convolutions of bytes with bytes share. With x and w as they are stored,
//
//     sum((x - x0) * (w - w0)) = sum(x * w) - w0 * sum(x) - x0 * sum(w - w0)
//
// With EXACT the result is that sum. Otherwise it is scaled, and goes through the epilogue.
//
// The source is NHWC, with four channels in a word, and an element of the depth is QUADS words.
// `weights` is [element][QUADS][column] ivec4s of signed bytes. An element's ivec4s in one column
// hold its first output's words, then the second's, and so on. Two rows of ivec4s follow the last:
// each output's zero point, and the sum of its weights less that.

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
    quantizer: vec2<u32>, // this and the next are quantized_layer.glsl's
    range_at: u32,
}

@group(0) @binding(7) var<uniform> p: Sizes;

// Added to 1.5 * 2^23, a number below 2^22 rounds into the low bits, with no slow conversion.
const ROUNDER = 12582912.0f;
const ROUNDER_BITS = 0x4b400000i;

fn nearest_integers(x: vec4<f32>) -> vec4<i32> {
    return bitcast<vec4<i32>>(x + ROUNDER) - ROUNDER_BITS;
}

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

// The vec4s of input channels that a block may read: the last block may be short.
fn block_channels(block: u32) -> u32 {
    return p.in4 - block * p.block_in4;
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

// The two ends of a convolution whose source is quantised, whichever kernel lies between them.
//
// The source's scale and zero point are given, or with DYNAMIC follow from its range. A
// FLOAT_SOURCE is quantised as it is loaded: over that range, or else by the steps of an
// expression, QUANTIZER. The kernel ends with value_range.glsl's finish_range().

@id(30) override INTEGER_RESULT: bool = false;

@group(0) @binding(5) var<storage, read> given_scale: array<f32>;
@group(0) @binding(6) var<storage, read> given_zero: array<u32>;

var<private> source_scale: f32;
var<private> source_zero: i32;

fn start_layer() {
    source_scale = given_scale[0];
    source_zero = i32(extractBits(given_zero[0u], 0u, 8u));
}

// Four elements of the source as integers, and as steps from the zero point.

fn store_result(index: u32, value: vec4<f32>) {
    if INTEGER_RESULT {
        result[index] = vec4<f32>(nearest_integers(value));
    } else {
        result[index] = value;
    }
}

@id(31) override UNSIGNED: bool = true; // the source is uint8, and is shifted to int8
@id(32) override SYMMETRIC: bool = true; // the weights' zero points are all 0
@id(33) override EXACT: bool = false;

override TO_SIGNED: u32 = select(0u, 0x80808080u, UNSIGNED);

// The source's zero point in each byte, which stands in the padding.
fn zero_word() -> u32 {
    return u32(source_zero & 0xff) * 0x1010101u;
}

fn signed_source_zero() -> i32 {
    return source_zero - select(0i, 128i, at_run_time_bool(UNSIGNED));
}

fn sum_of_bytes(word: u32) -> i32 {
    return dot4I8Packed(u32(i32(word)), 0x1010101u);
}

// What a whole sum becomes, in a column whose scale includes the source's.
fn integer_output(row: u32, column: Column, sum: vec4<i32>) -> Output {
    let one = output_of(row, column, vec4<f32>(sum));
    if EXACT && one.wanted && row < p.rows {
        result[one.index] = vec4<f32>(sum);
    }
    return one;
}

fn store_finished(one: Output) {
    if !EXACT && one.wanted {
        store_result(one.index, one.value);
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
var<private> sums: array<vec4<i32>, 2>;

// The slices add up this many rows at a time, one each, so as to take little shared memory.
const ROUND = SLICES;

override shares_length: u32 = ROUND * THREADS;
var<workgroup> shares: array<vec4<i32>, shares_length>;

// Sets all of the above. The bias, loaded this early, costs no wait at the end.
fn start_sums(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let id = gl_LocalInvocationID.x;
    slice = id / at_run_time_u32(NX) % SLICES;
    first_row = (gl_WorkGroupID.y * (THREADS / at_run_time_u32(NX) / SLICES) + id / at_run_time_u32(NX) / SLICES) * TM;
    let strip = gl_WorkGroupID.x * NX + id % at_run_time_u32(NX);
    weight_column = min(strip, p.weight_row - 1u);
    block = weight_column / p.columns;
    own_column = column_at(0u, block, strip - block * p.columns);
    sums[0u] = vec4<i32>(0);
    sums[1u] = vec4<i32>(0);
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

@id(4) override UNROLL: u32 = 1u; // elements whose loads are in flight together

@group(0) @binding(4) var<storage, read> weights: array<vec4<i32>>;

var<private> row_sums: array<i32, 2>;
var<private> weight_zeros: vec4<i32>;
var<private> weight_sums: vec4<i32>;

fn weight_row(row: u32) -> vec4<i32> {
    return weights[row * p.weight_row + weight_column];
}

fn start_products(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    start_sums(gl_LocalInvocationID, gl_WorkGroupID);
    weight_zeros = weight_row(p.depth * 4u);
    weight_sums = weight_row(p.depth * 4u + 1u);
    row_sums[0u] = 0;
    row_sums[1u] = 0;
}

// Whether an element of the depth is one that the filters have.
fn is_wanted(k: u32, cursor: vec3<u32>) -> bool {
    return k < p.depth && (!SPARSE || cursor.z < block_channels(block));
}

// Adds one element of signed bytes to row i.
fn multiply(i: u32, x: vec4<u32>, w: array<vec4<i32>, 4>) {
    sums[i][0u] += dot4I8Packed(u32(i32(x[0u])), u32(w[0u][0u]));
    sums[i][1u] += dot4I8Packed(u32(i32(x[0u])), u32(w[1u][0u]));
    sums[i][2u] += dot4I8Packed(u32(i32(x[0u])), u32(w[2u][0u]));
    sums[i][3u] += dot4I8Packed(u32(i32(x[0u])), u32(w[3u][0u]));
    if !SYMMETRIC {
        row_sums[i] += sum_of_bytes(x[0u]);
    }
    sums[i][0u] += dot4I8Packed(u32(i32(x[1u])), u32(w[0u][1u]));
    sums[i][1u] += dot4I8Packed(u32(i32(x[1u])), u32(w[1u][1u]));
    sums[i][2u] += dot4I8Packed(u32(i32(x[1u])), u32(w[2u][1u]));
    sums[i][3u] += dot4I8Packed(u32(i32(x[1u])), u32(w[3u][1u]));
    if !SYMMETRIC {
        row_sums[i] += sum_of_bytes(x[1u]);
    }
    sums[i][0u] += dot4I8Packed(u32(i32(x[2u])), u32(w[0u][2u]));
    sums[i][1u] += dot4I8Packed(u32(i32(x[2u])), u32(w[1u][2u]));
    sums[i][2u] += dot4I8Packed(u32(i32(x[2u])), u32(w[2u][2u]));
    sums[i][3u] += dot4I8Packed(u32(i32(x[2u])), u32(w[3u][2u]));
    if !SYMMETRIC {
        row_sums[i] += sum_of_bytes(x[2u]);
    }
    sums[i][0u] += dot4I8Packed(u32(i32(x[3u])), u32(w[0u][3u]));
    sums[i][1u] += dot4I8Packed(u32(i32(x[3u])), u32(w[1u][3u]));
    sums[i][2u] += dot4I8Packed(u32(i32(x[3u])), u32(w[2u][3u]));
    sums[i][3u] += dot4I8Packed(u32(i32(x[3u])), u32(w[3u][3u]));
    if !SYMMETRIC {
        row_sums[i] += sum_of_bytes(x[3u]);
    }
}

// The kernel's: what a whole sum becomes, and how that is stored.

fn finished(row: u32, sum: vec4<i32>) -> Output {
    return integer_output(row, own_column, sum - signed_source_zero() * weight_sums);
}

fn finish_products(gl_LocalInvocationID: vec3<u32>) {
    if !SYMMETRIC {
        sums[0u] -= row_sums[0u] * weight_zeros;
        sums[1u] -= row_sums[1u] * weight_zeros;
    }
    own_column.scale *= source_scale;
    finish_sums(gl_LocalInvocationID);
}

@group(0) @binding(3) var<storage, read> source: array<vec4<u32>>;

var<private> windows: array<vec3<u32>, 2>;

// Adds element k of the depth, or nothing unless it is `wanted`.
fn accumulate(k: u32, cursor: vec3<u32>, wanted: bool) {
    var w: array<vec4<i32>, 4>;
    w[0u] = weight_row(k * 4u);
    w[1u] = weight_row(k * 4u + 1u);
    w[2u] = weight_row(k * 4u + 2u);
    w[3u] = weight_row(k * 4u + 3u);
    let offset = displacement(cursor);
    var padding: u32;
    if wanted {
        padding = zero_word();
    } else {
        padding = TO_SIGNED;
    }
    {
        let element = windows[0u] + offset;
        let present = wanted && inside(element);
        let loaded = source[select(0u, element.z, present)];
        multiply(0u, select(vec4<u32>(padding), loaded, present) ^ vec4<u32>(TO_SIGNED), w);
    }
    {
        let element = windows[1u] + offset;
        let present = wanted && inside(element);
        let loaded = source[select(0u, element.z, present)];
        multiply(1u, select(vec4<u32>(padding), loaded, present) ^ vec4<u32>(TO_SIGNED), w);
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    start_products(gl_LocalInvocationID, gl_WorkGroupID);
    start_layer();
    windows[0u] = window(first_row, block);
    windows[1u] = window(first_row + 1u, block);
    var cursor = cursor_at(slice);
    let cursor_step = cursor_at(SLICES);
    for (var first = slice; first < p.depth; first += UNROLL * SLICES) {
        for (var n = 0u; n < UNROLL; n++) {
            let k = first + n * SLICES;
            accumulate(min(k, p.depth - 1u), cursor, (n == 0u && !SPARSE) || is_wanted(k, cursor));
            cursor = advanced(cursor, cursor_step);
        }
    }
    finish_products(gl_LocalInvocationID);
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
