// Generated from shaders_glsl/conv_integer_cooperative.comp by `make regenerate`.

// Convolution of bytes on tensor cores. integer_operands.glsl describes the data, and
// cooperative_gemm.glsl how a workgroup computes its tile of one block.
//
// A pack is PARTS elements of the depth, which may belong to different taps. With several TAPS, the
// tile slides along x as conv_cooperative.comp's does.

enable chromium_disable_uniformity_analysis;
enable chromium_experimental_subgroup_matrix;
enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, chromium.subgroup_matrix_uniformity);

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

// One tile of a matrix product on tensor cores: halves are multiplied, and summed in float32.
//
// A workgroup computes ROWS x COLUMNS results with DOWN x ACROSS subgroups, each of which holds
// TM x TN cooperative matrices of sums. Both factors pass through shared memory, STEP of the depth
// at a time, while the next AHEAD steps are on their way into registers. Where a product has too
// few results to fill the GPU, SLICES such sets of subgroups each take a part of every step.
//
// There is one stage of shared memory. NVIDIA's Vulkan driver gives a compute unit about 50 KiB,
// and a second workgroup makes better use of it than a second stage.
//
// A factor is staged as lines of packs, which are eight halves. A line runs along the depth, or
// across it if that factor is *_ACROSS. The host's half is ops/cooperative/tiles.py.
//
// With BYTES, signed bytes are summed in int32. The depth is still counted in the room that halves
// take, but for MATRIX_K.
//
// With several TAPS, the result is a sum of that many products: each has a right factor of its own,
// and the left factor one row further down. So a convolution stages its input once for a whole row
// of its window.

const THREADS = 128u;
const M = 16u; // this and the next two are the adapter's matrix shape
const N = 16u;
const K = 16u;
const ROWS = 32u;
const COLUMNS = 32u;
const STEP = 32u;
const DOWN = 2u;
const ACROSS = 2u;
const SLICES = 1u;
const AHEAD = 1u;
const ROUNDS = 1u; // in which the sums pass through shared memory
const LEFT_ACROSS = false;
const RIGHT_ACROSS = false;
// 1 loads matrices a turn before they are multiplied, which takes registers and even TURNS.
@id(14) override LEAD: u32 = 0u;
const TAPS = 1u;

const MATRIX_K = 32u;

const TM = ROWS / DOWN / M;
const TN = COLUMNS / ACROSS / N;
const TK = STEP / SLICES / K;
const TURNS = TK * TAPS; // of a step

const LEFT_LINES = ROWS + TAPS - 1u;
const LEFT_PACKS = STEP / 8u;
const LEFT_LOADS = (LEFT_LINES * LEFT_PACKS + THREADS - 1u) / THREADS;
const RIGHT_LINES = COLUMNS;
const RIGHT_PACKS = STEP / 8u;
const RIGHT_LOADS = (TAPS * RIGHT_LINES * RIGHT_PACKS + THREADS - 1u) / THREADS;
// An odd pitch puts the same pack of eight neighbouring lines into different banks.
const LEFT_PITCH = LEFT_PACKS + 1u;
const RIGHT_PITCH = TAPS * RIGHT_PACKS + 1u; // the taps lie side by side
const LEFT_SIZE = LEFT_LINES * LEFT_PITCH;
const FACTORS_SIZE = LEFT_SIZE + RIGHT_LINES * RIGHT_PITCH;

// Sums leave through the same memory, as [slice][row][quad] vec4s. An invocation finishes one quad
// of columns in FINISHES rows of each round, AT_ONCE of them together.
const ROW_QUADS = COLUMNS / 4u;
const ROUND_TM = TM / ROUNDS;
const ROUND_ROWS = ROWS / ROUNDS;
const SUMS_PITCH = ROW_QUADS + 2u;
const SLICE_SIZE = ROUND_ROWS * SUMS_PITCH;
const ROWS_APART = THREADS / ROW_QUADS;
const FINISHES = (ROUND_ROWS + ROWS_APART - 1u) / ROWS_APART;
const BATCHES = (FINISHES + 7u) / 8u;
const AT_ONCE = (FINISHES + BATCHES - 1u) / BATCHES;

var<workgroup> tile: array<vec4<u32>, SLICES * SLICE_SIZE>;

// The (pack, line) of this invocation's load number `i`, in a factor with `packs` to a line.
fn own_pack(i: u32, packs: u32, gl_LocalInvocationID: vec3<u32>) -> vec2<u32> {
    var line = gl_LocalInvocationID.x / packs;
    // Eight invocations store at once. Two short lines share no bank if they are four apart.
    if packs == 4u {
        line = line / 8u * 8u + line % 2u * 4u + line % 8u / 2u;
    }
    return vec2<u32>(gl_LocalInvocationID.x % packs, line + i * (THREADS / packs));
}

// The (pack, line, tap) of its load number `i` of the right factors.
fn own_right_pack(i: u32, gl_LocalInvocationID: vec3<u32>) -> vec3<u32> {
    // Neighbours take lines that are four apart, as those lie together in the weights.
    let id = gl_LocalInvocationID.x;
    let n = id / RIGHT_PACKS + i * (THREADS / RIGHT_PACKS);
    return vec3<u32>(id % RIGHT_PACKS, n % ROW_QUADS * 4u + n / ROW_QUADS % 4u, n / COLUMNS);
}

fn own_quad(gl_LocalInvocationID: vec3<u32>) -> u32 {
    return gl_LocalInvocationID.x % ROW_QUADS;
}

const BY_ROWS = 0i;
const BY_COLUMNS = 1i;

var<private> next_left: array<vec4<u32>, 1>;
var<private> next_right: array<vec4<u32>, 1>;

fn fetch(slot: u32, gl_LocalInvocationID: vec3<u32>) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        next_left[slot * LEFT_LOADS + i] = load_left(i);
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        next_right[slot * RIGHT_LOADS + i] = load_right(i, gl_LocalInvocationID);
    }
    next_step();
}

// Replaces the step in shared memory by the one in a slot, and starts to fill that again.
fn stage(slot: u32, gl_LocalInvocationID: vec3<u32>) {
    workgroupBarrier();
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let at = own_pack(i, LEFT_PACKS, gl_LocalInvocationID);
        if (i + 1u) * THREADS <= LEFT_LINES * LEFT_PACKS || at.y < LEFT_LINES {
            tile[at.y * LEFT_PITCH + at.x] = staged_left(i, next_left[slot * LEFT_LOADS + i]);
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let at = own_right_pack(i, gl_LocalInvocationID);
        let place = LEFT_SIZE + at.y * RIGHT_PITCH + at.z * RIGHT_PACKS + at.x;
        let all_inside = (i + 1u) * THREADS <= TAPS * RIGHT_LINES * RIGHT_PACKS;
        if all_inside || (at.y < RIGHT_LINES && at.z < TAPS) {
            tile[place] = next_right[slot * RIGHT_LOADS + i];
        }
    }
    workgroupBarrier();
    fetch(slot, gl_LocalInvocationID);
}

// This subgroup's (x, y, slice). Its matrices lie ACROSS and DOWN matrices apart. A driver that
// picks smaller subgroups than its largest makes more of them, which repeat the work of others.
fn own_subgroup(gl_SubgroupID: u32) -> vec3<u32> {
    return gl_SubgroupID / vec3<u32>(1u, ACROSS, ACROSS * DOWN) % vec3<u32>(ACROSS, DOWN, SLICES);
}

fn left_matrix(i: u32, turn: u32, gl_SubgroupID: u32) -> subgroup_matrix_left<i8, 32, 16> {
    let row = (i * DOWN + own_subgroup(gl_SubgroupID).y) * M + turn / TK;
    let depth = (own_subgroup(gl_SubgroupID).z * TK + turn % TK) * K;
    let at = row * LEFT_PITCH + depth / 8u;
    var matrix: subgroup_matrix_left<i8, 32, 16>;
    matrix = subgroupMatrixLoad<subgroup_matrix_left<i8, 32, 16>, row_major>(&tile, at, LEFT_PITCH);
    return matrix;
}

fn right_matrix(j: u32, turn: u32, gl_SubgroupID: u32) -> subgroup_matrix_right<i8, 16, 32> {
    let column = (j * ACROSS + own_subgroup(gl_SubgroupID).x) * N;
    let depth = turn / TK * STEP + (own_subgroup(gl_SubgroupID).z * TK + turn % TK) * K;
    let at = column * RIGHT_PITCH + depth / 8u;
    var matrix: subgroup_matrix_right<i8, 16, 32>;
    matrix = subgroupMatrixLoad<subgroup_matrix_right<i8, 16, 32>, col_major>(&tile, LEFT_SIZE + at, RIGHT_PITCH);
    return matrix;
}

fn stash_sums(sums: subgroup_matrix_result<i32, 16, 16>, i: u32, j: u32, gl_SubgroupID: u32) {
    let row = (i * DOWN + own_subgroup(gl_SubgroupID).y) * M;
    let column = (j * ACROSS + own_subgroup(gl_SubgroupID).x) * N;
    let at = own_subgroup(gl_SubgroupID).z * SLICE_SIZE + row * SUMS_PITCH + column / 4u;
    subgroupMatrixStore<row_major>(&tile, at, sums, SUMS_PITCH);
}

// Adds up the slices of the rows that are in shared memory, and hands them to the kernel.
fn finish_round(first_row: u32, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let own_row = gl_LocalInvocationID.x / ROW_QUADS;
    if own_row >= 16u {
        return;
    }
    for (var batch = 0u; batch < BATCHES; batch++) {
        var rows: array<u32, 2>;
        var sums: array<vec4<i32>, 2>;
        {
            let row = min(own_row + batch * AT_ONCE * ROWS_APART, 31u);
            let at = row * SUMS_PITCH + own_quad(gl_LocalInvocationID);
            rows[0u] = first_row + row;
            sums[0u] = vec4<i32>(tile[at]);
            for (var s = 1u; s < SLICES; s++) {
                sums[0u] += vec4<i32>(tile[at + s * SLICE_SIZE]);
            }
        }
        {
            let row = min(own_row + (batch * AT_ONCE + 1u) * ROWS_APART, 31u);
            let at = row * SUMS_PITCH + own_quad(gl_LocalInvocationID);
            rows[1u] = first_row + row;
            sums[1u] = vec4<i32>(tile[at]);
            for (var s = 1u; s < SLICES; s++) {
                sums[1u] += vec4<i32>(tile[at + s * SLICE_SIZE]);
            }
        }
        finish_sums(rows, sums, gl_LocalInvocationID, gl_WorkGroupID);
    }
}

// A kernel calls this, then does what else must wait for memory, and then calls multiply_tile().
fn start_fetching(gl_LocalInvocationID: vec3<u32>) {
    for (var slot = 0u; slot < AHEAD; slot++) {
        fetch(slot, gl_LocalInvocationID);
    }
}

fn multiply_tile(
    steps: u32,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
    gl_SubgroupID: u32,
) {
    var a: array<array<subgroup_matrix_left<i8, 32, 16>, 1>, 2>;
    var b: array<array<subgroup_matrix_right<i8, 16, 32>, 1>, 2>;
    var sums: array<subgroup_matrix_result<i32, 16, 16>, 1>;
    sums[0u] = subgroup_matrix_result<i32, 16, 16>(0);
    if LEAD == 1u {
        stage(0u, gl_LocalInvocationID);
        a[0][0u] = left_matrix(0u, 0u, gl_SubgroupID);
        b[0][0u] = right_matrix(0u, 0u, gl_SubgroupID);
    }

    // NVIDIA's driver unrolls this loop. If it could count the iterations, it would add a second
    // loop for the remainder, and spill registers between the two.
    var done = 0u;
    loop {
        {
            let next = LEAD;
            let in_step = next % TURNS;
            if in_step == 0u {
                stage(next / TURNS % AHEAD, gl_LocalInvocationID);
            }
            a[at_run_time_u32(next % 2u)][0u] = left_matrix(0u, in_step, gl_SubgroupID);
            b[at_run_time_u32(next % 2u)][0u] = right_matrix(0u, in_step, gl_SubgroupID);
            sums[0u] = subgroupMatrixMultiplyAccumulate(a[0u][0u], b[0u][0u], sums[0u]);
        }
        {
            let next = 1u + LEAD;
            let in_step = next % TURNS;
            if in_step == 0u {
                stage(next / TURNS % AHEAD, gl_LocalInvocationID);
            }
            a[at_run_time_u32(next % 2u)][0u] = left_matrix(0u, in_step, gl_SubgroupID);
            b[at_run_time_u32(next % 2u)][0u] = right_matrix(0u, in_step, gl_SubgroupID);
            sums[0u] = subgroupMatrixMultiplyAccumulate(a[1u][0u], b[1u][0u], sums[0u]);
        }
        done = min(done + AHEAD, steps);
        continuing {
            break if done == steps;
        }
    }
    after_products(gl_LocalInvocationID);

    // This loop stays rolled, so that the driver compiles the epilogue only a few times.
    for (var turn = 0u; turn < ROUNDS; turn++) {
        workgroupBarrier();
        if 0u == turn {
            stash_sums(sums[0u], 0u, 0u, gl_SubgroupID);
        }
        workgroupBarrier();
        finish_round(turn * ROUND_ROWS, gl_LocalInvocationID, gl_WorkGroupID);
    }
}

@group(0) @binding(3) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read> weights: array<vec4<u32>>;

const PACK_WORDS = 2u * MATRIX_K / K;
const PARTS = PACK_WORDS / 4u;
const STEP_DEPTH = STEP / 8u * PARTS;
const OUTPUTS_IN_VECTOR = 1u;

var<workgroup> column_scales: array<vec4<f32>, ROW_QUADS>;
var<workgroup> column_biases: array<vec4<f32>, ROW_QUADS>;
var<workgroup> column_offsets: array<vec4<i32>, ROW_QUADS>;
override column_zeros_length: u32 = select(ROW_QUADS, 1u, SYMMETRIC);
var<workgroup> column_zeros: array<vec4<i32>, column_zeros_length>;
override row_sums_length: u32 = select(LEFT_LINES, 1u, SYMMETRIC);
var<workgroup> row_sums: array<atomic<i32>, row_sums_length>;

var<private> block: u32;
var<private> depth: u32; // of this invocation's next packs
var<private> cursors: array<vec3<u32>, 1>;
var<private> cursor_step: vec3<u32>;
var<private> windows: array<vec3<u32>, 1>;
var<private> weight_columns: array<u32, 1>;
var<private> own_row_sums: array<i32, 1>;

// Where the weights of a column's output `j` lie, in the first element of the depth.
fn first_weights(column: u32, j: u32) -> u32 {
    let vector = j / OUTPUTS_IN_VECTOR * p.weight_row + block * p.columns + column;
    return vector * OUTPUTS_IN_VECTOR + j % OUTPUTS_IN_VECTOR;
}

// One of the two rows that follow the weights.
fn last_row(row: u32, column: u32) -> vec4<i32> {
    let first = 4u * (p.depth * TAPS * 4u + row) * p.weight_row + 4u * (block * p.columns + column);
    var values: vec4<i32>;
    values[0u] = i32(weights[first / 4u][0u]);
    values[1u] = i32(weights[(first + 1u) / 4u][1u]);
    values[2u] = i32(weights[(first + 2u) / 4u][2u]);
    values[3u] = i32(weights[(first + 3u) / 4u][3u]);
    return values;
}

// The kernel defines these. The loads give this invocation's packs of the present step, which are
// zero past the end of the depth. The sums are those of own_quad() in some rows of the tile.

fn load_left(i: u32) -> vec4<u32> {
    var pack = vec4<u32>(0u);
    {
        let element = windows[i] + displacement(cursors[0u]);
        var wanted = depth < p.depth;
        if SPARSE {
            wanted = wanted && cursors[0u].z < block_channels(block);
        }
        var chosen: u32;
        if wanted && !POINTWISE {
            chosen = zero_word();
        } else {
            chosen = TO_SIGNED;
        }
        var words = vec4<u32>(chosen);
        if wanted && inside(element) {
            words = source[element.z];
        }
        pack[0u] = words[0u];
        pack[1u] = words[1u];
        pack[2u] = words[2u];
        pack[3u] = words[3u];
    }
    return pack;
}

fn staged_left(i: u32, pack_in: vec4<u32>) -> vec4<u32> {
    var pack = pack_in;
    pack ^= vec4<u32>(TO_SIGNED);
    if !SYMMETRIC {
        own_row_sums[i] += sum_of_bytes(pack[0u]);
        own_row_sums[i] += sum_of_bytes(pack[1u]);
        own_row_sums[i] += sum_of_bytes(pack[2u]);
        own_row_sums[i] += sum_of_bytes(pack[3u]);
    }
    return pack;
}

// Past the end of the depth the left factor is zero, so any weight will do there.
fn load_right(i: u32, gl_LocalInvocationID: vec3<u32>) -> vec4<u32> {
    var pack = vec4<u32>(0u);
    {
        let taps_before = own_right_pack(i, gl_LocalInvocationID).z;
        var k = depth;
        k = min(k, p.depth - 1u);
        let words = weights[4u * k * p.weight_row + weight_columns[i]];
        pack[0u] = words[0u];
        pack[1u] = words[1u];
        pack[2u] = words[2u];
        pack[3u] = words[3u];
    }
    return pack;
}

fn next_step() {
    depth += STEP_DEPTH;
    cursors[0u] = advanced(cursors[0u], cursor_step);
}

fn own_column(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Column {
    return column_at(0u, block, gl_WorkGroupID.x * ROW_QUADS + own_quad(gl_LocalInvocationID));
}

// In registers, the driver would put off loading these until the end, and then wait for them.
fn stash_column(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    if gl_LocalInvocationID.x >= ROW_QUADS {
        return;
    }
    let quad = own_quad(gl_LocalInvocationID);
    let column = min(gl_WorkGroupID.x * ROW_QUADS + quad, p.columns - 1u);
    column_scales[quad] = own_column(gl_LocalInvocationID, gl_WorkGroupID).scale * source_scale;
    column_biases[quad] = own_column(gl_LocalInvocationID, gl_WorkGroupID).bias;
    column_offsets[quad] = signed_source_zero() * last_row(1u, column);
    if !SYMMETRIC {
        column_zeros[quad] = last_row(0u, column);
    }
}

fn after_products(gl_LocalInvocationID: vec3<u32>) {
    if SYMMETRIC {
        return;
    }
    {
        let line = own_pack(0u, LEFT_PACKS, gl_LocalInvocationID).y;
        if line < LEFT_LINES {
            atomicAdd(&row_sums[line], own_row_sums[0u]);
        }
    }
}

fn finish_sums(
    tile_rows: array<u32, 2>,
    sums: array<vec4<i32>, 2>,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) {
    var column = own_column(gl_LocalInvocationID, gl_WorkGroupID);
    if !column.wanted {
        return;
    }
    let quad = own_quad(gl_LocalInvocationID);
    column.scale = column_scales[quad];
    column.bias = column_biases[quad];
    var outputs: array<Output, 2>;
    {
        var sum = sums[0u] - column_offsets[quad];
        for (var tap = 0u; tap < TAPS; tap++) {
            if !SYMMETRIC {
                sum -= atomicLoad(&row_sums[tile_rows[0u] + tap]) * column_zeros[quad];
            }
        }
        outputs[0u] = integer_output(gl_WorkGroupID.y * ROWS + tile_rows[0u], column, sum);
    }
    {
        var sum = sums[1u] - column_offsets[quad];
        for (var tap = 0u; tap < TAPS; tap++) {
            if !SYMMETRIC {
                sum -= atomicLoad(&row_sums[tile_rows[1u] + tap]) * column_zeros[quad];
            }
        }
        outputs[1u] = integer_output(gl_WorkGroupID.y * ROWS + tile_rows[1u], column, sum);
    }
    store_finished(outputs[0u]);
    store_finished(outputs[1u]);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    block = gl_WorkGroupID.z;
    depth = PARTS * own_pack(0u, LEFT_PACKS, gl_LocalInvocationID).x;
    cursors[0u] = cursor_at(depth);
    cursor_step = cursor_at(STEP_DEPTH);
    {
        let line = own_pack(0u, LEFT_PACKS, gl_LocalInvocationID).y;
        let row = gl_WorkGroupID.y * ROWS + line;
        windows[0u] = window(row, block);
        own_row_sums[0u] = 0;
        if !SYMMETRIC && line < LEFT_LINES && depth == 0u {
            atomicStore(&row_sums[line], 0i);
        }
    }
    {
        let line = own_right_pack(0u, gl_LocalInvocationID).y;
        let column = min(gl_WorkGroupID.x * ROW_QUADS + line / 4u, p.columns - 1u);
        weight_columns[0u] = first_weights(column, line % 4u);
    }
    start_layer();
    start_fetching(gl_LocalInvocationID);
    stash_column(gl_LocalInvocationID, gl_WorkGroupID);
    multiply_tile((p.depth + STEP_DEPTH - 1u) / STEP_DEPTH, gl_LocalInvocationID, gl_WorkGroupID, gl_SubgroupID);
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
