// Generated from shaders_glsl/scatter.comp by `make regenerate`.

// A scatter turned into a gather, which needs no atomics and gives the same bits each time.
// `source` holds the updates. Along each line, `targets` has their indices in ascending order and
// `order` says which update each belongs to. One invocation finds the updates of one element of
// `data` by binary search, and applies them in their order.
// With TOTALS, one invocation instead combines one block of neighbours in that order. An element
// that has very many updates takes them by whole blocks.

alias i64 = vec2<u32>;

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;

struct Lines {
    count: u32, // of all invocations
    places: u32, // invocations on one line
    inner: u32,
    source_size: u32,
    result_size: u32,
}

// A line's element i is `i * inner` past its start.
struct Line {
    source: u32,
    result: u32,
    outer: u32,
    place: u32, // of this invocation on it
}

// Neighbouring invocations take neighbouring lines, and then neighbouring places.
fn own_line(lines: Lines, gl_GlobalInvocationID: vec3<u32>) -> Line {
    let row = gl_GlobalInvocationID.x / lines.inner;
    let across = gl_GlobalInvocationID.x - row * lines.inner;
    let outer = row / lines.places;
    return Line(outer * lines.source_size * lines.inner + across, outer * lines.result_size * lines.inner + across, outer, row - outer * lines.places);
}

const REPLACE = 0i;
const ADD = 1i;
const MULTIPLY = 2i;
const MAXIMUM = 3i;
const MINIMUM = 4i;
const MEAN = 5i;
@id(0) override REDUCTION: i32 = 0;
@group(0) @binding(5) var<uniform> p: array<vec4<u32>, 2>;

@group(0) @binding(2) var<storage, read> order: array<i64>;
@group(0) @binding(3) var<storage, read> targets: array<i32>;
@group(0) @binding(4) var<storage, read> data: array<f32>;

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

fn minimum(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(a), a, choose(is_nan_vec4_f32(b), b, min(a, b)));
}

fn combine(a: f32, b: f32) -> f32 {
    if REDUCTION == ADD || REDUCTION == MEAN {
        return a + b;
    }
    if REDUCTION == MULTIPLY {
        return a * b;
    }
    if REDUCTION == MAXIMUM {
        return maximum(vec4<f32>(a), vec4<f32>(b)).x;
    } else {
        return minimum(vec4<f32>(a), vec4<f32>(b)).x;
    }
}

// Integers round down.
fn mean(total: f32, count: u32) -> f32 {
    return rounded_quotient(vec4<f32>(total), vec4<f32>(f32(count))).x;
}

fn index_at(line: Line, rank: u32) -> u32 {
    return (line.outer * p[0u].w + rank) * p[1u].y + line.source % p[1u].y;
}

fn update_at(line: Line, rank: u32) -> f32 {
    let position = min(vec2(order[index_at(line, rank)]).x, p[0u].w - 1u);
    return source[line.source + position * p[0u].z];
}

// How many of the line's updates go to elements before `target`.
fn count_before(line: Line, target_: i32) -> u32 {
    var low = 0u;
    var high = p[0u].w;
    while low < high {
        let middle = (low + high) / 2u;
        if targets[index_at(line, middle)] < target_ {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    if gl_GlobalInvocationID.x >= p[0u].x {
        return;
    }
    let line = own_line(load_p_Lines(0u), gl_GlobalInvocationID);
    let target_ = i32(p[1u].w) + i32(line.place);
    var i = count_before(line, target_);
    let end = count_before(line, target_ + 1);
    let contributions = 1u + end - i;
    var value = data[gl_GlobalInvocationID.x];
    if REDUCTION == REPLACE && i < end {
        value = update_at(line, end - 1u);
    }
    while REDUCTION != REPLACE && i < end {
        value = combine(value, update_at(line, i));
        i++;
    }
    if REDUCTION == MEAN {
        value = mean(value, contributions);
    }
    result[gl_GlobalInvocationID.x] = value;
}

fn load_p_Lines(at: u32) -> Lines {
    return Lines(p[at].x, p[at].y, p[at].z, p[at].w, p[at + 1u].x);
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}
