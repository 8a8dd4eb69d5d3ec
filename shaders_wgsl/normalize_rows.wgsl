// Generated from shaders_glsl/normalize_rows.comp by `make regenerate`.

// Normalisation of rows, spread as rows.glsl describes. `other` holds the scales, then the shifts.
// normalize.comp takes all other cases.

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

fn in_use(lanes: i32) -> vec4<bool> {
    return vec4<i32>(0, 1, 2, 3) < vec4<i32>(lanes);
}

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

fn store_result(at: Offsets, value_in: vec4<f32>) {
    var value = value_in;
    value = select(vec4<f32>(0.0), value, in_use(at.lanes));
    result[at.result.x >> 2u] = value;
}

@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

fn load_source(at: vec4<i32>) -> vec4<f32> {
    return source[at.x >> 2u];
}

@group(0) @binding(2) var<storage, read> other: array<vec4<f32>>;

fn load_other(at: vec4<i32>) -> vec4<f32> {
    return other[at.x >> 2u];
}

// Rows along the lanes that are short enough to stay in registers, so that each is read once.
// SHARERS invocations divide a row, and each holds QUADS vectors of it. The host's half is
// Reduction.launch_rows. The kernel first includes operands.glsl.

// Without subgroups, each invocation counts as one of its own.

struct Rows {
    starts: StridedIterator,
    lane_strides: vec4<i32>,
    size: i32,
}

// Each `turn` of merge_row() has memory of its own.
var<workgroup> shares: array<array<f32, 256>, 3>;

fn subgroup_size() -> u32 {
    return 1u;
}

// This invocation's number in its workgroup, such that neighbours share a subgroup.
fn local_index(gl_LocalInvocationID: vec3<u32>) -> u32 {
    return gl_LocalInvocationID.x;
}

// The sum or the largest of the parts that the sharers of a row have.
fn merge_row(turn: i32, largest: bool, part: f32, gl_LocalInvocationID: vec3<u32>) -> f32 {
    let local = local_index(gl_LocalInvocationID);
    let together = min(32u, subgroup_size());
    shares[turn][local] = part;
    workgroupBarrier();
    let first = local / 32u * 32u;
    var total = shares[turn][first];
    for (var i = together; i < 32u; i += together) {
        let other = shares[turn][first + i];
        total = select(total + other, max(total, other), largest);
    }
    return total;
}

fn row_sum(turn: i32, parts: vec4<f32>, gl_LocalInvocationID: vec3<u32>) -> f32 {
    return merge_row(turn, false, dot(parts, vec4<f32>(1.0)), gl_LocalInvocationID);
}

// The start of this invocation's row. One past the last reads that again, and has no lanes.
fn own_row(rows: Rows, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Offsets {
    let index = (gl_WorkGroupID.x * 256u + local_index(gl_LocalInvocationID)) / 32u;
    var row = locate(rows.starts, min(index, rows.starts.count - 1u), 0u);
    row.lanes = select(0, rows.size, index < rows.starts.count);
    return row;
}

// This invocation's vector number `i` of a row. Past the row's end it has no lanes.
// The kernel must store nothing for a row without lanes.
fn own_quad(rows: Rows, row: Offsets, i: i32, gl_LocalInvocationID: vec3<u32>) -> Offsets {
    let first = 4 * (i32(local_index(gl_LocalInvocationID) % 32u) + i * 32);
    let lanes = min(first + vec4<i32>(0, 1, 2, 3), vec4<i32>(rows.size - 1));
    return Offsets(row.result + lanes * rows.lane_strides.x, row.source + lanes * rows.lane_strides.y, row.other + lanes * rows.lane_strides.z, vec4<i32>(0), row.lanes - first);
}

@id(0) override CENTRED: bool = true; // whether the mean is subtracted

struct Sizes {
    rows: Rows,
    immediates: array<vec4<u32>, 5>,
    epsilon: f32,
    to_shift: i32,
}

@group(0) @binding(3) var<uniform> p: Sizes;

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
fn evaluate_ivec4_array(x: vec4<f32>, at: array<vec4<i32>, 3>) -> vec4<f32> {
    return x;
}

// The same for an expression that has no operands.
fn evaluate(x: vec4<f32>) -> vec4<f32> {
    var nowhere: array<vec4<i32>, 3>;
    return evaluate_ivec4_array(x, nowhere);
}

fn normalize_row(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let row = own_row(p.rows, gl_LocalInvocationID, gl_WorkGroupID);

    var x: array<vec4<f32>, 2>;
    var sum = vec4<f32>(0.0);
    {
        let at = own_quad(p.rows, row, 0, gl_LocalInvocationID);
        x[0] = select(vec4<f32>(0.0), load_source(at.source), in_use(at.lanes));
        sum += x[0];
    }
    {
        let at = own_quad(p.rows, row, 1, gl_LocalInvocationID);
        x[1] = select(vec4<f32>(0.0), load_source(at.source), in_use(at.lanes));
        sum += x[1];
    }
    var mean = 0.0f;
    if CENTRED {
        let row_sum_result = row_sum(0, sum, gl_LocalInvocationID);
        mean = row_sum_result / f32(p.rows.size);
    }

    var squares = vec4<f32>(0.0);
    x[0] = select(vec4<f32>(0.0), x[0] - mean, in_use(own_quad(p.rows, row, 0, gl_LocalInvocationID).lanes));
    squares += x[0] * x[0];
    x[1] = select(vec4<f32>(0.0), x[1] - mean, in_use(own_quad(p.rows, row, 1, gl_LocalInvocationID).lanes));
    squares += x[1] * x[1];
    let row_sum_result = row_sum(1, squares, gl_LocalInvocationID);
    let variance = row_sum_result / f32(p.rows.size);
    let factor = inverseSqrt(variance + p.epsilon);

    if row.lanes == 0 {
        return;
    }
    {
        let at = own_quad(p.rows, row, 0, gl_LocalInvocationID);
        if at.lanes > 0 {
            let scale = load_other(at.other);
            let shift = load_other(at.other + p.to_shift);
            store_result(at, evaluate(x[0] * factor * scale + shift));
        }
    }
    {
        let at = own_quad(p.rows, row, 1, gl_LocalInvocationID);
        if at.lanes > 0 {
            let scale = load_other(at.other);
            let shift = load_other(at.other + p.to_shift);
            store_result(at, evaluate(x[1] * factor * scale + shift));
        }
    }
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    normalize_row(gl_LocalInvocationID, gl_WorkGroupID);
}
