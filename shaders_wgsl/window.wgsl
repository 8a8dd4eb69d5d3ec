// Generated from shaders_glsl/window.comp by `make regenerate`.

// Pooling and interpolation along two axes of a tensor of any strides. The iterator's `other` and
// `extra` are the rows of the tables that describe the window on the outer and the inner axis.
// One invocation computes four elements that have the same window.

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

@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

fn load_source(at: vec4<i32>) -> vec4<f32> {
    return source[at.x >> 2u];
}

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// A GPU's quotient may be two units off in the last place, which makes floor(6.0 / 3.0) 1. This
// one is the nearest float. It divides the significands as integers, where no driver rounds.
fn rounded_quotient(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    let a_bits = bitcast<vec4<i32>>(a);
    let b_bits = bitcast<vec4<i32>>(b);
    let a_exponent = (a_bits >> vec4<u32>(23u)) & vec4<i32>(255);
    let b_exponent = (b_bits >> vec4<u32>(23u)) & vec4<i32>(255);
    var dividend = (a_bits & vec4<i32>(8388607)) | vec4<i32>(8388608);
    let divisor = (b_bits & vec4<i32>(8388607)) | vec4<i32>(8388608);
    let shift = vec4<i32>(dividend < divisor);
    dividend <<= vec4<u32>(shift);

    // The products wrap, but what is left of them is a few divisors at most.
    let inverse = 1.0 / vec4<f32>(divisor);
    let estimate = vec4<i32>(vec4<f32>(dividend) * inverse * 8388608.0);
    var rest = (dividend << vec4<u32>(23u)) - estimate * divisor;
    let correction = vec4<i32>(floor(vec4<f32>(rest) * inverse));
    rest -= correction * divisor;
    let significand = estimate + correction + vec4<i32>(2 * rest > divisor);

    let exponent = a_exponent - b_exponent - shift + 127;
    let bits = (((a_bits ^ b_bits) >> vec4<u32>(31u)) << vec4<u32>(31u)) | (((exponent - 1) << vec4<u32>(23u)) + significand);
    let largest = max(vec4<u32>(exponent - 1), max(vec4<u32>(a_exponent - 1), vec4<u32>(b_exponent - 1)));
    let all_normal = largest < vec4<u32>(254u);
    return choose(all_normal, bitcast<vec4<f32>>(bits), a / b);
}

// max(), min(), clamp() and sign() may each drop a NaN. So may a comparison that chooses one of its
// two sides, which a driver takes for max() or min().
fn maximum(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(a), a, choose(is_nan_vec4_f32(b), b, max(a, b)));
}

const MAX = 0i;
const AVERAGE = 1i;
const WEIGHTED = 2i;
const SUM = 3i;
@id(0) override KIND: i32 = 0;
@id(1) override TO_INTEGERS: bool = false;

// A window's first position, and its number of taps.
@group(0) @binding(2) var<storage, read> spans: array<vec2<i32>>;
// Rows of `width`: a weight for each tap, or for an average the divisor of their sum.
@group(0) @binding(3) var<storage, read> weights: array<f32>;

struct Sizes {
    iterator: StridedIterator,
    strides: vec2<i32>, // of the two axes in the source
    steps: vec2<i32>, // positions from tap to tap
    width: i32,
    fill: f32, // the result of an empty window
    range: vec2<f32>, // of an integer result
}

@group(0) @binding(4) var<uniform> p: Sizes;

fn store_rounded(at: Offsets, value_in: vec4<f32>) {
    var value = value_in;
    if TO_INTEGERS {
        value = clamp(round(value), vec4<f32>(p.range.x), vec4<f32>(p.range.y));
    }
    store_result(at, value);
}

fn slide(gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let at = own_offsets(p.iterator, gl_LocalInvocationID, gl_WorkGroupID);
    if at.lanes <= 0 {
        return;
    }
    let outer = spans[at.other.x];
    let inner = spans[at.extra.x];
    if outer.y == 0 || inner.y == 0 {
        store_rounded(at, vec4<f32>(p.fill));
        return;
    }

    let corner = at.source + outer.x * p.strides.x + inner.x * p.strides.y;
    let apart = p.steps * p.strides;
    let rows = vec2<i32>(at.other.x, at.extra.x) * p.width;
    var total: vec4<f32>;
    if KIND == MAX {
        total = load_source(corner);
    } else {
        total = vec4<f32>(0.0);
    }
    for (var i = 0i; i < outer.y; i++) {
        for (var j = 0i; j < inner.y; j++) {
            let value = load_source(corner + i * apart.x + j * apart.y);
            if KIND == MAX {
                total = maximum(total, value);
            } else if KIND == AVERAGE || KIND == SUM {
                total += value;
            } else {
                total += weights[rows.x + i] * weights[rows.y + j] * value;
            }
        }
    }
    if KIND == AVERAGE {
        total = rounded_quotient(total, vec4<f32>(weights[rows.x] * weights[rows.y]));
    }
    store_rounded(at, total);
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    slide(gl_LocalInvocationID, gl_WorkGroupID);
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}
