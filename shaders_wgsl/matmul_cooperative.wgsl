// Generated from shaders_glsl/matmul_cooperative.comp by `make regenerate`.

// A product of matrices of halves on tensor cores, with both factors given at run time.
// A workgroup computes one tile of one batch, as cooperative_gemm.glsl describes.

enable f16;
enable chromium_disable_uniformity_analysis;
enable chromium_experimental_subgroup_matrix;
enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, chromium.subgroup_matrix_uniformity);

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

fn fetch(slot: u32, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        next_left[slot * LEFT_LOADS + i] = load_left(i, gl_LocalInvocationID, gl_WorkGroupID);
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        next_right[slot * RIGHT_LOADS + i] = load_right(i, gl_LocalInvocationID, gl_WorkGroupID);
    }
    next_step();
}

// Replaces the step in shared memory by the one in a slot, and starts to fill that again.
fn stage(slot: u32, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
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
    fetch(slot, gl_LocalInvocationID, gl_WorkGroupID);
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
fn start_fetching(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    for (var slot = 0u; slot < AHEAD; slot++) {
        fetch(slot, gl_LocalInvocationID, gl_WorkGroupID);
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
        stage(0u, gl_LocalInvocationID, gl_WorkGroupID);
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
                stage(next / TURNS % AHEAD, gl_LocalInvocationID, gl_WorkGroupID);
            }
            a[at_run_time_u32(next % 2u)][0u] = left_matrix(0u, in_step, gl_SubgroupID);
            b[at_run_time_u32(next % 2u)][0u] = right_matrix(0u, in_step, gl_SubgroupID);
            sums[0u] = subgroupMatrixMultiplyAccumulate(a[0u][0u], b[0u][0u], sums[0u]);
        }
        {
            let next = 1u + LEAD;
            let in_step = next % TURNS;
            if in_step == 0u {
                stage(next / TURNS % AHEAD, gl_LocalInvocationID, gl_WorkGroupID);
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

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.

// A kernel with a workgroup of its own declares that first, and THREADS.

// Strides and origins count elements, and their components are (result, source, other, extra).
struct StridedIterator {
    origin: vec4<i32>,
    lane_strides: vec4<i32>,
    strides: array<vec4<i32>, 6>, // of the axes that are in `sizes`, the fastest first
    outer_strides: vec4<i32>, // of the slowest axis, whose size follows from `count`
    sizes: array<vec3<u32>, 2>,
    rank: u32, // how many of `sizes` are in use
    lanes: i32, // the length of the lane axis
    band: u32, // quads of lanes that neighbouring invocations take, before any other axis moves
    bands: u32,
    count: u32, // invocations in one band
}

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Offsets {
    result: vec4<i32>,
    source: vec4<i32>,
    other: vec4<i32>,
    extra: vec4<i32>,
    lanes: i32,
}

// Integer division is slow enough to limit a copy, and most iterators have a band or bands of 1.
fn divide(value: u32, divisor: u32) -> u32 {
    if divisor == 1u {
        return value;
    }
    return value / divisor;
}

fn locate(iterator: StridedIterator, index: u32, band: u32) -> Offsets {
    var rest = divide(index, iterator.band);
    let first_lane = 4 * i32(band * iterator.band + index - rest * iterator.band);
    var at = iterator.origin + first_lane * iterator.lane_strides;
    if 0u < iterator.rank {
        let size = iterator.sizes[0u][0u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[0u];
        rest = above;
    }
    if 1u < iterator.rank {
        let size = iterator.sizes[0u][1u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[1u];
        rest = above;
    }
    if 2u < iterator.rank {
        let size = iterator.sizes[0u][2u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[2u];
        rest = above;
    }
    if 3u < iterator.rank {
        let size = iterator.sizes[1u][0u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[3u];
        rest = above;
    }
    if 4u < iterator.rank {
        let size = iterator.sizes[1u][1u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[4u];
        rest = above;
    }
    if 5u < iterator.rank {
        let size = iterator.sizes[1u][2u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[5u];
        rest = above;
    }
    at += i32(rest) * iterator.outer_strides;

    let lanes = min(iterator.lanes - first_lane, 4);
    let lane = vec4<i32>(0, min(vec3<i32>(1, 2, 3), vec3<i32>(lanes - 1)));
    let apart = iterator.lane_strides;
    return Offsets(at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w, lanes);
}

// Whether a buffer's lines are aligned, so that it is accessed by packs (the result: by fours).

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f16>>;
@group(0) @binding(1) var<storage, read> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> b: array<vec4<u32>>;

// The push block of the tiled matrix products. Strides have the components (result, a, b).

struct Sizes {
    batches: StridedIterator,
    row_strides: vec3<i32>,
    column_strides: vec3<i32>,
    k_strides: vec3<i32>,
    operand_batches: StridedIterator, // this and the next two are of the epilogue's operands
    operand_rows: vec3<i32>,
    operand_columns: vec3<i32>,
    immediates: array<vec4<u32>, 5>,
    rows: i32,
    columns: i32,
    depth: i32,
}

@group(0) @binding(3) var<uniform> p: Sizes;

// Four positions from `first` on. Those past the end repeat the last, and are never stored.
fn four(first: i32, size: i32) -> vec4<i32> {
    return min(first + vec4<i32>(0, 1, 2, 3), vec4<i32>(size - 1));
}

// Where the epilogue's operands have the four results from (row, column) on.
fn operand_offsets(batch: Offsets, row: i32, column: i32) -> array<vec4<i32>, 3> {
    let down = row * p.operand_rows;
    let columns = four(column, p.columns);
    return array<vec4<i32>, 3>(batch.result + down.x + columns * p.operand_columns.x, batch.source + down.y + columns * p.operand_columns.y, batch.other + down.z + columns * p.operand_columns.z);
}

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
fn evaluate(x: vec4<f32>, at: array<vec4<i32>, 3>) -> vec4<f32> {
    return x;
}

var<private> batch: Offsets;
var<private> operand_batch: Offsets;
var<private> done: u32 = 0u; // of the depth

// Where a pack begins in its batch's matrix, and how many of its halves lie within that.
// `first` and `size` are along the side of the factor that is not the depth.
fn find_pack(own: vec2<u32>, across: bool, first: u32, size: u32) -> vec2<u32> {
    let at = vec2<u32>(8u * own.x, own.y) + select(vec2<u32>(done, first), vec2<u32>(first, done), across);
    let sides = select(vec2<u32>(u32(p.depth), size), vec2<u32>(size, u32(p.depth)), across);
    return vec2<u32>(at.y * sides.x + at.x, select(0u, sides.x - at.x, all(at < sides)));
}

// The kernel defines these. The loads give this invocation's packs of the present step, which are
// zero past the end of the depth. The sums are those of own_quad() in some rows of the tile.

fn load_left(i: u32, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> vec4<u32> {
    let found = find_pack(own_pack(i, LEFT_PACKS, gl_LocalInvocationID), LEFT_ACROSS, gl_WorkGroupID.y * ROWS, u32(p.rows));
    var pack = vec4<u32>(0u);
    if found.y > 0u {
        pack = a[(u32(batch.source.x) + found.x) / 8u];
    }
    return pack;
}

fn load_right(i: u32, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> vec4<u32> {
    let first = gl_WorkGroupID.x * COLUMNS;
    let found = find_pack(own_pack(i, RIGHT_PACKS, gl_LocalInvocationID), RIGHT_ACROSS, first, u32(p.columns));
    var pack = vec4<u32>(0u);
    if found.y > 0u {
        pack = b[(u32(batch.other.x) + found.x) / 8u];
    }
    return pack;
}

fn next_step() {
    done += STEP;
}

fn finish_sums(
    tile_rows: array<u32, 2>,
    sums_in: array<vec4<f32>, 2>,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) {
    var sums = sums_in;
    let column = i32(gl_WorkGroupID.x * COLUMNS + 4u * own_quad(gl_LocalInvocationID));
    if column >= p.columns {
        return;
    }
    var rows: array<i32, 2>;
    {
        rows[0u] = i32(gl_WorkGroupID.y * ROWS + tile_rows[0u]);
        let row = min(rows[0u], p.rows - 1);
        sums[0u] = evaluate(sums[0u], operand_offsets(operand_batch, row, column));
    }
    {
        rows[1u] = i32(gl_WorkGroupID.y * ROWS + tile_rows[1u]);
        let row = min(rows[1u], p.rows - 1);
        sums[1u] = evaluate(sums[1u], operand_offsets(operand_batch, row, column));
    }
    {
        let first = batch.result.x + rows[0u] * p.columns + column;
        if rows[0u] < p.rows {
            result[first / 4] = vec4<f16>(sums[0u]);
        }
    }
    {
        let first = batch.result.x + rows[1u] * p.columns + column;
        if rows[1u] < p.rows {
            result[first / 4] = vec4<f16>(sums[1u]);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    batch = locate(p.batches, gl_WorkGroupID.z, 0u);
    operand_batch = locate(p.operand_batches, gl_WorkGroupID.z, 0u);
    start_fetching(gl_LocalInvocationID, gl_WorkGroupID);
    multiply_tile((u32(p.depth) + STEP - 1u) / STEP, gl_LocalInvocationID, gl_WorkGroupID, gl_SubgroupID);
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
