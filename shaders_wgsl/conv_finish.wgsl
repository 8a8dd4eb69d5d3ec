// Generated from shaders_glsl/conv_finish.comp by `make regenerate`.

// Adds up the partial sums of a convolution whose depth was split; conv_product.glsl describes
// them. One invocation computes one vec4, always in the same order, so results are repeatable.

// A convolution as matrix products, one for each block of channel groups.
//
// The left matrix is never stored. It has a row for each position of the window, and along its
// depth the taps, then the block's input channels. The right matrix, `weights`, has a column for
// each phase and output channel. Depth and columns are counted in vec4s; tensors are NHWC.
//
// With PARTIAL, raw float32 sums are stored as [split][block][row][column] for a later kernel.
// With PAIRED, an input channel is a pair of halves, and each column of weights was divided by its
// scale; conv_elements.glsl says why.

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

@id(20) override POINTWISE: bool = false; // row i of the left matrix is pixel i
@id(21) override PHASED: bool = false; // a transposed convolution with a stride
@id(22) override RESIDUAL: bool = false;
@id(23) override LANES: u32 = 4u; // of an input vec4, those that can hold data
@id(24) override PADDED: bool = true; // the output's last vec4 is not full

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> bias_and_slopes: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> residual: array<vec4<f32>>;

// Pairs are (x, y).
struct Sizes {
    activation: vec4<f32>,
    size: vec2<u32>,
    positions: vec2<u32>,
    out_size: vec2<u32>,
    taps: vec2<u32>,
    stride: vec2<u32>,
    dilation: vec2<u32>,
    pad: vec2<i32>,
    phases: vec2<u32>,
    crop: vec2<u32>,
    rows: u32,
    depth: u32,
    columns: u32,
    blocks: u32,
    split_depth: u32, // the depth that one invocation sums over
    in4: u32,
    out4: u32,
    block_in4: u32,
    block_out4: u32,
    out_channels: u32,
    source_pixel: u32, // this and the next three are strides, in vec4s
    source_block: u32,
    weight_row: u32,
    weight_block: u32,
}

@group(0) @binding(4) var<uniform> p: Sizes;

// A row's (x, y, image).
fn position(row: u32) -> vec3<u32> {
    let line = row / p.positions.x;
    let image = line / p.positions.y;
    return vec3<u32>(row - line * p.positions.x, line - image * p.positions.y, image);
}

// What the outputs in one column have in common.
struct Column {
    scale: vec4<f32>,
    bias: vec4<f32>,
    slope: vec4<f32>,
    phase: vec2<u32>,
    first: u32, // its index in the result, in row or pixel 0
    wanted: bool,
}

fn column_at(split: u32, block: u32, column: u32) -> Column {
    let scale = vec4<f32>(1.0);
    let phase = select(0u, column / p.block_out4, PHASED);
    var c4 = column + (block - phase) * p.block_out4;
    let wanted = column < p.columns && c4 < p.out4;
    c4 = min(c4, p.out4 - 1u);
    let xy = vec2<u32>(phase % p.phases.x, phase / p.phases.x);
    return Column(scale, bias_and_slopes[2u * c4], bias_and_slopes[2u * c4 + 1u], xy, c4, wanted);
}

// Turns a finished sum into an output.
fn finish(row: u32, column: Column, sum_in: vec4<f32>) {
    var sum = sum_in;
    var wanted = column.wanted && row < p.rows;
    var pixel = row;
    if PHASED {
        let at = position(row);
        let xy = at.xy * p.phases + column.phase - p.crop;
        wanted = wanted && all(xy < p.out_size);
        pixel = (at.z * p.out_size.y + xy.y) * p.out_size.x + xy.x;
    }
    let index = pixel * p.out4 + column.first;
    var value = sum + column.bias;
    if RESIDUAL && wanted {
        value += residual[index];
    }
    value = activate(value, column.slope, p.activation);
    if PADDED {
        value = clear_padding(value, column.first, p.out_channels);
    }
    if wanted {
        result[index] = value;
    }
}

@group(0) @binding(3) var<storage, read> partial: array<vec4<f32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let at = gl_GlobalInvocationID.x;
    let count = p.blocks * p.rows * p.columns;
    if at >= count {
        return;
    }
    var sum = partial[at];
    var next = at;
    for (var k = p.split_depth; k < p.depth; k += p.split_depth) {
        next += count;
        sum += partial[next];
    }
    let line = at / p.columns;
    finish(line % p.rows, column_at(0u, line / p.rows, at % p.columns), sum);
}
