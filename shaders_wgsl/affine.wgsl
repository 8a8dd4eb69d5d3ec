// Generated from shaders_glsl/affine.comp by `make regenerate`.

// source * scale + shift, over tensors of any strides. `other` holds the scales, then the shifts.
// One invocation computes four elements.

// Strides and origins count elements, and their components are (result, source, other, extra).
struct Walk {
    origin: vec4<i32>,
    lane_strides: vec4<i32>,
    strides: array<vec4<i32>, 4>, // of the axes that are in `sizes`, the fastest first
    outer_strides: vec4<i32>, // of the slowest axis, whose size follows from `count`
    sizes: vec4<u32>,
    rank: u32, // how many of `sizes` are in use
    lanes: i32, // the length of the lane axis
    band: u32, // quads of lanes that neighbouring invocations take, before any other axis moves
    bands: u32,
    count: u32, // invocations in one band
}

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Place {
    result: vec4<i32>,
    source: vec4<i32>,
    other: vec4<i32>,
    extra: vec4<i32>,
    lanes: i32,
}

// Integer division is slow enough to limit a copy, and most walks have a band or bands of 1.
fn divide(value: u32, divisor: u32) -> u32 {
    if divisor == 1u {
        return value;
    }
    return value / divisor;
}

fn locate(walk: Walk, index: u32, band: u32) -> Place {
    var rest = divide(index, walk.band);
    let first_lane = 4 * i32(band * walk.band + index - rest * walk.band);
    var at = walk.origin + first_lane * walk.lane_strides;
    if 0u < walk.rank {
        let above = rest / walk.sizes[0u];
        at += i32(rest - above * walk.sizes[0u]) * walk.strides[0u];
        rest = above;
    }
    if 1u < walk.rank {
        let above = rest / walk.sizes[1u];
        at += i32(rest - above * walk.sizes[1u]) * walk.strides[1u];
        rest = above;
    }
    if 2u < walk.rank {
        let above = rest / walk.sizes[2u];
        at += i32(rest - above * walk.sizes[2u]) * walk.strides[2u];
        rest = above;
    }
    if 3u < walk.rank {
        let above = rest / walk.sizes[3u];
        at += i32(rest - above * walk.sizes[3u]) * walk.strides[3u];
        rest = above;
    }
    at += i32(rest) * walk.outer_strides;

    let lanes = min(walk.lanes - first_lane, 4);
    let lane = vec4<i32>(0, min(vec3<i32>(1, 2, 3), vec3<i32>(lanes - 1)));
    let apart = walk.lane_strides;
    return Place(at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w, lanes);
}

// This invocation's place in a launch by launch_walk(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
fn own_place(walk: Walk, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Place {
    let group = gl_WorkGroupID.x;
    let block = divide(group, walk.bands);
    let index = block * 256u + gl_LocalInvocationID.x;
    var place = locate(walk, index, group - block * walk.bands);
    if index >= walk.count {
        place.lanes = 0;
    }
    return place;
}

fn in_use(lanes: i32) -> vec4<bool> {
    return vec4<i32>(0, 1, 2, 3) < vec4<i32>(lanes);
}

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

fn store_result(place: Place, value: vec4<f32>) {
    result[place.result.x >> 2u] = select(vec4<f32>(0.0), value, in_use(place.lanes));
}

fn load_source(at: vec4<i32>) -> vec4<f32> {
    return source[at.x >> 2u];
}

@group(0) @binding(2) var<storage, read> other: array<vec4<f32>>;

fn load_other(at: vec4<i32>) -> vec4<f32> {
    return other[at.x >> 2u];
}

// Functions of one element, alone or fused into the end of another kernel. ACTIVATION is an index
// into FUNCTIONS in ops/activation.py, and `args` is (alpha, beta, 0, 0).
// No exponential here can overflow unless the true result does.

@id(100) override ACTIVATION: i32 = 0;

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// exp(x) - 1 for x <= 0, without the cancellation near zero.
fn exp_minus_one(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 + x * (1.0f / 2.0 + x * (1.0f / 6.0 + x * (1.0f / 24.0 + x / 120.0))));
    return choose(x > vec4<f32>(-0.125), series, exp(x) - 1.0);
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
fn log_one_plus(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 - x * (1.0f / 2.0 - x * (1.0f / 3.0 - x * (1.0f / 4.0 - x / 5.0))));
    return choose(x < vec4<f32>(0.0625), series, log(1.0 + x));
}

fn logistic(x: vec4<f32>) -> vec4<f32> {
    let e = exp(-abs(x));
    return choose((x < vec4<f32>(0.0)), e, vec4<f32>(1.0)) / (1.0 + e);
}

// 1 - erf(x) for x >= 0, within 1.5e-7 (Abramowitz and Stegun, formula 7.1.26).
fn erf_tail(x: vec4<f32>) -> vec4<f32> {
    let t = 1.0 / (1.0 + 0.3275911 * x);
    let high = 1.4214138 + t * (-1.4531521 + t * 1.0614054);
    return t * (0.2548296 + t * (-0.28449672 + t * high)) * exp(-x * x);
}

// Unlike clamp(), this passes NaN on.
fn clip(x: vec4<f32>, low: f32, high: f32) -> vec4<f32> {
    let raised = choose((x < vec4<f32>(low)), vec4<f32>(low), x);
    return choose(raised > vec4<f32>(high), vec4<f32>(high), raised);
}

// `slope` is what negative values are multiplied by in leaky ReLU and PReLU.
fn activate_vec4(x: vec4<f32>, slope: vec4<f32>, args: vec4<f32>) -> vec4<f32> {
    let alpha = args.x;
    let beta = args.y;
    let negative = x < vec4<f32>(0.0);
    var y: vec4<f32>;
    if ACTIVATION == 0 {
        y = x;
    } else if ACTIVATION == 1 {
        y = clip(x, alpha, beta);
    } else if ACTIVATION == 2 {
        y = choose(negative, x * slope, x);
    } else if ACTIVATION == 3 {
        y = logistic(x);
    } else if ACTIVATION == 4 {
        y = clip(alpha * x + beta, 0.0, 1.0);
    } else if ACTIVATION == 5 {
        y = x * clip(alpha * x + beta, 0.0, 1.0);
    } else if ACTIVATION == 6 {
        y = x * logistic(x);
    } else if ACTIVATION == 7 {
        // tanh(log(1 + e)) is n / (n + 2), which has rounded to 1 long before x is 20.
        let e = exp(min(x, vec4<f32>(20.0)));
        let n = e * (e + 2.0);
        y = x * (n / (n + 2.0));
    } else if ACTIVATION == 8 {
        let e = exp_minus_one(-2.0 * abs(x));
        y = choose(negative, e, -e) / (e + 2.0);
    } else if ACTIVATION == 9 {
        y = max(x, vec4<f32>(0.0)) + log_one_plus(exp(-abs(x)));
    } else if ACTIVATION == 10 {
        y = beta * choose(negative, alpha * exp_minus_one(min(x, vec4<f32>(0.0))), x);
    } else if ACTIVATION == 11 {
        let tail = 0.5 * erf_tail(abs(x) * 0.70710677);
        y = x * choose(negative, tail, 1.0 - tail);
    } else if ACTIVATION == 12 {
        y = x * logistic(1.5957692 * x * (1.0 + 0.044715 * x * x));
    } else if ACTIVATION == 13 {
        let s = x * x;
        let series = 1.1283792 * x * (1.0 - s * (1.0f / 3.0 - s * (1.0f / 10.0 - s / 42.0)));
        let far = 1.0 - erf_tail(abs(x));
        y = choose(s < vec4<f32>(0.0625), series, choose(negative, -far, far));
    } else if ACTIVATION == 14 {
        y = x / (1.0 + abs(x));
    } else if ACTIVATION == 15 {
        y = sqrt(x);
    } else if ACTIVATION == 16 {
        y = inverseSqrt(x);
    } else if ACTIVATION == 17 {
        y = x * x;
    } else if ACTIVATION == 18 {
        y = 1.0 / x;
    } else if ACTIVATION == 19 {
        y = exp(x);
    } else if ACTIVATION == 20 {
        y = log(x);
    } else if ACTIVATION == 21 {
        y = -x;
    } else if ACTIVATION == 22 {
        y = abs(x);
    } else if ACTIVATION == 23 {
        y = sign(x);
    } else if ACTIVATION == 24 {
        y = floor(x);
    } else if ACTIVATION == 25 {
        y = ceil(x);
    } else if ACTIVATION == 26 {
        y = round(x);
    } else if ACTIVATION == 27 {
        y = trunc(x);
    } else if ACTIVATION == 28 {
        y = sin(x);
    } else {
        y = cos(x);
    }
    return y;
}

fn activate(x: vec4<f32>, args: vec4<f32>) -> vec4<f32> {
    return activate_vec4(x, args.xxxx, args);
}

struct Sizes {
    walk: Walk,
    activation: vec4<f32>,
    to_shift: i32,
}

@group(0) @binding(3) var<uniform> p: Sizes;

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/walk.py.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let place = own_place(p.walk, gl_LocalInvocationID, gl_WorkGroupID);
    if place.lanes <= 0 {
        return;
    }
    let scale = load_other(place.other);
    let shift = load_other(place.other + p.to_shift);
    store_result(place, activate(load_source(place.source) * scale + shift, p.activation));
}
