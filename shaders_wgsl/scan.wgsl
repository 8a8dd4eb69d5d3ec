// Generated from shaders_glsl/scan.comp by `make regenerate`.

// A prefix sum, product or log-sum-exp along lines. One invocation goes through one run of a line.
// With TOTALS it stores only the run's total. With CARRIED it begins from what all the runs before
// it come to, which is the scan of their totals.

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

const SUM = 0i;
const PRODUCT = 1i;
const LOG_SUM_EXP = 2i;
@id(0) override KIND: i32 = 0;
@id(1) override TOTALS: bool = false;
@id(2) override EXCLUSIVE: bool = false;
@id(3) override REVERSE: bool = false;
@group(0) @binding(2) var<uniform> p: array<vec4<u32>, 2>;

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
fn log_one_plus(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 - x * (1.0f / 2.0 - x * (1.0f / 3.0 - x * (1.0f / 4.0 - x / 5.0))));
    return choose(abs(x) < vec4<f32>(0.0625), series, log(1.0 + x));
}

fn log_add_exp(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    let gap = choose(a == b, vec4<f32>(0.0), abs(a - b)); // Equal infinities have no difference.
    return max(a, b) + log_one_plus(exp(-gap));
}

fn identity() -> f32 {
    if KIND == LOG_SUM_EXP {
        return float_from_bits(0xff800000u);
    }
    return f32(KIND == PRODUCT);
}

fn combine(a: f32, b: f32) -> f32 {
    if KIND == LOG_SUM_EXP {
        return log_add_exp(vec4<f32>(a), vec4<f32>(b)).x;
    }
    return select(a + b, a * b, KIND == PRODUCT);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    if gl_GlobalInvocationID.x >= p[0u].x {
        return;
    }
    let line = own_line(load_p_Lines(0u), gl_GlobalInvocationID);
    var total = identity();
    let end = min((line.place + 1u) * p[1u].y, p[0u].w);
    for (var i = line.place * p[1u].y; i < end; i++) {
        let along = select(i, p[0u].w - 1u - i, REVERSE) * p[0u].z;
        let before = total;
        total = combine(total, source[line.source + along]);
        if !TOTALS {
            result[line.result + along] = select(total, before, EXCLUSIVE);
        }
    }
    if TOTALS {
        result[gl_GlobalInvocationID.x] = total;
    }
}

fn load_p_Lines(at: u32) -> Lines {
    return Lines(p[at].x, p[at].y, p[at].z, p[at].w, p[at + 1u].x);
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}
