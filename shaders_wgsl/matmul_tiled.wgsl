// Generated from shaders_glsl/matmul_tiled.comp by `make regenerate`.

// A product of large matrices with any strides, whose components are (result, a, b).
// A workgroup computes a square tile of one batch, and an invocation 4 x 4 results. A small tile
// leaves invocations over, so several slices of them each sum a share of k.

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

// Whether tiles pass through shared memory, which only slows a software adapter down.
@id(0) override SHARED: bool = true;
@id(1) override QUADS: i32 = 16; // along each side of a tile: 4, 8 or 16

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;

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

override SLICES: i32 = 256 / select(QUADS * QUADS, 1i, QUADS * QUADS == 0);
override STEP: i32 = 256 / select(QUADS, 1i, QUADS == 0); // values of k in shared memory at a time
override PITCH: i32 = QUADS + 1; // puts neighbouring values of k into different banks

override tile_a_length: i32 = STEP * PITCH;
var<workgroup> tile_a: array<vec4<f32>, tile_a_length>;
override tile_b_length: i32 = STEP * PITCH;
var<workgroup> tile_b: array<vec4<f32>, tile_b_length>;

fn load_a(at: vec4<i32>) -> vec4<f32> {
    return vec4<f32>(a[at.x], a[at.y], a[at.z], a[at.w]);
}

fn load_b(at: vec4<i32>) -> vec4<f32> {
    return vec4<f32>(b[at.x], b[at.y], b[at.z], b[at.w]);
}

// The (quad, k) of a tile that this invocation fetches, so that neighbours read adjacent memory.
fn fetched(thread: i32, k_stride: i32) -> vec2<i32> {
    if k_stride == 1 {
        return vec2<i32>(thread / at_run_time_i32(STEP), mod_i32(thread, STEP));
    }
    return vec2<i32>(mod_i32(thread, QUADS), thread / at_run_time_i32(QUADS));
}

// In slice 0, the sum of every slice's share.
fn sum_slices(thread: i32, sum_in: vec4<f32>, awake: bool) -> vec4<f32> {
    var result: vec4<f32>;
    var sum = sum_in;
    if awake {
        tile_a[thread] = sum;
    }
    workgroupBarrier();
    if awake {
        if thread < QUADS * QUADS {
            for (var slice = 1i; slice < SLICES; slice++) {
                sum += tile_a[thread + slice * QUADS * QUADS];
            }
        }
    }
    workgroupBarrier();
    if awake {
        return sum;
    }
    return result;
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let batch = locate(p.batches, gl_WorkGroupID.z, 0u);
    let thread = i32(gl_LocalInvocationID.x);
    let slice = thread / at_run_time_i32(QUADS * QUADS);
    let local = mod_vec2_i32(vec2<i32>(thread, thread / at_run_time_i32(QUADS)), vec2<i32>(QUADS));
    let corner = 4 * QUADS * vec2<i32>(gl_WorkGroupID.xy);
    let column = corner.x + 4 * local.x;
    let row = corner.y + 4 * local.y;

    var of_a: vec2<i32>;
    if SHARED {
        of_a = fetched(thread, p.k_strides.y);
    } else {
        of_a = vec2<i32>(local.y, 0);
    }
    var of_b: vec2<i32>;
    if SHARED {
        of_b = fetched(thread, p.k_strides.z);
    } else {
        of_b = vec2<i32>(local.x, 0);
    }
    let in_a = batch.source + four(corner.y + 4 * of_a.x, p.rows) * p.row_strides.y;
    let in_b = batch.other + four(corner.x + 4 * of_b.x, p.columns) * p.column_strides.z;

    var sums: array<vec4<f32>, 4>;
    sums = array<vec4<f32>, 4>(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    let taken = SHARED;
    // Each step's operands are fetched while the step before it is multiplied.
    var next_a = vec4<f32>(0.0);
    var next_b = vec4<f32>(0.0);
    if taken {
        if of_a.y < p.depth {
            next_a = load_a(in_a + of_a.y * p.k_strides.y);
        }
        if of_b.y < p.depth {
            next_b = load_b(in_b + of_b.y * p.k_strides.z);
        }
    }
    if any_invocation(taken) {
        for (var done = 0i; done < p.depth; done += STEP) {
            if taken {
                tile_a[of_a.y * PITCH + of_a.x] = next_a;
                tile_b[of_b.y * PITCH + of_b.x] = next_b;
            }
            workgroupBarrier();
            let next = done + STEP + vec2<i32>(of_a.y, of_b.y);
            if taken {
                if next.x < p.depth {
                    next_a = load_a(in_a + next.x * p.k_strides.y);
                } else {
                    next_a = vec4<f32>(0.0);
                }
                if next.y < p.depth {
                    next_b = load_b(in_b + next.y * p.k_strides.z);
                } else {
                    next_b = vec4<f32>(0.0);
                }
                for (var j = 0i; j < QUADS; j++) {
                    let k = j * SLICES + slice;
                    let left = tile_a[k * PITCH + local.y];
                    let right = tile_b[k * PITCH + local.x];
                    sums[0] += left[0] * right;
                    sums[1] += left[1] * right;
                    sums[2] += left[2] * right;
                    sums[3] += left[3] * right;
                }
            }
            workgroupBarrier();
        }
    }
    if SLICES > 1 {
        let sum_slices_result = sum_slices(thread, sums[0], taken);
        if taken {
            sums[0] = sum_slices_result;
        }
        let sum_slices_result_2 = sum_slices(thread, sums[1], taken);
        if taken {
            sums[1] = sum_slices_result_2;
        }
        let sum_slices_result_3 = sum_slices(thread, sums[2], taken);
        if taken {
            sums[2] = sum_slices_result_3;
        }
        let sum_slices_result_4 = sum_slices(thread, sums[3], taken);
        if taken {
            sums[3] = sum_slices_result_4;
        }
    }
    if !taken {
        if row < p.rows && column < p.columns {
            for (var k = 0i; k < p.depth; k++) {
                let left = load_a(in_a + k * p.k_strides.y);
                let right = load_b(in_b + k * p.k_strides.z);
                sums[0] += left[0] * right;
                sums[1] += left[1] * right;
                sums[2] += left[2] * right;
                sums[3] += left[3] * right;
            }
        }
    }

    let operands = locate(p.operand_batches, gl_WorkGroupID.z, 0u);
    if slice == 0 && row < p.rows {
        let value = evaluate(sums[0], operand_offsets(operands, row, column));
        let first = batch.result.x + row * p.row_strides.x + column;
        if column < p.columns {
            result[first] = value[0];
        }
        if column + 1 < p.columns {
            result[first + 1] = value[1];
        }
        if column + 2 < p.columns {
            result[first + 2] = value[2];
        }
        if column + 3 < p.columns {
            result[first + 3] = value[3];
        }
    }
    if slice == 0 && row + 1 < p.rows {
        let value = evaluate(sums[1], operand_offsets(operands, row + 1, column));
        let first = batch.result.x + (row + 1) * p.row_strides.x + column;
        if column < p.columns {
            result[first] = value[0];
        }
        if column + 1 < p.columns {
            result[first + 1] = value[1];
        }
        if column + 2 < p.columns {
            result[first + 2] = value[2];
        }
        if column + 3 < p.columns {
            result[first + 3] = value[3];
        }
    }
    if slice == 0 && row + 2 < p.rows {
        let value = evaluate(sums[2], operand_offsets(operands, row + 2, column));
        let first = batch.result.x + (row + 2) * p.row_strides.x + column;
        if column < p.columns {
            result[first] = value[0];
        }
        if column + 1 < p.columns {
            result[first + 1] = value[1];
        }
        if column + 2 < p.columns {
            result[first + 2] = value[2];
        }
        if column + 3 < p.columns {
            result[first + 3] = value[3];
        }
    }
    if slice == 0 && row + 3 < p.rows {
        let value = evaluate(sums[3], operand_offsets(operands, row + 3, column));
        let first = batch.result.x + (row + 3) * p.row_strides.x + column;
        if column < p.columns {
            result[first] = value[0];
        }
        if column + 1 < p.columns {
            result[first + 1] = value[1];
        }
        if column + 2 < p.columns {
            result[first + 2] = value[2];
        }
        if column + 3 < p.columns {
            result[first + 3] = value[3];
        }
    }
}

var<workgroup> votes: atomic<u32>;

// Whether any invocation of the workgroup says true. All of them must call this.
fn any_invocation(mine: bool) -> bool {
    atomicStore(&votes, 0u);
    workgroupBarrier();
    if mine {
        atomicStore(&votes, 1u);
    }
    return workgroupUniformLoad(&votes) != 0u;
}

fn at_run_time_i32(value: i32) -> i32 {
    return value;
}

fn mod_i32(x: i32, y: i32) -> i32 {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != 0) & ((rest ^ y) < 0));
}

fn mod_vec2_i32(x: vec2<i32>, y: vec2<i32>) -> vec2<i32> {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != vec2<i32>()) & ((rest ^ y) < vec2<i32>()));
}
