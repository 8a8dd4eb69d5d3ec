// Generated from shaders_glsl/conv_depthwise.comp by `make regenerate`.

// Depthwise convolution; depthwise.glsl describes the data.
//
// An invocation computes TW x TH neighbouring pixels of one vec4 of channels, and loads each input
// that they share once. Sharing needs a dilation of 1, so otherwise TW and TH are 1.
// KW = 0 takes the kernel's size from the push block instead, for those too large to unroll.

// What the depthwise kernels share. Tensors are NHWC vec4s, and weights are [tap][channel vec4].
// Along x, invocations run through a pixel's vec4s of channels, and then through strips of pixels.
//
// A QUANTIZED source is read as whole numbers, and so are the weights. Floats sum those exactly.

// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

// `first`, where it is sure that `first + reach` is below `length`. A browser clamps each index into
// shared memory that it cannot prove to be in range within its function. This one clamp is that
// proof for all of them, so they stay constant offsets, and neighbouring loads can merge.

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
fn clear_padding(value: vec4<f32>, c4: u32, channels: u32) -> vec4<f32> {
    return select(vec4<f32>(0.0), value, vec4<u32>(0u, 1u, 2u, 3u) + 4u * c4 < vec4<u32>(channels));
}

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read> weights: array<vec4<f32>>;

// Pairs are (x, y).
struct Sizes {
    immediates: array<vec4<u32>, 5>,
    placement: vec2<u32>,
    size: vec2<u32>,
    out_size: vec2<u32>,
    taps: vec2<u32>,
    stride: vec2<u32>,
    dilation: vec2<u32>,
    pad: vec2<i32>,
    channels: u32,
}

@group(0) @binding(5) var<uniform> p: Sizes;

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[5]`.

// `x` is the kernel's own result. `at` has the offsets of its four lanes in each operand.
fn evaluate(x: vec4<f32>, at: array<vec4<i32>, 3>) -> vec4<f32> {
    return x;
}

// Bit i is set if operand i has one element for each channel. The others have the result's shape.
@id(100) override PER_CHANNEL: i32 = 0;

// For each vec4 of channels, its scales and then its biases.
@group(0) @binding(1) var<storage, read> scales_and_biases: array<vec4<f32>>;

// The epilogue of four values, from their channels and their offsets in the result.
fn epilogue_ivec4_ivec4(value: vec4<f32>, channels: vec4<i32>, offsets: vec4<i32>) -> vec4<f32> {
    var at: array<vec4<i32>, 3>;
    at[0] = select(offsets, channels, (PER_CHANNEL & 1) == 1);
    at[1] = select(offsets, channels, ((PER_CHANNEL >> 1u) & 1) == 1);
    at[2] = select(offsets, channels, ((PER_CHANNEL >> 2u) & 1) == 1);
    return evaluate(value, at);
}

// The same for the result's vec4 number `index`, which is a pixel's vec4 number `c4`.
fn epilogue_uint_uint(value: vec4<f32>, c4: u32, index: u32) -> vec4<f32> {
    return epilogue_ivec4_ivec4(value, vec4<i32>(i32(4u * c4)), vec4<i32>(i32(4u * index)));
}

// The result may be some channels of a wider tensor. This is how many vec4s further on that puts a
// pixel: `placement` has those before the first pixel, and those between two.
fn displaced(pixel: u32) -> u32 {
    return p.placement.x + pixel * p.placement.y;
}

const source_scale = 1.0f;

@compute @workgroup_size(128)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    convolve(gl_GlobalInvocationID, gl_WorkGroupID);
}

var<private> pixel_size: u32;
var<private> c4: u32;

// Sets the two above.
fn own_strip(gl_GlobalInvocationID: vec3<u32>) -> u32 {
    pixel_size = (p.channels + 3u) / 4u;
    let strip = gl_GlobalInvocationID.x / pixel_size;
    c4 = gl_GlobalInvocationID.x - strip * pixel_size;
    return strip;
}

// Coordinates in the padding wrap around, so one unsigned comparison tests both edges.
// With no branch around them, the driver can start all of an invocation's loads together.
fn load(at: vec2<u32>, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    let inside = all(at < p.size);
    let pixel = (gl_WorkGroupID.z * p.size.y + at.y) * p.size.x + at.x;
    let value = source[select(0u, pixel, inside) * pixel_size + c4];
    return select(vec4<f32>(0.0), value, inside);
}

// `value` has its scale and bias.
fn finish(at: vec2<u32>, value_in: vec4<f32>, gl_WorkGroupID: vec3<u32>) {
    var value = value_in;
    if any(at >= p.out_size) {
        return;
    }
    let pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
    let index = pixel * pixel_size + c4;
    value = clear_padding(epilogue_uint_uint(value, c4, index), c4, p.channels);
    result[index + displaced(pixel)] = value;
}

const KW = 3u;
const KH = 3u;
const TW = 2u;
const TH = 2u;
const STRIDE_X = 1u;
@id(5) override STRIDE_Y: u32 = 1u;

const SPAN_X = (TW - 1u) * STRIDE_X + KW;
override SPAN_Y: u32 = (TH - 1u) * STRIDE_Y + KH;

// The kernel's own part.

fn convolve(gl_GlobalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) {
    let own_strip_result = own_strip(gl_GlobalInvocationID);
    let first = vec2<u32>(own_strip_result * TW, gl_WorkGroupID.y * TH);
    if first.x >= p.out_size.x {
        return;
    }
    let corner = first * vec2<u32>(STRIDE_X, STRIDE_Y) - vec2<u32>(p.pad);

    let scale = source_scale * scales_and_biases[2u * c4];
    let bias = scales_and_biases[2u * c4 + 1u];
    var sums: array<vec4<f32>, 4>;
    sums[0u] = vec4<f32>(0.0);
    sums[1u] = vec4<f32>(0.0);
    sums[2u] = vec4<f32>(0.0);
    sums[3u] = vec4<f32>(0.0);

    {
        var taps: array<vec4<f32>, 9>;
        for (var y = 0u; y < SPAN_Y; y++) {
            var line: array<vec4<f32>, 4>;
            line[0u] = load(corner + vec2<u32>(0u, y) * p.dilation, gl_WorkGroupID);
            line[1u] = load(corner + vec2<u32>(1u, y) * p.dilation, gl_WorkGroupID);
            line[2u] = load(corner + vec2<u32>(2u, y) * p.dilation, gl_WorkGroupID);
            line[3u] = load(corner + vec2<u32>(3u, y) * p.dilation, gl_WorkGroupID);
            if y < KH {
                taps[y * KW] = weights[y * KW * pixel_size + c4];
            }
            // Output rows further down reach this line with an earlier row of taps.
            if y < KH {
                let weight = taps[y * KW];
                sums[0u] = fma(line[0u], weight, sums[0u]);
            }
            if y < KH {
                let weight = taps[y * KW];
                sums[1u] = fma(line[1u], weight, sums[1u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW];
                sums[2u] = fma(line[0u], weight, sums[2u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW];
                sums[3u] = fma(line[1u], weight, sums[3u]);
            }
            if y < KH {
                taps[y * KW + 1u] = weights[(y * KW + 1u) * pixel_size + c4];
            }
            if y < KH {
                let weight = taps[y * KW + 1u];
                sums[0u] = fma(line[1u], weight, sums[0u]);
            }
            if y < KH {
                let weight = taps[y * KW + 1u];
                sums[1u] = fma(line[2u], weight, sums[1u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW + 1u];
                sums[2u] = fma(line[1u], weight, sums[2u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW + 1u];
                sums[3u] = fma(line[2u], weight, sums[3u]);
            }
            if y < KH {
                taps[y * KW + 2u] = weights[(y * KW + 2u) * pixel_size + c4];
            }
            if y < KH {
                let weight = taps[y * KW + 2u];
                sums[0u] = fma(line[2u], weight, sums[0u]);
            }
            if y < KH {
                let weight = taps[y * KW + 2u];
                sums[1u] = fma(line[3u], weight, sums[1u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW + 2u];
                sums[2u] = fma(line[2u], weight, sums[2u]);
            }
            if y - STRIDE_Y < KH {
                let weight = taps[(y - STRIDE_Y) * KW + 2u];
                sums[3u] = fma(line[3u], weight, sums[3u]);
            }
        }
    }

    finish(first + vec2<u32>(0u), fma(sums[0u], scale, bias), gl_WorkGroupID);
    finish(first + vec2<u32>(1u, 0u), fma(sums[1u], scale, bias), gl_WorkGroupID);
    finish(first + vec2<u32>(0u, 1u), fma(sums[2u], scale, bias), gl_WorkGroupID);
    finish(first + vec2<u32>(1u), fma(sums[3u], scale, bias), gl_WorkGroupID);
}
