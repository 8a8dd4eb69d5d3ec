// Generated from shaders_glsl/quantize_dynamic.comp by `make regenerate`.

// Quantises `count` vec4s to uint8 over a measured range. An invocation takes every `stride`-th.

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// Added to 1.5 * 2^23, a number below 2^22 rounds into the low bits, with no slow conversion.
const ROUNDER = 12582912.0f;
const ROUNDER_BITS = 0x4b400000i;

fn nearest_integers(x: vec4<f32>) -> vec4<i32> {
    return bitcast<vec4<i32>>(x + ROUNDER) - ROUNDER_BITS;
}

// The correctly rounded x / scale as the nearest whole number, the even one at a tie, plus `zero`,
// within the range of a type of `bits` bits.
//
// One step of Newton's method mends the estimate, since fma() gives its remainder exactly. The
// clamps keep a driver from simplifying that away. A branch would make loads wait in turn.
fn saturated_steps(
    x: vec4<f32>,
    scale: vec4<f32>,
    zero: vec4<i32>,
    lowest: i32,
    bits: i32,
) -> vec4<i32> {
    let low = vec4<f32>(lowest - zero);
    let high = low + f32((1i << u32(bits)) - 1);
    let inverse = 1.0 / scale;
    let estimate = clamp(x * inverse, low, high);
    let quotient = clamp(fma(fma(-estimate, scale, x), inverse, estimate), low, high);
    return nearest_integers(quotient) + zero;
}

fn quantize(x: vec4<f32>, scale: vec4<f32>, zero: vec4<u32>) -> vec4<u32> {
    return vec4<u32>(saturated_steps(x, scale, vec4<i32>(zero), 0, 8)) & vec4<u32>(255u);
}

// The scale and the zero point with which uint8 covers a range, as value_range.glsl holds one.
fn range_scale(below: vec4<u32>, above: vec4<u32>) -> vec4<f32> {
    let width = bitcast<vec4<f32>>(below) + bitcast<vec4<f32>>(above);
    let estimate = min(width * (1.0f / 255.0), vec4<f32>(3e+38)); // It is mended as in saturated_steps().
    let scale = fma(fma(-estimate, vec4<f32>(255.0), width), vec4<f32>(1.0f / 255.0), estimate);
    return choose((below | above) == vec4<u32>(0u), vec4<f32>(1.0), scale);
}

fn range_zero(below: vec4<u32>, above: vec4<u32>) -> vec4<u32> {
    return quantize(bitcast<vec4<f32>>(below), range_scale(below, above), vec4<u32>(0u));
}

@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> range: array<u32>;

struct Sizes {
    count: u32,
    stride: u32,
    range_at: u32,
}

@group(0) @binding(3) var<uniform> p: Sizes;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let below = vec4<u32>(range[p.range_at]);
    let above = vec4<u32>(range[p.range_at + 1u]);
    let scale = range_scale(below, above);
    let zero = range_zero(below, above);
    for (var i = gl_GlobalInvocationID.x; i < p.count; i += p.stride) {
        store_result_u8vec4(i, quantize(source[i], scale, zero));
    }
}

fn store_result_u8vec4(at: u32, value: vec4<u32>) {
    result[at] = pack_4(value, 8u);
}

fn pack_4(fields: vec4<u32>, bits: u32) -> u32 {
    let placed = extractBits(fields, 0u, bits) << (vec4(0u, 1u, 2u, 3u) * bits);
    return placed.x | placed.y | placed.z | placed.w;
}
