// Generated from shaders_glsl/quantize_dynamic.comp by `make regenerate`.

// Quantises a tensor to uint8 over its own range, zero included. It is `lines` lines of `size`
// elements, each padded to whole vec4s. The workgroups share out the vec4s, every groups-th run.
//
// A first launch, with MEASURE, leaves each workgroup's least and largest value in `ranges`. In the
// second, every workgroup combines those, and the first stores the scale and the zero point too.
// A single workgroup needs no first launch.

// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

// `first`, where it is sure that `first + reach` is below `length`. A browser clamps each index into
// shared memory that it cannot prove to be in range within its function. This one clamp is that
// proof for all of them, so they stay constant offsets, and neighbouring loads can merge.

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
fn clear_padding(value: vec4<f32>, c4: u32, channels: u32) -> vec4<f32> {
    return select(vec4<f32>(0.0), value, vec4<u32>(0u, 1u, 2u, 3u) + 4u * c4 < vec4<u32>(channels));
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

// The correctly rounded x / scale as the nearest whole number, the even one at a tie, plus `zero`,
// within the range of a type of `bits` bits.
//
// Conversions and exact quotients are slow. Added to a float whose last place is worth a small
// fraction, a GPU's own quotient leaves its whole part in the bits, and is wrong by less than two
// such places. That matters only so close to a tie.
fn saturated_steps(
    x: vec4<f32>,
    scale: vec4<f32>,
    zero: vec4<i32>,
    lowest: i32,
    bits: i32,
) -> vec4<i32> {
    let fraction = 21 - bits;
    let origin = f32(6i << u32(bits));
    let limits = vec2<f32>(f32(lowest), f32(lowest + (1i << u32(bits)) - 1));
    var shifted = fma(x, 1.0 / scale, vec4<f32>(zero) + (origin + 0.5));
    shifted = clamp(shifted, vec4<f32>(limits.x + (origin + 0.5)), vec4<f32>(limits.y + (origin + 0.5)));
    let places = bitcast<vec4<i32>>(shifted) - bitcast<i32>(origin);
    if all(((places + 1) & vec4<i32>((1i << u32(fraction)) - 1)) > vec4<i32>(2)) {
        return places >> vec4<u32>(u32(fraction));
    }
    return vec4<i32>(clamp(round(rounded_quotient(x, scale)) + vec4<f32>(zero), vec4<f32>(limits.x), vec4<f32>(limits.y)));
}

fn quantize(x: vec4<f32>, scale: vec4<f32>, zero: vec4<u32>) -> vec4<u32> {
    return vec4<u32>(saturated_steps(x, scale, vec4<i32>(zero), 0, 8)) & vec4<u32>(255u);
}

@id(0) override MEASURE: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read_write> result_scale: array<f32>;
@group(0) @binding(2) var<storage, read_write> result_zero: array<u32>;
@group(0) @binding(3) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> ranges: array<vec2<u32>>;

struct Sizes {
    lines: u32,
    size: u32,
    groups: u32,
}

@group(0) @binding(5) var<uniform> p: Sizes;

var<workgroup> extremes: array<vec2<u32>, 256>;

// A range is held as the bits of (-least, largest), so that max() combines two and keeps a NaN.
fn combined(own_in: vec2<u32>, gl_LocalInvocationID: vec3<u32>) -> vec2<u32> {
    var own = own_in;
    let id = gl_LocalInvocationID.x;
    extremes[id] = own;
    workgroupBarrier();
    if id < 16u {
        for (var i = 16u; i < 256u; i += 16u) {
            own = max(own, extremes[id + i]);
        }
        extremes[id] = own;
    }
    workgroupBarrier();
    for (var i = 0u; i < 16u; i++) {
        own = max(own, extremes[i]);
    }
    return own;
}

fn without_padding(value: vec4<f32>, index: u32) -> vec4<f32> {
    if p.size % 4u == 0u {
        return value;
    } else {
        return clear_padding(value, index % (p.size / 4u + 1u), p.size);
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let count = p.lines * ((p.size + 3u) / 4u);
    let first = gl_GlobalInvocationID.x;
    var range = vec2<u32>(0u);
    if MEASURE || p.groups == 1u {
        const SIGN = 0x80000000u;
        var below = vec4<u32>(SIGN);
        var above = vec4<i32>(0);
        for (var i = first; i < count; i += p.groups * 256u) {
            let bits = bitcast<vec4<u32>>(without_padding(source[i], i));
            below = max(below, bits);
            above = max(above, vec4<i32>(bits));
        }
        range = max(range, vec2<u32>(below[0u] - SIGN, u32(above[0u])));
        range = max(range, vec2<u32>(below[1u] - SIGN, u32(above[1u])));
        range = max(range, vec2<u32>(below[2u] - SIGN, u32(above[2u])));
        range = max(range, vec2<u32>(below[3u] - SIGN, u32(above[3u])));
    } else {
        for (var i = gl_LocalInvocationID.x; i < p.groups; i += 256u) {
            range = max(range, ranges[i]);
        }
    }
    range = combined(range, gl_LocalInvocationID);
    if MEASURE {
        if gl_LocalInvocationID.x == 0u {
            ranges[gl_WorkGroupID.x] = range;
        }
        return;
    }

    let sides = bitcast<vec2<f32>>(range);
    let width = sides.x + sides.y;
    var scale: f32;
    if width == 0.0 {
        scale = 1.0;
    } else {
        scale = rounded_quotient(vec4<f32>(width), vec4<f32>(255.0)).x;
    }
    let zero = quantize(vec4<f32>(sides.x), vec4<f32>(scale), vec4<u32>(0u));
    if first == 0u {
        result_scale[0] = scale;
        store_result_zero_u8vec4(0u, zero);
    }
    for (var i = first; i < count; i += p.groups * 256u) {
        store_result_u8vec4(i, vec4<u32>(without_padding(vec4<f32>(quantize(source[i], vec4<f32>(scale), zero)), i)) & vec4<u32>(255u));
    }
}

fn store_result_zero_u8vec4(at: u32, value: vec4<u32>) {
    result_zero[at] = pack_4(value, 8u);
}

fn store_result_u8vec4(at: u32, value: vec4<u32>) {
    result[at] = pack_4(value, 8u);
}

fn pack_4(fields: vec4<u32>, bits: u32) -> u32 {
    let placed = extractBits(fields, 0u, bits) << (vec4(0u, 1u, 2u, 3u) * bits);
    return placed.x | placed.y | placed.z | placed.w;
}
