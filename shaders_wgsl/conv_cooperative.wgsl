// Generated from shaders_glsl/conv_cooperative.comp by `make regenerate`.

// Convolution of halves on tensor cores. implicit_gemm.glsl describes the matrices, and
// cooperative_gemm.glsl how a workgroup computes its tile of one block.
//
// `weights` is [block][panel][column][pack], where a panel is PANEL packs of the depth, so that a
// workgroup reads whole cache lines whatever its step is.
//
// With several TAPS, the sizes are those of a window one tap wide, which the tile slides along x.
// Each line of positions then ends in some that have no output, and read the padding.
//
// With TWO_HALVES, tensors are float32. A vec4 of the source is staged as a pack of two_halves.glsl's
// factors, and decode_weights.comp has made packs to match.

enable f16;
enable chromium_disable_uniformity_analysis;
enable chromium_experimental_subgroup_matrix;
enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, chromium.subgroup_matrix_uniformity);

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

// By their bits, since a driver may take floats to be finite.
fn all_finite(values: vec4<f32>) -> bool {
    return all((bitcast<vec4<u32>>(values) << vec4<u32>(1u)) < vec4<u32>(4278190080u));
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

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f16>>;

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

@group(0) @binding(8) var<uniform> p: Sizes;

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

fn store(one: Output) {
    if !(PHASED || CROPPED) || one.wanted {
        result[one.index] = vec4<f16>(one.value);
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
    let at = own_pack(i, RIGHT_PACKS, gl_LocalInvocationID);
    return vec3<u32>(at, 0u);
}

fn own_quad(gl_LocalInvocationID: vec3<u32>) -> u32 {
    return gl_LocalInvocationID.x % ROW_QUADS;
}

const BY_ROWS = 0i;
const BY_COLUMNS = 1i;

var<private> next_left: array<vec4<u32>, 1>;
var<private> next_right: array<vec4<u32>, 1>;

fn fetch(slot: u32) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        next_left[slot * LEFT_LOADS + i] = load_left(i);
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        next_right[slot * RIGHT_LOADS + i] = load_right(i);
    }
    next_step();
}

// Replaces the step in shared memory by the one in a slot, and starts to fill that again.
fn stage(slot: u32, gl_LocalInvocationID: vec3<u32>) {
    workgroupBarrier();
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let at = own_pack(i, LEFT_PACKS, gl_LocalInvocationID);
        if (i + 1u) * THREADS <= LEFT_LINES * LEFT_PACKS || at.y < LEFT_LINES {
            tile[at.y * LEFT_PITCH + at.x] = next_left[slot * LEFT_LOADS + i];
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
    fetch(slot);
}

// This subgroup's (x, y, slice). Its matrices lie ACROSS and DOWN matrices apart. A driver that
// picks smaller subgroups than its largest makes more of them, which repeat the work of others.
fn own_subgroup(gl_SubgroupID: u32) -> vec3<u32> {
    return gl_SubgroupID / vec3<u32>(1u, ACROSS, ACROSS * DOWN) % vec3<u32>(ACROSS, DOWN, SLICES);
}

fn left_matrix(i: u32, turn: u32, gl_SubgroupID: u32) -> subgroup_matrix_left<f16, 16, 16> {
    let row = (i * DOWN + own_subgroup(gl_SubgroupID).y) * M + turn / TK;
    let depth = (own_subgroup(gl_SubgroupID).z * TK + turn % TK) * K;
    let at = row * LEFT_PITCH + depth / 8u;
    var matrix: subgroup_matrix_left<f16, 16, 16>;
    matrix = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&tile, at, LEFT_PITCH);
    return matrix;
}

fn right_matrix(j: u32, turn: u32, gl_SubgroupID: u32) -> subgroup_matrix_right<f16, 16, 16> {
    let column = (j * ACROSS + own_subgroup(gl_SubgroupID).x) * N;
    let depth = turn / TK * STEP + (own_subgroup(gl_SubgroupID).z * TK + turn % TK) * K;
    let at = column * RIGHT_PITCH + depth / 8u;
    var matrix: subgroup_matrix_right<f16, 16, 16>;
    matrix = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, col_major>(&tile, LEFT_SIZE + at, RIGHT_PITCH);
    return matrix;
}

fn stash_sums(sums: subgroup_matrix_result<f32, 16, 16>, i: u32, j: u32, gl_SubgroupID: u32) {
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
        var sums: array<vec4<f32>, 2>;
        {
            let row = min(own_row + batch * AT_ONCE * ROWS_APART, 31u);
            let at = row * SUMS_PITCH + own_quad(gl_LocalInvocationID);
            rows[0u] = first_row + row;
            sums[0u] = bitcast<vec4<f32>>(tile[at]);
            for (var s = 1u; s < SLICES; s++) {
                sums[0u] += bitcast<vec4<f32>>(tile[at + s * SLICE_SIZE]);
            }
        }
        {
            let row = min(own_row + (batch * AT_ONCE + 1u) * ROWS_APART, 31u);
            let at = row * SUMS_PITCH + own_quad(gl_LocalInvocationID);
            rows[1u] = first_row + row;
            sums[1u] = bitcast<vec4<f32>>(tile[at]);
            for (var s = 1u; s < SLICES; s++) {
                sums[1u] += bitcast<vec4<f32>>(tile[at + s * SLICE_SIZE]);
            }
        }
        finish_sums(rows, sums, gl_LocalInvocationID, gl_WorkGroupID);
    }
}

// A kernel calls this, then does what else must wait for memory, and then calls multiply_tile().
fn start_fetching() {
    for (var slot = 0u; slot < AHEAD; slot++) {
        fetch(slot);
    }
}

fn multiply_tile(
    steps: u32,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
    gl_SubgroupID: u32,
) {
    var a: array<array<subgroup_matrix_left<f16, 16, 16>, 1>, 2>;
    var b: array<array<subgroup_matrix_right<f16, 16, 16>, 1>, 2>;
    var sums: array<subgroup_matrix_result<f32, 16, 16>, 1>;
    sums[0u] = subgroup_matrix_result<f32, 16, 16>(0.0);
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

// A zero weight may stand for no weight at all.
fn weighted(value: f32, weight: vec4<f32>) -> vec4<f32> {
    return select(value * weight, select(value * weight, vec4<f32>(0.0), weight == vec4<f32>(0.0)), SPARSE);
}

override MAY_RECOMPUTE: bool = SPARSE || false;

fn recomputed(split: u32, block: u32, row: u32, column: u32) -> vec4<f32> {
    let first_tap = window(row, block);
    let start = split * p.split_depth;
    var cursor = cursor_at(start);
    var sum = vec4<f32>(0.0);
    for (var k = start; k < min(start + p.split_depth, p.depth); k++) {
        let element = first_tap + displacement(cursor);
        if cursor.z < block_channels(block) && inside(element) {
            for (var lane = 0u; lane < 4u; lane++) {
                sum += terms(element.z, lane, block, k, column);
            }
        }
        cursor = advanced(cursor, vec3<u32>(0u, 0u, 1u));
    }
    return sum;
}

// With PACKED, an input channel is a pair of halves, so that the depth counts packs. Otherwise a
// pack is two vec4s, which may belong to different taps.
const PARTS = 1u;

@group(0) @binding(3) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(7) var<storage, read> weights: array<vec4<u32>>;

const PANEL = 4u;
const STEP_DEPTH = STEP / 8u * PARTS;

var<workgroup> column_scales: array<vec4<f32>, ROW_QUADS>;
var<workgroup> column_biases: array<vec4<f32>, ROW_QUADS>;

var<private> split: u32;
var<private> block: u32;
var<private> depth: u32; // of this invocation's next packs
var<private> end: u32;
var<private> channels: u32;
var<private> cursors: array<vec3<u32>, 1>;
var<private> cursor_step: vec3<u32>;
var<private> windows: array<vec3<u32>, 1>;
var<private> weight_columns: array<u32, 1>;
var<private> weight_row: u32;

// Where the weights at a depth lie, in the first column of the first block.
fn weight_pack(k: u32) -> u32 {
    return k / PARTS / PANEL * p.weight_row + k / PARTS % PANEL;
}

// The same for this invocation's next packs in the first tap, and in its own block.
fn own_weight_row() -> u32 {
    return block * p.weight_block + weight_pack(depth + cursors[0].y * (TAPS - 1u) * p.block_in4);
}

fn load_part(i: u32, part: u32) -> vec4<u32> {
    let element = windows[i] + displacement(cursors[part]);
    var halves = vec4<u32>(0u);
    if all(vec3<bool>(depth + part < end, cursors[part].z < channels, inside(element))) {
        halves = source[element.z];
    }
    return halves;
}

// The kernel defines these. The loads give this invocation's packs of the present step, which are
// zero past the end of the depth. The sums are those of own_quad() in some rows of the tile.

fn load_left(i: u32) -> vec4<u32> {
    return load_part(i, 0u);
}

fn load_right(i: u32) -> vec4<u32> {
    var pack = vec4<u32>(0u);
    if depth < end {
        pack = weights[weight_row + weight_columns[i]];
    }
    return pack;
}

fn next_step() {
    depth += STEP_DEPTH;
    cursors[0u] = advanced(cursors[0u], cursor_step);
    weight_row = weight_row + STEP / 8u / PANEL * p.weight_row;
}

fn own_column(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Column {
    return column_at(split, block, gl_WorkGroupID.x * ROW_QUADS + own_quad(gl_LocalInvocationID));
}

// In registers, the driver would put off loading these until the end, and then wait for them.
fn stash_column(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    if gl_LocalInvocationID.x < ROW_QUADS {
        let column = own_column(gl_LocalInvocationID, gl_WorkGroupID);
        column_scales[own_quad(gl_LocalInvocationID)] = column.scale;
        column_biases[own_quad(gl_LocalInvocationID)] = column.bias;
    }
}

// A slow second way to a sum of the implicit GEMM, for where the first was not finite and may be
// at fault: paired products overflow, and a zero between groups times NaN is NaN.
//
// The includer defines `terms()`: one lane of a vec4 of the source, times the vec4 of weights for
// that lane at depth `k`.

fn terms(source_index: u32, lane: u32, block: u32, k: u32, column: u32) -> vec4<f32> {
    if lane * PARTS >= 4u {
        return vec4<f32>(0.0); // Here a lane is a word.
    }
    let pair = unpack2x16float(source[source_index][lane]);
    var even: vec4<f32>;
    var odd: vec4<f32>;
    {
        let pack = weights[block * p.weight_block + weight_pack(k) + 4u * column * PANEL];
        let weight = unpack2x16float(pack[k % PARTS * 2u + lane]);
        even[0u] = weight.x;
        odd[0u] = weight.y;
    }
    {
        let pack = weights[block * p.weight_block + weight_pack(k) + (4u * column + 1u) * PANEL];
        let weight = unpack2x16float(pack[k % PARTS * 2u + lane]);
        even[1u] = weight.x;
        odd[1u] = weight.y;
    }
    {
        let pack = weights[block * p.weight_block + weight_pack(k) + (4u * column + 2u) * PANEL];
        let weight = unpack2x16float(pack[k % PARTS * 2u + lane]);
        even[2u] = weight.x;
        odd[2u] = weight.y;
    }
    {
        let pack = weights[block * p.weight_block + weight_pack(k) + (4u * column + 3u) * PANEL];
        let weight = unpack2x16float(pack[k % PARTS * 2u + lane]);
        even[3u] = weight.x;
        odd[3u] = weight.y;
    }
    return weighted(pair.x, even) + weighted(pair.y, odd);
}

fn finish_sums(
    tile_rows: array<u32, 2>,
    sums_in: array<vec4<f32>, 2>,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) {
    var sums = sums_in;
    var column = own_column(gl_LocalInvocationID, gl_WorkGroupID);
    if !column.wanted {
        return;
    }
    column.scale = column_scales[own_quad(gl_LocalInvocationID)];
    column.bias = column_biases[own_quad(gl_LocalInvocationID)];
    var outputs: array<Output, 2>;
    {
        let row = gl_WorkGroupID.y * ROWS + tile_rows[0u];
        if SPARSE && !all_finite(sums[0u]) {
            sums[0u] = recomputed(split, block, row, gl_WorkGroupID.x * ROW_QUADS + own_quad(gl_LocalInvocationID));
        }
        outputs[0u] = output_of(row, column, sums[0u]);
    }
    {
        let row = gl_WorkGroupID.y * ROWS + tile_rows[1u];
        if SPARSE && !all_finite(sums[1u]) {
            sums[1u] = recomputed(split, block, row, gl_WorkGroupID.x * ROW_QUADS + own_quad(gl_LocalInvocationID));
        }
        outputs[1u] = output_of(row, column, sums[1u]);
    }
    store(outputs[0u]);
    store(outputs[1u]);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    split = 0u;
    block = gl_WorkGroupID.z - split * p.blocks;
    let start = split * p.split_depth;
    depth = start + PARTS * own_pack(0u, LEFT_PACKS, gl_LocalInvocationID).x;
    end = min(start + p.split_depth, p.depth);
    channels = block_channels(block);
    cursors[0u] = cursor_at(depth);
    cursor_step = cursor_at(STEP_DEPTH);
    {
        let line = own_pack(0u, LEFT_PACKS, gl_LocalInvocationID).y;
        let row = gl_WorkGroupID.y * ROWS + line;
        windows[0u] = window(row, block);
    }
    weight_row = own_weight_row();
    {
        let at = own_right_pack(0u, gl_LocalInvocationID);
        let column = min(gl_WorkGroupID.x * COLUMNS + at.y, 4u * p.columns - 1u);
        weight_columns[0u] = column * PANEL + weight_pack(min(at.z, 0u) * p.block_in4);
    }
    start_fetching();
    stash_column(gl_LocalInvocationID, gl_WorkGroupID);
    multiply_tile((end - start + STEP_DEPTH - 1u) / STEP_DEPTH, gl_LocalInvocationID, gl_WorkGroupID, gl_SubgroupID);
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
