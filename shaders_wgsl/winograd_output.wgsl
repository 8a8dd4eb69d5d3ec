// Generated from shaders_glsl/winograd_output.comp by `make regenerate`.

// Winograd's output transform; winograd.glsl describes the layout.

const OUT = 4u; // 2, 4 or 6
const SIDE = OUT + 2u;

// The polynomials are evaluated at 0, at plus and minus each of the first PAIRS points, and at
// infinity. These points lose the fewest bits. ops/conv/winograd.py has the same values.
const PAIRS = OUT / 2u;

// Pairs are (x, y).
struct Sizes {
    activation: vec4<f32>,
    size: vec2<u32>,
    out_size: vec2<u32>,
    tiles: vec2<u32>, // in one image
    pad: vec2<i32>,
    first: u32,
    count: u32,
    channels: u32,
    out_channels: u32,
}

@group(0) @binding(4) var<uniform> p: Sizes;

var<private> planes: array<f32, 36>; // of one channel of one tile

// The elements in one pixel.
fn pixel_size(channels: u32) -> u32 {
    return (channels + 3u) / 4u * 4u;
}

// The first output of a tile of the run, as (x, y, image).
fn tile_corner(tile: u32) -> vec3<u32> {
    let line = (p.first + tile) / p.tiles.x;
    let image = line / p.tiles.y;
    let xy = vec2<u32>(p.first + tile - line * p.tiles.x, line - image * p.tiles.y);
    return vec3<u32>(xy * OUT, image);
}

// From one channel of a tile's planes to its outputs in an NHWC tensor.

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

@id(1) override RESIDUAL: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> bias_and_slopes: array<f32>;
@group(0) @binding(2) var<storage, read> residual: array<f32>;

// Transforms the first SIDE elements into the first OUT: result k weighs each by its point ^ k.
fn gather(m: array<f32, 8>) -> array<f32, 6> {
    var transformed = array<f32, 6>(m[0], 0.0, 0.0, 0.0, 0.0, 0.0);
    transformed[OUT - 1u] = m[SIDE - 1u];
    {
        let even_and_odd = vec2<f32>(m[1u] + m[2u], m[1u] - m[2u]);
        var power = 1.0f;
        transformed[0u] += power * even_and_odd[0u];
        power *= 0.625;
        transformed[1u] += power * even_and_odd[1u];
        power *= 0.625;
        transformed[2u] += power * even_and_odd[0u];
        power *= 0.625;
        transformed[3u] += power * even_and_odd[1u];
        power *= 0.625;
    }
    {
        let even_and_odd = vec2<f32>(m[3u] + m[4u], m[3u] - m[4u]);
        var power = 1.0f;
        transformed[0u] += power * even_and_odd[0u];
        power *= 1.5;
        transformed[1u] += power * even_and_odd[1u];
        power *= 1.5;
        transformed[2u] += power * even_and_odd[0u];
        power *= 1.5;
        transformed[3u] += power * even_and_odd[1u];
        power *= 1.5;
    }
    return transformed;
}

// Transforms the planes, and stores them with bias, residual and activation.
fn planes_to_outputs(tile: u32, channel: u32) {
    let bias = bias_and_slopes[channel / 4u * 4u + channel];
    let slope = bias_and_slopes[channel / 4u * 4u + channel + 4u];

    var line = array<f32, 8>(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
    var columns: array<array<f32, 6>, 6>;
    line[0u] = planes[0u];
    line[1u] = planes[6u];
    line[2u] = planes[12u];
    line[3u] = planes[18u];
    line[4u] = planes[24u];
    line[5u] = planes[30u];
    columns[0u] = gather(line);
    line[0u] = planes[1u];
    line[1u] = planes[7u];
    line[2u] = planes[13u];
    line[3u] = planes[19u];
    line[4u] = planes[25u];
    line[5u] = planes[31u];
    columns[1u] = gather(line);
    line[0u] = planes[2u];
    line[1u] = planes[8u];
    line[2u] = planes[14u];
    line[3u] = planes[20u];
    line[4u] = planes[26u];
    line[5u] = planes[32u];
    columns[2u] = gather(line);
    line[0u] = planes[3u];
    line[1u] = planes[9u];
    line[2u] = planes[15u];
    line[3u] = planes[21u];
    line[4u] = planes[27u];
    line[5u] = planes[33u];
    columns[3u] = gather(line);
    line[0u] = planes[4u];
    line[1u] = planes[10u];
    line[2u] = planes[16u];
    line[3u] = planes[22u];
    line[4u] = planes[28u];
    line[5u] = planes[34u];
    columns[4u] = gather(line);
    line[0u] = planes[5u];
    line[1u] = planes[11u];
    line[2u] = planes[17u];
    line[3u] = planes[23u];
    line[4u] = planes[29u];
    line[5u] = planes[35u];
    columns[5u] = gather(line);
    // The outputs in row-major order, four at a time as activate() takes them.
    var outputs: array<vec4<f32>, 4>;
    {
        line[0u] = columns[0u][0u];
        line[1u] = columns[1u][0u];
        line[2u] = columns[2u][0u];
        line[3u] = columns[3u][0u];
        line[4u] = columns[4u][0u];
        line[5u] = columns[5u][0u];
        let row = gather(line);
        outputs[0u][0u] = row[0u] + bias;
        outputs[0u][1u] = row[1u] + bias;
        outputs[0u][2u] = row[2u] + bias;
        outputs[0u][3u] = row[3u] + bias;
    }
    {
        line[0u] = columns[0u][1u];
        line[1u] = columns[1u][1u];
        line[2u] = columns[2u][1u];
        line[3u] = columns[3u][1u];
        line[4u] = columns[4u][1u];
        line[5u] = columns[5u][1u];
        let row = gather(line);
        outputs[1u][0u] = row[0u] + bias;
        outputs[1u][1u] = row[1u] + bias;
        outputs[1u][2u] = row[2u] + bias;
        outputs[1u][3u] = row[3u] + bias;
    }
    {
        line[0u] = columns[0u][2u];
        line[1u] = columns[1u][2u];
        line[2u] = columns[2u][2u];
        line[3u] = columns[3u][2u];
        line[4u] = columns[4u][2u];
        line[5u] = columns[5u][2u];
        let row = gather(line);
        outputs[2u][0u] = row[0u] + bias;
        outputs[2u][1u] = row[1u] + bias;
        outputs[2u][2u] = row[2u] + bias;
        outputs[2u][3u] = row[3u] + bias;
    }
    {
        line[0u] = columns[0u][3u];
        line[1u] = columns[1u][3u];
        line[2u] = columns[2u][3u];
        line[3u] = columns[3u][3u];
        line[4u] = columns[4u][3u];
        line[5u] = columns[5u][3u];
        let row = gather(line);
        outputs[3u][0u] = row[0u] + bias;
        outputs[3u][1u] = row[1u] + bias;
        outputs[3u][2u] = row[2u] + bias;
        outputs[3u][3u] = row[3u] + bias;
    }

    let pixel = pixel_size(p.out_channels);
    let corner = tile_corner(tile);
    let room = p.out_size - corner.xy;
    let first = ((corner.z * p.out_size.y + corner.y) * p.out_size.x + corner.x) * pixel + channel;
    {
        let x = vec4<u32>(0u, 1u, 2u, 3u);
        let y = vec4<u32>(0u);
        let at = first + (y * p.out_size.x + x) * pixel;
        var values = outputs[0u];
        if RESIDUAL && 0u < room.x && 0u < room.y {
            values[0u] += residual[at[0u]];
        }
        if RESIDUAL && 1u < room.x && 0u < room.y {
            values[1u] += residual[at[1u]];
        }
        if RESIDUAL && 2u < room.x && 0u < room.y {
            values[2u] += residual[at[2u]];
        }
        if RESIDUAL && 3u < room.x && 0u < room.y {
            values[3u] += residual[at[3u]];
        }
        values = activate(values, vec4<f32>(slope), p.activation);
        if channel >= p.out_channels {
            values = vec4<f32>(0.0);
        }
        if 0u < room.x && 0u < room.y {
            result[at[0u]] = values[0u];
        }
        if 1u < room.x && 0u < room.y {
            result[at[1u]] = values[1u];
        }
        if 2u < room.x && 0u < room.y {
            result[at[2u]] = values[2u];
        }
        if 3u < room.x && 0u < room.y {
            result[at[3u]] = values[3u];
        }
    }
    {
        let x = vec4<u32>(0u, 1u, 2u, 3u);
        let y = vec4<u32>(1u);
        let at = first + (y * p.out_size.x + x) * pixel;
        var values = outputs[1u];
        if RESIDUAL && 0u < room.x && 1u < room.y {
            values[0u] += residual[at[0u]];
        }
        if RESIDUAL && 1u < room.x && 1u < room.y {
            values[1u] += residual[at[1u]];
        }
        if RESIDUAL && 2u < room.x && 1u < room.y {
            values[2u] += residual[at[2u]];
        }
        if RESIDUAL && 3u < room.x && 1u < room.y {
            values[3u] += residual[at[3u]];
        }
        values = activate(values, vec4<f32>(slope), p.activation);
        if channel >= p.out_channels {
            values = vec4<f32>(0.0);
        }
        if 0u < room.x && 1u < room.y {
            result[at[0u]] = values[0u];
        }
        if 1u < room.x && 1u < room.y {
            result[at[1u]] = values[1u];
        }
        if 2u < room.x && 1u < room.y {
            result[at[2u]] = values[2u];
        }
        if 3u < room.x && 1u < room.y {
            result[at[3u]] = values[3u];
        }
    }
    {
        let x = vec4<u32>(0u, 1u, 2u, 3u);
        let y = vec4<u32>(2u);
        let at = first + (y * p.out_size.x + x) * pixel;
        var values = outputs[2u];
        if RESIDUAL && 0u < room.x && 2u < room.y {
            values[0u] += residual[at[0u]];
        }
        if RESIDUAL && 1u < room.x && 2u < room.y {
            values[1u] += residual[at[1u]];
        }
        if RESIDUAL && 2u < room.x && 2u < room.y {
            values[2u] += residual[at[2u]];
        }
        if RESIDUAL && 3u < room.x && 2u < room.y {
            values[3u] += residual[at[3u]];
        }
        values = activate(values, vec4<f32>(slope), p.activation);
        if channel >= p.out_channels {
            values = vec4<f32>(0.0);
        }
        if 0u < room.x && 2u < room.y {
            result[at[0u]] = values[0u];
        }
        if 1u < room.x && 2u < room.y {
            result[at[1u]] = values[1u];
        }
        if 2u < room.x && 2u < room.y {
            result[at[2u]] = values[2u];
        }
        if 3u < room.x && 2u < room.y {
            result[at[3u]] = values[3u];
        }
    }
    {
        let x = vec4<u32>(0u, 1u, 2u, 3u);
        let y = vec4<u32>(3u);
        let at = first + (y * p.out_size.x + x) * pixel;
        var values = outputs[3u];
        if RESIDUAL && 0u < room.x && 3u < room.y {
            values[0u] += residual[at[0u]];
        }
        if RESIDUAL && 1u < room.x && 3u < room.y {
            values[1u] += residual[at[1u]];
        }
        if RESIDUAL && 2u < room.x && 3u < room.y {
            values[2u] += residual[at[2u]];
        }
        if RESIDUAL && 3u < room.x && 3u < room.y {
            values[3u] += residual[at[3u]];
        }
        values = activate(values, vec4<f32>(slope), p.activation);
        if channel >= p.out_channels {
            values = vec4<f32>(0.0);
        }
        if 0u < room.x && 3u < room.y {
            result[at[0u]] = values[0u];
        }
        if 1u < room.x && 3u < room.y {
            result[at[1u]] = values[1u];
        }
        if 2u < room.x && 3u < room.y {
            result[at[2u]] = values[2u];
        }
        if 3u < room.x && 3u < room.y {
            result[at[3u]] = values[3u];
        }
    }
}

@group(0) @binding(3) var<storage, read> products: array<f32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let id = gl_GlobalInvocationID.x;
    let pixel = pixel_size(p.out_channels);
    let tile = id / pixel;
    if tile >= p.count {
        return;
    }
    planes[0u] = products[id];
    planes[1u] = products[p.count * pixel + id];
    planes[2u] = products[2u * p.count * pixel + id];
    planes[3u] = products[3u * p.count * pixel + id];
    planes[4u] = products[4u * p.count * pixel + id];
    planes[5u] = products[5u * p.count * pixel + id];
    planes[6u] = products[6u * p.count * pixel + id];
    planes[7u] = products[7u * p.count * pixel + id];
    planes[8u] = products[8u * p.count * pixel + id];
    planes[9u] = products[9u * p.count * pixel + id];
    planes[10u] = products[10u * p.count * pixel + id];
    planes[11u] = products[11u * p.count * pixel + id];
    planes[12u] = products[12u * p.count * pixel + id];
    planes[13u] = products[13u * p.count * pixel + id];
    planes[14u] = products[14u * p.count * pixel + id];
    planes[15u] = products[15u * p.count * pixel + id];
    planes[16u] = products[16u * p.count * pixel + id];
    planes[17u] = products[17u * p.count * pixel + id];
    planes[18u] = products[18u * p.count * pixel + id];
    planes[19u] = products[19u * p.count * pixel + id];
    planes[20u] = products[20u * p.count * pixel + id];
    planes[21u] = products[21u * p.count * pixel + id];
    planes[22u] = products[22u * p.count * pixel + id];
    planes[23u] = products[23u * p.count * pixel + id];
    planes[24u] = products[24u * p.count * pixel + id];
    planes[25u] = products[25u * p.count * pixel + id];
    planes[26u] = products[26u * p.count * pixel + id];
    planes[27u] = products[27u * p.count * pixel + id];
    planes[28u] = products[28u * p.count * pixel + id];
    planes[29u] = products[29u * p.count * pixel + id];
    planes[30u] = products[30u * p.count * pixel + id];
    planes[31u] = products[31u * p.count * pixel + id];
    planes[32u] = products[32u * p.count * pixel + id];
    planes[33u] = products[33u * p.count * pixel + id];
    planes[34u] = products[34u * p.count * pixel + id];
    planes[35u] = products[35u * p.count * pixel + id];
    planes_to_outputs(tile, id - tile * pixel);
}
