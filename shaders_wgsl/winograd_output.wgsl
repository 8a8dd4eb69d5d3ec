// Generated from shaders_glsl/winograd_output.comp by `make regenerate`.

// Winograd's output transform; winograd.glsl describes the layout.

// By their bits, since a driver may take floats to be finite.
fn all_finite(values: vec4<f32>) -> bool {
    return all((bitcast<vec4<u32>>(values) << vec4<u32>(1u)) < vec4<u32>(4278190080u));
}

const OUT = 4u; // 2, 4 or 6
const SIDE = OUT + 2u;

// The polynomials are evaluated at 0, at plus and minus each of the first PAIRS points, and at
// infinity. These points lose the fewest bits. ops/conv/winograd.py has the same values.
const PAIRS = OUT / 2u;

const QUADS = PAIRS * PAIRS; // of two by two outputs, in a tile

// Pairs are (x, y).
struct Sizes {
    immediates: array<vec4<u32>, 5>,
    placement: vec2<u32>,
    size: vec2<u32>,
    out_size: vec2<u32>,
    tiles: vec2<u32>, // in one image
    pad: vec2<i32>,
    first: u32,
    count: u32,
    channels: u32,
    out_channels: u32,
}

@group(0) @binding(6) var<uniform> p: Sizes;

@group(0) @binding(3) var<storage, read> source: array<f32>;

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

fn quad_offset(quad: u32) -> vec2<u32> {
    return 2u * vec2<u32>(quad % PAIRS, quad / PAIRS);
}

// The first input of the window of the output at (x, y, image). It is zero in the padding.
fn input_at(position: vec3<u32>, channel: u32) -> f32 {
    let xy = position.xy - vec2<u32>(p.pad);
    if any(xy >= p.size) {
        return 0.0;
    }
    let pixel = (position.z * p.size.y + xy.y) * p.size.x + xy.x;
    return source[pixel * pixel_size(p.channels) + channel];
}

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
fn epilogue(value: vec4<f32>, channels: vec4<i32>, offsets: vec4<i32>) -> vec4<f32> {
    var at: array<vec4<i32>, 3>;
    at[0] = select(offsets, channels, (PER_CHANNEL & 1) == 1);
    at[1] = select(offsets, channels, ((PER_CHANNEL >> 1u) & 1) == 1);
    at[2] = select(offsets, channels, ((PER_CHANNEL >> 2u) & 1) == 1);
    return evaluate(value, at);
}

// The result may be some channels of a wider tensor. This is how many vec4s further on that puts a
// pixel: `placement` has those before the first pixel, and those between two.
fn displaced(pixel: u32) -> u32 {
    return p.placement.x + pixel * p.placement.y;
}

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
// [plane][input][output], where the filters' own nine taps follow the last plane.
@group(0) @binding(4) var<storage, read> weights: array<vec4<f32>>;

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

var<private> scale: f32;
var<private> bias: f32;

fn load_scale_and_bias(channel: u32) {
    scale = scales_and_biases[channel / 4u * 2u][channel % 4u];
    bias = scales_and_biases[channel / 4u * 2u + 1u][channel % 4u];
}

// Stores the sums of four pixels at (x, y) from `corner`, through the epilogue.
//
// Pixels past the edge stand on the last one, which spares a branch for each. They must be stored
// before it, so a tile is stored from its end.
fn store_outputs(corner: vec3<u32>, x: vec4<u32>, y: vec4<u32>, channel: u32, sums: vec4<f32>) {
    let room = p.out_size - corner.xy;
    let first = (corner.z * p.out_size.y + corner.y) * p.out_size.x + corner.x;
    let pixels = first + min(y, vec4<u32>(room.y - 1u)) * p.out_size.x + min(x, vec4<u32>(room.x - 1u));
    let at = pixels * pixel_size(p.out_channels) + channel;
    var values = epilogue(fma(sums, vec4<f32>(scale), vec4<f32>(bias)), vec4<i32>(i32(channel)), vec4<i32>(at));
    if channel >= p.out_channels {
        values = vec4<f32>(0.0);
    }
    result[at[3] + 4u * displaced(pixels[3])] = values[3];
    result[at[2] + 4u * displaced(pixels[2])] = values[2];
    result[at[1] + 4u * displaced(pixels[1])] = values[1];
    result[at[0] + 4u * displaced(pixels[0])] = values[0];
}

// Transforms the planes and stores the outputs. Returns whether their sums were all finite.
fn planes_to_outputs(tile: u32, channel: u32) -> bool {
    load_scale_and_bias(channel);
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
    // The outputs in row-major order, four at a time as epilogue() takes them.
    var outputs: array<vec4<f32>, 4>;
    {
        line[0u] = columns[0u][0u];
        line[1u] = columns[1u][0u];
        line[2u] = columns[2u][0u];
        line[3u] = columns[3u][0u];
        line[4u] = columns[4u][0u];
        line[5u] = columns[5u][0u];
        let row = gather(line);
        outputs[0u][0u] = row[0u];
        outputs[0u][1u] = row[1u];
        outputs[0u][2u] = row[2u];
        outputs[0u][3u] = row[3u];
    }
    {
        line[0u] = columns[0u][1u];
        line[1u] = columns[1u][1u];
        line[2u] = columns[2u][1u];
        line[3u] = columns[3u][1u];
        line[4u] = columns[4u][1u];
        line[5u] = columns[5u][1u];
        let row = gather(line);
        outputs[1u][0u] = row[0u];
        outputs[1u][1u] = row[1u];
        outputs[1u][2u] = row[2u];
        outputs[1u][3u] = row[3u];
    }
    {
        line[0u] = columns[0u][2u];
        line[1u] = columns[1u][2u];
        line[2u] = columns[2u][2u];
        line[3u] = columns[3u][2u];
        line[4u] = columns[4u][2u];
        line[5u] = columns[5u][2u];
        let row = gather(line);
        outputs[2u][0u] = row[0u];
        outputs[2u][1u] = row[1u];
        outputs[2u][2u] = row[2u];
        outputs[2u][3u] = row[3u];
    }
    {
        line[0u] = columns[0u][3u];
        line[1u] = columns[1u][3u];
        line[2u] = columns[2u][3u];
        line[3u] = columns[3u][3u];
        line[4u] = columns[4u][3u];
        line[5u] = columns[5u][3u];
        let row = gather(line);
        outputs[3u][0u] = row[0u];
        outputs[3u][1u] = row[1u];
        outputs[3u][2u] = row[2u];
        outputs[3u][3u] = row[3u];
    }

    let corner = tile_corner(tile);
    const LAST = OUT * OUT - 1u;
    {
        let numbers = vec4<u32>(12u, 13u, 14u, 15u);
        store_outputs(corner, vec4<u32>(0u, 1u, 2u, 3u), vec4<u32>(3u), channel, outputs[3]);
    }
    {
        let numbers = vec4<u32>(8u, 9u, 10u, 11u);
        store_outputs(corner, vec4<u32>(0u, 1u, 2u, 3u), vec4<u32>(2u), channel, outputs[2]);
    }
    {
        let numbers = vec4<u32>(4u, 5u, 6u, 7u);
        store_outputs(corner, vec4<u32>(0u, 1u, 2u, 3u), vec4<u32>(1u), channel, outputs[1]);
    }
    {
        let numbers = vec4<u32>(0u, 1u, 2u, 3u);
        store_outputs(corner, vec4<u32>(0u, 1u, 2u, 3u), vec4<u32>(0u), channel, outputs[0]);
    }
    // Every plane reaches one of the corners.
    const at = vec4<u32>(0u, OUT - 1u, LAST - (OUT - 1u), LAST);
    var corners: vec4<f32>;
    corners[0u] = outputs[0u][0u];
    corners[1u] = outputs[0u][3u];
    corners[2u] = outputs[3u][0u];
    corners[3u] = outputs[3u][3u];
    return all_finite(corners);
}

// The outputs of a tile by direct convolution, where Winograd's sums were not finite.

// Two by two outputs at a time, which keeps the code and its registers few.
fn convolve_directly(tile: u32, channel: u32) {
    load_scale_and_bias(channel);
    let pixel = pixel_size(p.out_channels);
    let matrix = pixel_size(p.channels) * pixel / 4u;
    for (var quad = 0u; quad < QUADS; quad++) {
        let corner = tile_corner(tile) + vec3<u32>(quad_offset(quad), 0u);
        if any(corner.xy >= p.out_size) {
            continue;
        }
        var sums = vec4<f32>(0.0);
        for (var c = 0u; c < p.channels; c++) {
            var inputs: array<array<f32, 4>, 4>;
            inputs[0u][0u] = input_at(corner + vec3<u32>(0u), c);
            inputs[0u][1u] = input_at(corner + vec3<u32>(1u, 0u, 0u), c);
            inputs[0u][2u] = input_at(corner + vec3<u32>(2u, 0u, 0u), c);
            inputs[0u][3u] = input_at(corner + vec3<u32>(3u, 0u, 0u), c);
            inputs[1u][0u] = input_at(corner + vec3<u32>(0u, 1u, 0u), c);
            inputs[1u][1u] = input_at(corner + vec3<u32>(1u, 1u, 0u), c);
            inputs[1u][2u] = input_at(corner + vec3<u32>(2u, 1u, 0u), c);
            inputs[1u][3u] = input_at(corner + vec3<u32>(3u, 1u, 0u), c);
            inputs[2u][0u] = input_at(corner + vec3<u32>(0u, 2u, 0u), c);
            inputs[2u][1u] = input_at(corner + vec3<u32>(1u, 2u, 0u), c);
            inputs[2u][2u] = input_at(corner + vec3<u32>(2u, 2u, 0u), c);
            inputs[2u][3u] = input_at(corner + vec3<u32>(3u, 2u, 0u), c);
            inputs[3u][0u] = input_at(corner + vec3<u32>(0u, 3u, 0u), c);
            inputs[3u][1u] = input_at(corner + vec3<u32>(1u, 3u, 0u), c);
            inputs[3u][2u] = input_at(corner + vec3<u32>(2u, 3u, 0u), c);
            inputs[3u][3u] = input_at(corner + vec3<u32>(3u, 3u, 0u), c);
            let first = SIDE * SIDE * matrix + (c * pixel + channel) / 4u;
            {
                let weight = weights[first][channel % 4u];
                sums[0u] += weight * inputs[0u][0u];
                sums[1u] += weight * inputs[0u][1u];
                sums[2u] += weight * inputs[1u][0u];
                sums[3u] += weight * inputs[1u][1u];
            }
            {
                let weight = weights[first + matrix][channel % 4u];
                sums[0u] += weight * inputs[0u][1u];
                sums[1u] += weight * inputs[0u][2u];
                sums[2u] += weight * inputs[1u][1u];
                sums[3u] += weight * inputs[1u][2u];
            }
            {
                let weight = weights[first + 2u * matrix][channel % 4u];
                sums[0u] += weight * inputs[0u][2u];
                sums[1u] += weight * inputs[0u][3u];
                sums[2u] += weight * inputs[1u][2u];
                sums[3u] += weight * inputs[1u][3u];
            }
            {
                let weight = weights[first + 3u * matrix][channel % 4u];
                sums[0u] += weight * inputs[1u][0u];
                sums[1u] += weight * inputs[1u][1u];
                sums[2u] += weight * inputs[2u][0u];
                sums[3u] += weight * inputs[2u][1u];
            }
            {
                let weight = weights[first + 4u * matrix][channel % 4u];
                sums[0u] += weight * inputs[1u][1u];
                sums[1u] += weight * inputs[1u][2u];
                sums[2u] += weight * inputs[2u][1u];
                sums[3u] += weight * inputs[2u][2u];
            }
            {
                let weight = weights[first + 5u * matrix][channel % 4u];
                sums[0u] += weight * inputs[1u][2u];
                sums[1u] += weight * inputs[1u][3u];
                sums[2u] += weight * inputs[2u][2u];
                sums[3u] += weight * inputs[2u][3u];
            }
            {
                let weight = weights[first + 6u * matrix][channel % 4u];
                sums[0u] += weight * inputs[2u][0u];
                sums[1u] += weight * inputs[2u][1u];
                sums[2u] += weight * inputs[3u][0u];
                sums[3u] += weight * inputs[3u][1u];
            }
            {
                let weight = weights[first + 7u * matrix][channel % 4u];
                sums[0u] += weight * inputs[2u][1u];
                sums[1u] += weight * inputs[2u][2u];
                sums[2u] += weight * inputs[3u][1u];
                sums[3u] += weight * inputs[3u][2u];
            }
            {
                let weight = weights[first + 8u * matrix][channel % 4u];
                sums[0u] += weight * inputs[2u][2u];
                sums[1u] += weight * inputs[2u][3u];
                sums[2u] += weight * inputs[3u][2u];
                sums[3u] += weight * inputs[3u][3u];
            }
        }
        store_outputs(corner, vec4<u32>(0u, 1u, 0u, 1u), vec4<u32>(0u, 0u, 1u, 1u), channel, sums);
    }
}

@group(0) @binding(5) var<storage, read> products: array<f32>;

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
    let channel = id - tile * pixel;
    let planes_to_outputs_result = planes_to_outputs(tile, channel);
    if !planes_to_outputs_result {
        convolve_directly(tile, channel);
    }
}
