// Generated from shaders_glsl/conv_tiled.comp by `make regenerate`.

// Convolution as a tiled matrix product; implicit_gemm.glsl describes the matrices.
//
// A workgroup computes ROWS x COLUMNS vec4s of one block, and an invocation TM x TN of them in
// registers. Both matrices pass through shared memory, STEP vec4s of depth at a time, while the
// next step is on its way from global memory. Where a layer has too few outputs to fill the GPU,
// the workgroup is SLICES slices that each take a part of every step, and add up at the end.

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

@group(0) @binding(5) var<uniform> p: Sizes;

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
        result[one.index] = one.value;
    }
}

fn finish(row: u32, column: Column, sum: vec4<f32>) {
    if column.wanted && row < p.rows {
        let output_of_result = output_of(row, column, sum);
        store(output_of_result);
    }
}

// A zero weight may stand for no weight at all.
fn weighted(value: f32, weight: vec4<f32>) -> vec4<f32> {
    return select(value * weight, select(value * weight, vec4<f32>(0.0), weight == vec4<f32>(0.0)), SPARSE);
}

override MAY_RECOMPUTE: bool = SPARSE || false;

fn must_recompute() -> bool {
    return MAY_RECOMPUTE && !all_finite(checksum);
}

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

fn recompute(split: u32, block: u32, row: u32, column: u32) {
    if row < p.rows && column < p.columns {
        finish(row, column_at(split, block, column), recomputed(split, block, row, column));
    }
}

const THREADS = 64u; // NX * NY * SLICES
const NX = 8u;
const NY = 8u;
const TM = 4u;
const TN = 1u;
const SLICES = 1u;
const SLICE_DEPTH = 4u;
@id(7) override STAGES: u32 = 1u; // 2 saves a barrier in each step
@id(8) override TRANSPOSED: bool = false; // needs LEFT_LOADS = 4 and TM % 4 = 0

@group(0) @binding(3) var<storage, read> source: array<vec4<f32>>;

const ROWS = NY * TM;
const COLUMNS = NX * TN;
const STEP = SLICES * SLICE_DEPTH;
const RUN = SLICE_DEPTH; // the depth that `running` sums over
// The left tile is [depth][row], skewed so that stores along the depth fall in different banks.
// TRANSPOSED makes it [lane][depth][row], with four rows in a vec4, which saves registers.
override PITCH: u32 = select(ROWS, ROWS / 4u, TRANSPOSED) + (7u + STEP) / STEP;
override LEFT_SIZE: u32 = u32(select(1i, 4i, TRANSPOSED)) * STEP * PITCH;
const RIGHT_SIZE = 4u * STEP * COLUMNS;
const QUADS = (TM + 3u) / 4u;
override STAGE_SIZE: u32 = LEFT_SIZE + RIGHT_SIZE;
const SUMS_SIZE = 0u;
const LEFT_LOADS = (ROWS * STEP + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_SIZE + THREADS - 1u) / THREADS;

override TILE_SIZE: u32 = select(SUMS_SIZE, STAGES * STAGE_SIZE, STAGES * STAGE_SIZE > SUMS_SIZE);
const RIGHT_REACH = (4u * RUN - 1u) * COLUMNS + (TN - 1u) * NX; // of a run, from its first

var<workgroup> tile: array<vec4<f32>, TILE_SIZE>;

var<private> windows: array<vec3<u32>, 2>;
var<private> next_left: array<vec4<f32>, 2>;
var<private> sums: array<vec4<f32>, 4>;

@group(0) @binding(4) var<storage, read> weights: array<vec4<f32>>;

var<private> next_right: array<vec4<f32>, 2>;

fn fetch_right(k: u32, weight_column: u32, gl_LocalInvocationID: vec3<u32>) {
    let first_row = 4u * k + gl_LocalInvocationID.x / COLUMNS;
    {
        let row = min(first_row, 4u * p.depth - 1u);
        next_right[0u] = weights[row * p.weight_row + weight_column];
    }
    {
        let row = min(first_row + 8u, 4u * p.depth - 1u);
        next_right[1u] = weights[row * p.weight_row + weight_column];
    }
}

fn stash_right(right: u32, gl_LocalInvocationID: vec3<u32>) {
    let id = gl_LocalInvocationID.x;
    tile[right + id] = next_right[0u];
    tile[right + id + 64u] = next_right[1u];
}

// Starts loading this invocation's share of a step. Past the end of the depth the left matrix is
// zero, so any weight will do there.
fn fetch(
    k: u32,
    cursor: vec3<u32>,
    wanted: bool,
    weight_column: u32,
    gl_LocalInvocationID: vec3<u32>,
) {
    let offset = displacement(cursor);
    {
        let element = windows[0u] + offset;
        next_left[0u] = vec4<f32>(0.0);
        if wanted && inside(element) {
            next_left[0u] = source[element.z];
        }
    }
    {
        let element = windows[1u] + offset;
        next_left[1u] = vec4<f32>(0.0);
        if wanted && inside(element) {
            next_left[1u] = source[element.z];
        }
    }
    fetch_right(k, weight_column, gl_LocalInvocationID);
}

fn stash(stage: u32, gl_LocalInvocationID: vec3<u32>) {
    let id = gl_LocalInvocationID.x;
    let left = stage + id % STEP * PITCH + id / STEP;
    if TRANSPOSED {
        var rows: vec4<f32>;
        rows[0u] = next_left[0u][0u];
        rows[1u] = next_left[1u][0u];
        tile[left] = rows;
    } else {
        tile[left] = next_left[0u];
    }
    if TRANSPOSED {
        var rows: vec4<f32>;
        rows[0u] = next_left[0u][1u];
        rows[1u] = next_left[1u][1u];
        tile[left + 4u * PITCH] = rows;
    } else {
        tile[left + 16u] = next_left[1u];
    }
    stash_right(stage + LEFT_SIZE, gl_LocalInvocationID);
}

// The arguments are where this invocation's first operands lie in the tile.
fn multiply(first_left: u32, first_right: u32) {
    let left = first_left;
    let right = first_right;
    for (var k = 0u; k < RUN; k++) {
        var a: array<vec4<f32>, 4>;
        a[0u] = tile[left + k * PITCH];
        a[1u] = tile[left + (k * PITCH + 8u)];
        a[2u] = tile[left + (k * PITCH + 16u)];
        a[3u] = tile[left + (k * PITCH + 24u)];
        for (var lane = 0u; lane < LANES; lane++) {
            {
                let b = tile[right + (4u * k + lane) * COLUMNS];
                sums[0u] = fma(vec4<f32>(a[0u][lane]), b, sums[0u]);
                sums[1u] = fma(vec4<f32>(a[1u][lane]), b, sums[1u]);
                sums[2u] = fma(vec4<f32>(a[2u][lane]), b, sums[2u]);
                sums[3u] = fma(vec4<f32>(a[3u][lane]), b, sums[3u]);
            }
        }
    }
}

// The same for a transposed left tile. It goes down one column and up the next, so that each
// product shares an operand with the one before, which spares the register file.
fn multiply_transposed(first_left: u32, first_right: u32) {
    let left = first_left;
    let right = first_right;
    for (var n = 0u; n < RUN * LANES; n++) {
        let k = n / at_run_time_u32(LANES);
        let lane = n % at_run_time_u32(LANES);
        var a: array<vec4<f32>, 1>;
        a[0u] = tile[left + (lane * STEP + k) * PITCH];
        var b: array<vec4<f32>, 1>;
        b[0u] = tile[right + (4u * k + lane) * COLUMNS];
        sums[0u][0u] = fma(a[0u][0u], b[0u][0u], sums[0u][0u]);
        sums[1u][0u] = fma(a[0u][1u], b[0u][0u], sums[1u][0u]);
        sums[2u][0u] = fma(a[0u][2u], b[0u][0u], sums[2u][0u]);
        sums[3u][0u] = fma(a[0u][3u], b[0u][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a[0u][3u], b[0u][1u], sums[3u][1u]);
        sums[2u][1u] = fma(a[0u][2u], b[0u][1u], sums[2u][1u]);
        sums[1u][1u] = fma(a[0u][1u], b[0u][1u], sums[1u][1u]);
        sums[0u][1u] = fma(a[0u][0u], b[0u][1u], sums[0u][1u]);
        sums[0u][2u] = fma(a[0u][0u], b[0u][2u], sums[0u][2u]);
        sums[1u][2u] = fma(a[0u][1u], b[0u][2u], sums[1u][2u]);
        sums[2u][2u] = fma(a[0u][2u], b[0u][2u], sums[2u][2u]);
        sums[3u][2u] = fma(a[0u][3u], b[0u][2u], sums[3u][2u]);
        sums[3u][3u] = fma(a[0u][3u], b[0u][3u], sums[3u][3u]);
        sums[2u][3u] = fma(a[0u][2u], b[0u][3u], sums[2u][3u]);
        sums[1u][3u] = fma(a[0u][1u], b[0u][3u], sums[1u][3u]);
        sums[0u][3u] = fma(a[0u][0u], b[0u][3u], sums[0u][3u]);
    }
}

fn add_run(left: u32, right: u32) {
    if TRANSPOSED {
        multiply_transposed(left, right);
    } else {
        multiply(left, right);
    }
}

// The elements of conv_tiled.comp's matrices: as they are loaded, as they lie in shared memory,
// and as they are summed over a run of the depth.
//
// With PAIRED, an element is a word that holds two halves, of neighbouring input channels, and one
// instruction multiplies both. Small weights are scaled up, so that the products of small inputs
// keep their digits. Sums that overflow are recomputed in float32.
// A slow second way to a sum of the implicit GEMM, for where the first was not finite and may be
// at fault: paired products overflow, and a zero between groups times NaN is NaN.
//
// The includer defines `terms()`: one lane of a vec4 of the source, times the vec4 of weights for
// that lane at depth `k`.

fn terms(source_index: u32, lane: u32, block: u32, k: u32, column: u32) -> vec4<f32> {
    let weight_index = block * p.weight_block + (4u * k + lane) * p.weight_row + column;
    let left = source[source_index];
    let right = weights[weight_index];
    return weighted(left[lane], right);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let id = gl_LocalInvocationID.x;
    // Each four invocations form a square, so that each shares its left operand with one neighbour
    // and its right with another. Shared memory serves such pairs of vec4 loads as one.
    let tx = id / 4u * 2u % NX + id % 2u;
    let ty = id / (2u * NX) * 2u % NY + id / 2u % 2u;
    let slice = id / (NX * NY);
    let first_column = gl_WorkGroupID.x * COLUMNS;
    let first_row = gl_WorkGroupID.y * ROWS;
    let split = gl_WorkGroupID.z / p.blocks;
    let block = gl_WorkGroupID.z - split * p.blocks;

    let start = split * p.split_depth;
    let end = min(start + p.split_depth, p.depth);
    let channels = block_channels(block);
    let weight_column = block * p.weight_block + min(first_column + id % COLUMNS, p.columns - 1u);
    windows[0u] = window(first_row + id / STEP, block);
    windows[1u] = window(first_row + id / STEP + 16u, block);
    sums[0u] = vec4<f32>(0.0);
    sums[1u] = vec4<f32>(0.0);
    sums[2u] = vec4<f32>(0.0);
    sums[3u] = vec4<f32>(0.0);

    var cursor = cursor_at(start + id % STEP);
    fetch(start, cursor, start + id % STEP < end && cursor.z < channels, weight_column, gl_LocalInvocationID);
    var summed_column: Column; // Loaded this early, its bias costs no wait.
    let cursor_step = cursor_at(STEP);
    let left = slice * SLICE_DEPTH * PITCH + ty;
    let right = LEFT_SIZE + slice * SLICE_DEPTH * 4u * COLUMNS + tx;
    var stage = 0u;
    for (var k = start + STEP; k < end + STEP; k += STEP) {
        stash(stage, gl_LocalInvocationID);
        workgroupBarrier();
        cursor = advanced(cursor, cursor_step);
        if k < end {
            fetch(k, cursor, k + id % STEP < end && cursor.z < channels, weight_column, gl_LocalInvocationID);
        }
        for (var d = 0u; d < SLICE_DEPTH; d += RUN) {
            add_run(stage + left + d * PITCH, stage + right + 4u * d * COLUMNS);
        }
        if STAGES == 1u {
            workgroupBarrier();
        } else {
            stage = STAGE_SIZE - stage;
        }
    }

    {
        let column = column_at(split, block, first_column + tx);
        if column.wanted {
            var outputs: array<Output, 4>;
            outputs[0u] = output_of(first_row + ty, column, sums[0u]);
            outputs[1u] = output_of(first_row + ty + 8u, column, sums[1u]);
            outputs[2u] = output_of(first_row + ty + 16u, column, sums[2u]);
            outputs[3u] = output_of(first_row + ty + 24u, column, sums[3u]);
            // A repeat of the last row must not overwrite what its owner recomputes.
            if !MAY_RECOMPUTE || first_row + ty < p.rows {
                store(outputs[0u]);
            }
            if !MAY_RECOMPUTE || first_row + ty + 8u < p.rows {
                store(outputs[1u]);
            }
            if !MAY_RECOMPUTE || first_row + ty + 16u < p.rows {
                store(outputs[2u]);
            }
            if !MAY_RECOMPUTE || first_row + ty + 24u < p.rows {
                store(outputs[3u]);
            }
        }
    }
    if must_recompute() {
        for (var i = 0u; i < TM * TN; i++) {
            let row = first_row + ty + i / TN * NY;
            recompute(split, block, row, first_column + tx + i % TN * NX);
        }
    }
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
