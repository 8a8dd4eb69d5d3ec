// Generated from shaders_glsl/conv_depthwise.comp by `make regenerate`.

// Depthwise convolution of NHWC vec4s, with weights as [tap][channel vec4].
//
// An invocation computes TW x TH neighbouring pixels of one vec4 of channels, and loads each input
// that they share once. Sharing needs a dilation of 1, so otherwise TW and TH are 1.
// KW = 0 takes the kernel's size from the push block instead, for those too large to unroll.

// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
fn clear_padding(value: vec4<f32>, c4: u32, channels: u32) -> vec4<f32> {
    return select(vec4<f32>(0.0), value, vec4<u32>(0u, 1u, 2u, 3u) + 4u * c4 < vec4<u32>(channels));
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
fn activate(x: vec4<f32>, slope: vec4<f32>, args: vec4<f32>) -> vec4<f32> {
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

const KW = 3u;
const KH = 3u;
const TW = 2u;
const TH = 2u;
const STRIDE_X = 1u;
@id(5) override STRIDE_Y: u32 = 1u;
@id(6) override RESIDUAL: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> bias_and_slopes: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> residual: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read> weights: array<vec4<f32>>;

// Pairs are (x, y).
struct Sizes {
    activation: vec4<f32>,
    size: vec2<u32>,
    out_size: vec2<u32>,
    taps: vec2<u32>,
    dilation: vec2<u32>,
    pad: vec2<i32>,
    channels: u32,
}

@group(0) @binding(5) var<uniform> p: Sizes;

const SPAN_X = (TW - 1u) * STRIDE_X + KW;
override SPAN_Y: u32 = (TH - 1u) * STRIDE_Y + KH;

var<private> pixel_size: u32;
var<private> c4: u32;

// Coordinates in the padding wrap around, so one unsigned comparison tests both edges.
// With no branch around them, the driver can start all of an invocation's loads together.
fn load(at: vec2<u32>, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    let inside = all(at < p.size);
    let pixel = (gl_WorkGroupID.z * p.size.y + at.y) * p.size.x + at.x;
    let value = source[select(0u, pixel, inside) * pixel_size + c4];
    return select(vec4<f32>(0.0), value, inside);
}

@compute @workgroup_size(128)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    pixel_size = (p.channels + 3u) / 4u;
    let strip = gl_GlobalInvocationID.x / pixel_size;
    c4 = gl_GlobalInvocationID.x - strip * pixel_size;
    let first = vec2<u32>(strip * TW, gl_WorkGroupID.y * TH);
    if first.x >= p.out_size.x {
        return;
    }
    let corner = first * vec2<u32>(STRIDE_X, STRIDE_Y) - vec2<u32>(p.pad);

    let bias = bias_and_slopes[2u * c4];
    let slope = bias_and_slopes[2u * c4 + 1u];
    var sums: array<vec4<f32>, 4>;
    sums[0u] = bias;
    sums[1u] = bias;
    sums[2u] = bias;
    sums[3u] = bias;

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

    {
        let at = first + vec2<u32>(0u);
        if all(at < p.out_size) {
            let pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
            var value = sums[0u];
            if RESIDUAL {
                value += residual[pixel * pixel_size + c4];
            }
            value = activate(value, slope, p.activation);
            result[pixel * pixel_size + c4] = clear_padding(value, c4, p.channels);
        }
    }
    {
        let at = first + vec2<u32>(1u, 0u);
        if all(at < p.out_size) {
            let pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
            var value = sums[1u];
            if RESIDUAL {
                value += residual[pixel * pixel_size + c4];
            }
            value = activate(value, slope, p.activation);
            result[pixel * pixel_size + c4] = clear_padding(value, c4, p.channels);
        }
    }
    {
        let at = first + vec2<u32>(0u, 1u);
        if all(at < p.out_size) {
            let pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
            var value = sums[2u];
            if RESIDUAL {
                value += residual[pixel * pixel_size + c4];
            }
            value = activate(value, slope, p.activation);
            result[pixel * pixel_size + c4] = clear_padding(value, c4, p.channels);
        }
    }
    {
        let at = first + vec2<u32>(1u);
        if all(at < p.out_size) {
            let pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
            var value = sums[3u];
            if RESIDUAL {
                value += residual[pixel * pixel_size + c4];
            }
            value = activate(value, slope, p.activation);
            result[pixel * pixel_size + c4] = clear_padding(value, c4, p.channels);
        }
    }
}
