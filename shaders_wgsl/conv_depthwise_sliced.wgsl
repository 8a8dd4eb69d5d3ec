// Generated from shaders_glsl/conv_depthwise_sliced.comp by `make regenerate`.

// Depthwise convolution with a large kernel; depthwise.glsl describes the data.
//
// SLICES invocations compute TW neighbouring pixels of one vec4 of channels. Each takes some rows
// of the kernel, so that a small layer has enough invocations, and waits for memory only once.
// The dilation along x is 1.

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

@compute @workgroup_size(LANES, SLICES)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    convolve(gl_GlobalInvocationID, gl_LocalInvocationID, gl_WorkGroupID);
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

const KW = 7u;
const TW = 4u;
const STRIDE_X = 1u;
@id(3) override SLICES: u32 = 4u; // at most the kernel's rows
@id(4) override ONE_ROW: bool = false; // for each slice, so that there is no loop

const LANES = 32u;
const SPAN = (TW - 1u) * STRIDE_X + KW;

override shares_length: u32 = SLICES * TW * LANES;
var<workgroup> shares: array<vec4<f32>, shares_length>;

// The kernel's own part.

fn convolve(
    gl_GlobalInvocationID: vec3<u32>,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) {
    let lane = gl_LocalInvocationID.x;
    let slice = gl_LocalInvocationID.y;
    let own_strip_result = own_strip(gl_GlobalInvocationID);
    let first = vec2<u32>(own_strip_result * TW, gl_WorkGroupID.y);
    let corner = first * p.stride - vec2<u32>(p.pad);
    let scale = source_scale * scales_and_biases[2u * c4];
    var bias: vec4<f32>;
    if slice == 0u {
        bias = scales_and_biases[2u * c4 + 1u];
    } else {
        bias = vec4<f32>(0.0);
    }

    var sums: array<vec4<f32>, 4>;
    sums[0u] = vec4<f32>(0.0);
    sums[1u] = vec4<f32>(0.0);
    sums[2u] = vec4<f32>(0.0);
    sums[3u] = vec4<f32>(0.0);
    var y = slice;
    loop {
        var line: array<vec4<f32>, 10>;
        line[0u] = load(corner + vec2<u32>(0u, y * p.dilation.y), gl_WorkGroupID);
        line[1u] = load(corner + vec2<u32>(1u, y * p.dilation.y), gl_WorkGroupID);
        line[2u] = load(corner + vec2<u32>(2u, y * p.dilation.y), gl_WorkGroupID);
        line[3u] = load(corner + vec2<u32>(3u, y * p.dilation.y), gl_WorkGroupID);
        line[4u] = load(corner + vec2<u32>(4u, y * p.dilation.y), gl_WorkGroupID);
        line[5u] = load(corner + vec2<u32>(5u, y * p.dilation.y), gl_WorkGroupID);
        line[6u] = load(corner + vec2<u32>(6u, y * p.dilation.y), gl_WorkGroupID);
        line[7u] = load(corner + vec2<u32>(7u, y * p.dilation.y), gl_WorkGroupID);
        line[8u] = load(corner + vec2<u32>(8u, y * p.dilation.y), gl_WorkGroupID);
        line[9u] = load(corner + vec2<u32>(9u, y * p.dilation.y), gl_WorkGroupID);
        {
            let weight = weights[y * KW * pixel_size + c4];
            sums[0u] = fma(line[0u], weight, sums[0u]);
            sums[1u] = fma(line[1u], weight, sums[1u]);
            sums[2u] = fma(line[2u], weight, sums[2u]);
            sums[3u] = fma(line[3u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 1u) * pixel_size + c4];
            sums[0u] = fma(line[1u], weight, sums[0u]);
            sums[1u] = fma(line[2u], weight, sums[1u]);
            sums[2u] = fma(line[3u], weight, sums[2u]);
            sums[3u] = fma(line[4u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 2u) * pixel_size + c4];
            sums[0u] = fma(line[2u], weight, sums[0u]);
            sums[1u] = fma(line[3u], weight, sums[1u]);
            sums[2u] = fma(line[4u], weight, sums[2u]);
            sums[3u] = fma(line[5u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 3u) * pixel_size + c4];
            sums[0u] = fma(line[3u], weight, sums[0u]);
            sums[1u] = fma(line[4u], weight, sums[1u]);
            sums[2u] = fma(line[5u], weight, sums[2u]);
            sums[3u] = fma(line[6u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 4u) * pixel_size + c4];
            sums[0u] = fma(line[4u], weight, sums[0u]);
            sums[1u] = fma(line[5u], weight, sums[1u]);
            sums[2u] = fma(line[6u], weight, sums[2u]);
            sums[3u] = fma(line[7u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 5u) * pixel_size + c4];
            sums[0u] = fma(line[5u], weight, sums[0u]);
            sums[1u] = fma(line[6u], weight, sums[1u]);
            sums[2u] = fma(line[7u], weight, sums[2u]);
            sums[3u] = fma(line[8u], weight, sums[3u]);
        }
        {
            let weight = weights[(y * KW + 6u) * pixel_size + c4];
            sums[0u] = fma(line[6u], weight, sums[0u]);
            sums[1u] = fma(line[7u], weight, sums[1u]);
            sums[2u] = fma(line[8u], weight, sums[2u]);
            sums[3u] = fma(line[9u], weight, sums[3u]);
        }
        y += SLICES;
        continuing {
            break if !(!ONE_ROW && y < p.taps.y);
        }
    }
    shares[slice * TW * LANES + lane] = fma(sums[0u], scale, bias);
    shares[(slice * TW + 1u) * LANES + lane] = fma(sums[1u], scale, bias);
    shares[(slice * TW + 2u) * LANES + lane] = fma(sums[2u], scale, bias);
    shares[(slice * TW + 3u) * LANES + lane] = fma(sums[3u], scale, bias);
    workgroupBarrier();

    for (var i = slice; i < TW; i += SLICES) {
        var sum = shares[i * LANES + lane];
        for (var s = 1u; s < SLICES; s++) {
            sum += shares[(s * TW + i) * LANES + lane];
        }
        finish(first + vec2<u32>(i, 0u), sum, gl_WorkGroupID);
    }
}
