// Generated from shaders_glsl/elementwise.comp by `make regenerate`.

// An expression of up to six tensors of any strides and types; a stride of 0 broadcasts.
// One invocation computes four elements.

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

// This invocation's place in a launch by launch_strided(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
fn own_offsets(
    iterator: StridedIterator,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) -> Offsets {
    let group = gl_WorkGroupID.x;
    let block = divide(group, iterator.bands);
    let index = block * 256u + gl_LocalInvocationID.x;
    var at = locate(iterator, index, group - block * iterator.bands);
    if index >= iterator.count {
        at.lanes = 0;
    }
    return at;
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

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// A driver would take a comparison with zero for max(). The bits of negative numbers, but for
// those of NaN, lie below those of minus infinity as signed integers.
fn relu(x: vec4<f32>) -> vec4<f32> {
    return choose(bitcast<vec4<i32>>(x) <= vec4<i32>(-8388608), vec4<f32>(0.0), x);
}

struct Sizes {
    iterator: StridedIterator, // over the result and the first three operands
    further: StridedIterator, // over the other operands
    immediates: array<vec4<u32>, 5>,
    first_failure: u32, // the code of the first precondition
}

@group(0) @binding(9) var<uniform> p: Sizes;

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

@group(0) @binding(8) var<storage, read> operand0: array<vec4<f32>>;

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
fn evaluate(x: vec4<f32>, at: array<vec4<i32>, 6>) -> vec4<f32> {
    return relu(operand0[at[0].x >> 2u]);
}

fn apply(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let at = own_offsets(p.iterator, gl_LocalInvocationID, gl_WorkGroupID);
    if at.lanes <= 0 {
        return;
    }
    let more = own_offsets(p.further, gl_LocalInvocationID, gl_WorkGroupID);
    let operands = array<vec4<i32>, 6>(at.source, at.other, at.extra, more.result, more.source, more.other);
    store_result(at, evaluate(vec4<f32>(0.0), operands));
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    apply(gl_LocalInvocationID, gl_WorkGroupID);
}
