// Generated from shaders_glsl/winograd_fused.comp by `make regenerate`.

// Winograd's F(4x4, 3x3) as one kernel, whose planes never leave the chip.
//
// A workgroup takes 16 tiles and COLUMNS output channels through the products of all 36 planes. In
// each step an invocation transforms one input channel of one tile, and all share the planes.
// Weights come straight from global memory, since few invocations need the same ones.
//
// 36 planes do not divide among a power of two of invocations. So each invocation has 16 x 8 sums
// in one of the first 32 planes, and 4 x 4 in one of the last four.

const OUT = 4u; // 2, 4 or 6
const SIDE = OUT + 2u;

// The polynomials are evaluated at 0, at plus and minus each of the first PAIRS points, and at
// infinity. These points lose the fewest bits. ops/conv/winograd.py has the same values.
const PAIRS = OUT / 2u;

// Pairs are (x, y).
struct Sizes {
    immediates: array<vec4<u32>, 4>,
    size: vec2<u32>,
    out_size: vec2<u32>,
    tiles: vec2<u32>, // in one image
    pad: vec2<i32>,
    first: u32,
    count: u32,
    channels: u32,
    out_channels: u32,
}

@group(0) @binding(5) var<uniform> p: Sizes;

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

// An expression over up to SLOTS operand tensors: all of an element-wise kernel, or the epilogue of
// another. ops/elementwise/codegen.py gives the operands' buffers as OPERANDS, and the expression
// as STEPS. The kernel first includes float_functions.glsl, and declares a push block `p` with
// `uvec4 immediates[4]`.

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

@group(0) @binding(0) var<storage, read_write> result: array<f32>;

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

// Transforms the planes, and stores them through the epilogue.
fn planes_to_outputs(tile: u32, channel: u32) {
    let scale = scales_and_biases[channel / 4u * 2u][channel % 4u];
    let bias = scales_and_biases[channel / 4u * 2u + 1u][channel % 4u];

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
        outputs[0u][0u] = fma(row[0u], scale, bias);
        outputs[0u][1u] = fma(row[1u], scale, bias);
        outputs[0u][2u] = fma(row[2u], scale, bias);
        outputs[0u][3u] = fma(row[3u], scale, bias);
    }
    {
        line[0u] = columns[0u][1u];
        line[1u] = columns[1u][1u];
        line[2u] = columns[2u][1u];
        line[3u] = columns[3u][1u];
        line[4u] = columns[4u][1u];
        line[5u] = columns[5u][1u];
        let row = gather(line);
        outputs[1u][0u] = fma(row[0u], scale, bias);
        outputs[1u][1u] = fma(row[1u], scale, bias);
        outputs[1u][2u] = fma(row[2u], scale, bias);
        outputs[1u][3u] = fma(row[3u], scale, bias);
    }
    {
        line[0u] = columns[0u][2u];
        line[1u] = columns[1u][2u];
        line[2u] = columns[2u][2u];
        line[3u] = columns[3u][2u];
        line[4u] = columns[4u][2u];
        line[5u] = columns[5u][2u];
        let row = gather(line);
        outputs[2u][0u] = fma(row[0u], scale, bias);
        outputs[2u][1u] = fma(row[1u], scale, bias);
        outputs[2u][2u] = fma(row[2u], scale, bias);
        outputs[2u][3u] = fma(row[3u], scale, bias);
    }
    {
        line[0u] = columns[0u][3u];
        line[1u] = columns[1u][3u];
        line[2u] = columns[2u][3u];
        line[3u] = columns[3u][3u];
        line[4u] = columns[4u][3u];
        line[5u] = columns[5u][3u];
        let row = gather(line);
        outputs[3u][0u] = fma(row[0u], scale, bias);
        outputs[3u][1u] = fma(row[1u], scale, bias);
        outputs[3u][2u] = fma(row[2u], scale, bias);
        outputs[3u][3u] = fma(row[3u], scale, bias);
    }

    let pixel = pixel_size(p.out_channels);
    let corner = tile_corner(tile);
    let room = p.out_size - corner.xy;
    let first = ((corner.z * p.out_size.y + corner.y) * p.out_size.x + corner.x) * pixel + channel;
    {
        let x = vec4<u32>(0u, 1u, 2u, 3u);
        let y = vec4<u32>(0u);
        // Pixels past the edge stand on the last one, so that the epilogue can read its operands.
        let at = first + (min(y, vec4<u32>(room.y - 1u)) * p.out_size.x + min(x, vec4<u32>(room.x - 1u))) * pixel;
        var values = epilogue(outputs[0u], vec4<i32>(i32(channel)), vec4<i32>(at));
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
        let at = first + (min(y, vec4<u32>(room.y - 1u)) * p.out_size.x + min(x, vec4<u32>(room.x - 1u))) * pixel;
        var values = epilogue(outputs[1u], vec4<i32>(i32(channel)), vec4<i32>(at));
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
        let at = first + (min(y, vec4<u32>(room.y - 1u)) * p.out_size.x + min(x, vec4<u32>(room.x - 1u))) * pixel;
        var values = epilogue(outputs[2u], vec4<i32>(i32(channel)), vec4<i32>(at));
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
        let at = first + (min(y, vec4<u32>(room.y - 1u)) * p.out_size.x + min(x, vec4<u32>(room.x - 1u))) * pixel;
        var values = epilogue(outputs[3u], vec4<i32>(i32(channel)), vec4<i32>(at));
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

@id(2) override THREADS: u32 = 64u; // 64, 128 or 256

@group(0) @binding(3) var<storage, read> source: array<f32>;
@group(0) @binding(4) var<storage, read> weights: array<vec4<f32>>; // [plane][input][output]

// From one channel of a tile's inputs to its planes. The includer declares the NHWC `source`.

// Transforms the first SIDE elements. Each result is the inputs' dot product with the coefficients
// of the polynomial that is zero at all the other points, applied a pair of roots at a time.
fn spread(d: array<f32, 8>) -> array<f32, 8> {
    var transformed = d;
    {
        var rest = d;
        rest[0u] = rest[2u] - 2.25 * rest[0u];
        rest[1u] = rest[3u] - 2.25 * rest[1u];
        rest[2u] = rest[4u] - 2.25 * rest[2u];
        rest[3u] = rest[5u] - 2.25 * rest[3u];
        transformed[1u] = rest[2] + 0.625 * rest[1];
        transformed[2u] = rest[2] - 0.625 * rest[1];
        transformed[0] = rest[2] - 0.390625 * rest[0];
        transformed[5u] = rest[3] - 0.390625 * rest[1];
    }
    {
        var rest = d;
        rest[0u] = rest[2u] - 0.390625 * rest[0u];
        rest[1u] = rest[3u] - 0.390625 * rest[1u];
        rest[2u] = rest[4u] - 0.390625 * rest[2u];
        rest[3u] = rest[5u] - 0.390625 * rest[3u];
        transformed[3u] = rest[2] + 1.5 * rest[1];
        transformed[4u] = rest[2] - 1.5 * rest[1];
    }
    return transformed;
}

// The planes are zero past the last tile and past the last channel.
fn inputs_to_planes(tile: u32, channel: u32) {
    let pixel = pixel_size(p.channels);
    let corner = tile_corner(tile) - vec3<u32>(vec2<u32>(p.pad), 0u);
    let first = ((corner.z * p.size.y + corner.y) * p.size.x + corner.x) * pixel + channel;
    let size = vec2<u32>(p.size.x, select(0u, p.size.y, tile < p.count && channel < pixel));
    var inputs: array<f32, 36>;
    // Coordinates in the padding wrap around, so one comparison tests both edges.
    inputs[0u] = 0.0;
    if all(corner.xy + vec2<u32>(0u) < size) {
        inputs[0u] = source[first];
    }
    inputs[1u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 0u) < size) {
        inputs[1u] = source[first + pixel];
    }
    inputs[2u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 0u) < size) {
        inputs[2u] = source[first + 2u * pixel];
    }
    inputs[3u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 0u) < size) {
        inputs[3u] = source[first + 3u * pixel];
    }
    inputs[4u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 0u) < size) {
        inputs[4u] = source[first + 4u * pixel];
    }
    inputs[5u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 0u) < size) {
        inputs[5u] = source[first + 5u * pixel];
    }
    inputs[6u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 1u) < size) {
        inputs[6u] = source[first + p.size.x * pixel];
    }
    inputs[7u] = 0.0;
    if all(corner.xy + vec2<u32>(1u) < size) {
        inputs[7u] = source[first + (p.size.x + 1u) * pixel];
    }
    inputs[8u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 1u) < size) {
        inputs[8u] = source[first + (p.size.x + 2u) * pixel];
    }
    inputs[9u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 1u) < size) {
        inputs[9u] = source[first + (p.size.x + 3u) * pixel];
    }
    inputs[10u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 1u) < size) {
        inputs[10u] = source[first + (p.size.x + 4u) * pixel];
    }
    inputs[11u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 1u) < size) {
        inputs[11u] = source[first + (p.size.x + 5u) * pixel];
    }
    inputs[12u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 2u) < size) {
        inputs[12u] = source[first + 2u * p.size.x * pixel];
    }
    inputs[13u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 2u) < size) {
        inputs[13u] = source[first + (2u * p.size.x + 1u) * pixel];
    }
    inputs[14u] = 0.0;
    if all(corner.xy + vec2<u32>(2u) < size) {
        inputs[14u] = source[first + (2u * p.size.x + 2u) * pixel];
    }
    inputs[15u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 2u) < size) {
        inputs[15u] = source[first + (2u * p.size.x + 3u) * pixel];
    }
    inputs[16u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 2u) < size) {
        inputs[16u] = source[first + (2u * p.size.x + 4u) * pixel];
    }
    inputs[17u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 2u) < size) {
        inputs[17u] = source[first + (2u * p.size.x + 5u) * pixel];
    }
    inputs[18u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 3u) < size) {
        inputs[18u] = source[first + 3u * p.size.x * pixel];
    }
    inputs[19u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 3u) < size) {
        inputs[19u] = source[first + (3u * p.size.x + 1u) * pixel];
    }
    inputs[20u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 3u) < size) {
        inputs[20u] = source[first + (3u * p.size.x + 2u) * pixel];
    }
    inputs[21u] = 0.0;
    if all(corner.xy + vec2<u32>(3u) < size) {
        inputs[21u] = source[first + (3u * p.size.x + 3u) * pixel];
    }
    inputs[22u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 3u) < size) {
        inputs[22u] = source[first + (3u * p.size.x + 4u) * pixel];
    }
    inputs[23u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 3u) < size) {
        inputs[23u] = source[first + (3u * p.size.x + 5u) * pixel];
    }
    inputs[24u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 4u) < size) {
        inputs[24u] = source[first + 4u * p.size.x * pixel];
    }
    inputs[25u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 4u) < size) {
        inputs[25u] = source[first + (4u * p.size.x + 1u) * pixel];
    }
    inputs[26u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 4u) < size) {
        inputs[26u] = source[first + (4u * p.size.x + 2u) * pixel];
    }
    inputs[27u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 4u) < size) {
        inputs[27u] = source[first + (4u * p.size.x + 3u) * pixel];
    }
    inputs[28u] = 0.0;
    if all(corner.xy + vec2<u32>(4u) < size) {
        inputs[28u] = source[first + (4u * p.size.x + 4u) * pixel];
    }
    inputs[29u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 4u) < size) {
        inputs[29u] = source[first + (4u * p.size.x + 5u) * pixel];
    }
    inputs[30u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 5u) < size) {
        inputs[30u] = source[first + 5u * p.size.x * pixel];
    }
    inputs[31u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 5u) < size) {
        inputs[31u] = source[first + (5u * p.size.x + 1u) * pixel];
    }
    inputs[32u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 5u) < size) {
        inputs[32u] = source[first + (5u * p.size.x + 2u) * pixel];
    }
    inputs[33u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 5u) < size) {
        inputs[33u] = source[first + (5u * p.size.x + 3u) * pixel];
    }
    inputs[34u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 5u) < size) {
        inputs[34u] = source[first + (5u * p.size.x + 4u) * pixel];
    }
    inputs[35u] = 0.0;
    if all(corner.xy + vec2<u32>(5u) < size) {
        inputs[35u] = source[first + (5u * p.size.x + 5u) * pixel];
    }
    var line = array<f32, 8>(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
    line[0u] = inputs[0u];
    line[1u] = inputs[1u];
    line[2u] = inputs[2u];
    line[3u] = inputs[3u];
    line[4u] = inputs[4u];
    line[5u] = inputs[5u];
    line = spread(line);
    planes[0u] = line[0u];
    planes[1u] = line[1u];
    planes[2u] = line[2u];
    planes[3u] = line[3u];
    planes[4u] = line[4u];
    planes[5u] = line[5u];
    line[0u] = inputs[6u];
    line[1u] = inputs[7u];
    line[2u] = inputs[8u];
    line[3u] = inputs[9u];
    line[4u] = inputs[10u];
    line[5u] = inputs[11u];
    line = spread(line);
    planes[6u] = line[0u];
    planes[7u] = line[1u];
    planes[8u] = line[2u];
    planes[9u] = line[3u];
    planes[10u] = line[4u];
    planes[11u] = line[5u];
    line[0u] = inputs[12u];
    line[1u] = inputs[13u];
    line[2u] = inputs[14u];
    line[3u] = inputs[15u];
    line[4u] = inputs[16u];
    line[5u] = inputs[17u];
    line = spread(line);
    planes[12u] = line[0u];
    planes[13u] = line[1u];
    planes[14u] = line[2u];
    planes[15u] = line[3u];
    planes[16u] = line[4u];
    planes[17u] = line[5u];
    line[0u] = inputs[18u];
    line[1u] = inputs[19u];
    line[2u] = inputs[20u];
    line[3u] = inputs[21u];
    line[4u] = inputs[22u];
    line[5u] = inputs[23u];
    line = spread(line);
    planes[18u] = line[0u];
    planes[19u] = line[1u];
    planes[20u] = line[2u];
    planes[21u] = line[3u];
    planes[22u] = line[4u];
    planes[23u] = line[5u];
    line[0u] = inputs[24u];
    line[1u] = inputs[25u];
    line[2u] = inputs[26u];
    line[3u] = inputs[27u];
    line[4u] = inputs[28u];
    line[5u] = inputs[29u];
    line = spread(line);
    planes[24u] = line[0u];
    planes[25u] = line[1u];
    planes[26u] = line[2u];
    planes[27u] = line[3u];
    planes[28u] = line[4u];
    planes[29u] = line[5u];
    line[0u] = inputs[30u];
    line[1u] = inputs[31u];
    line[2u] = inputs[32u];
    line[3u] = inputs[33u];
    line[4u] = inputs[34u];
    line[5u] = inputs[35u];
    line = spread(line);
    planes[30u] = line[0u];
    planes[31u] = line[1u];
    planes[32u] = line[2u];
    planes[33u] = line[3u];
    planes[34u] = line[4u];
    planes[35u] = line[5u];
    line[0u] = planes[0u];
    line[1u] = planes[6u];
    line[2u] = planes[12u];
    line[3u] = planes[18u];
    line[4u] = planes[24u];
    line[5u] = planes[30u];
    line = spread(line);
    planes[0u] = line[0u];
    planes[6u] = line[1u];
    planes[12u] = line[2u];
    planes[18u] = line[3u];
    planes[24u] = line[4u];
    planes[30u] = line[5u];
    line[0u] = planes[1u];
    line[1u] = planes[7u];
    line[2u] = planes[13u];
    line[3u] = planes[19u];
    line[4u] = planes[25u];
    line[5u] = planes[31u];
    line = spread(line);
    planes[1u] = line[0u];
    planes[7u] = line[1u];
    planes[13u] = line[2u];
    planes[19u] = line[3u];
    planes[25u] = line[4u];
    planes[31u] = line[5u];
    line[0u] = planes[2u];
    line[1u] = planes[8u];
    line[2u] = planes[14u];
    line[3u] = planes[20u];
    line[4u] = planes[26u];
    line[5u] = planes[32u];
    line = spread(line);
    planes[2u] = line[0u];
    planes[8u] = line[1u];
    planes[14u] = line[2u];
    planes[20u] = line[3u];
    planes[26u] = line[4u];
    planes[32u] = line[5u];
    line[0u] = planes[3u];
    line[1u] = planes[9u];
    line[2u] = planes[15u];
    line[3u] = planes[21u];
    line[4u] = planes[27u];
    line[5u] = planes[33u];
    line = spread(line);
    planes[3u] = line[0u];
    planes[9u] = line[1u];
    planes[15u] = line[2u];
    planes[21u] = line[3u];
    planes[27u] = line[4u];
    planes[33u] = line[5u];
    line[0u] = planes[4u];
    line[1u] = planes[10u];
    line[2u] = planes[16u];
    line[3u] = planes[22u];
    line[4u] = planes[28u];
    line[5u] = planes[34u];
    line = spread(line);
    planes[4u] = line[0u];
    planes[10u] = line[1u];
    planes[16u] = line[2u];
    planes[22u] = line[3u];
    planes[28u] = line[4u];
    planes[34u] = line[5u];
    line[0u] = planes[5u];
    line[1u] = planes[11u];
    line[2u] = planes[17u];
    line[3u] = planes[23u];
    line[4u] = planes[29u];
    line[5u] = planes[35u];
    line = spread(line);
    planes[5u] = line[0u];
    planes[11u] = line[1u];
    planes[17u] = line[2u];
    planes[23u] = line[3u];
    planes[29u] = line[4u];
    planes[35u] = line[5u];
}

const TILES = 16u;
override TEAM: u32 = THREADS / 32u; // the invocations of one of the first planes
override COLUMNS: u32 = 8u * TEAM;
override STEP: u32 = THREADS / TILES;
const AHEAD = 2u; // the input channels whose weights are on their way
const UNROLLED = 4u; // Drivers start all of a loop body's loads at once, and more would spill.
// Shared memory is [input channel][plane][tile], skewed so that channels fall in different banks.
const PITCH = 36u * TILES + 4u;

override staged_length: u32 = STEP * PITCH;
var<workgroup> staged: array<f32, staged_length>;

var<private> weight_starts: vec3<u32>;
var<private> coming: array<array<vec4<f32>, 3>, 2>;
var<private> sums: array<array<vec4<f32>, 2>, 16>;
var<private> last_sums: array<vec4<f32>, 4>;

// Past the last input channel the planes are zero, so any weight will do there.
fn fetch(slot: u32, channel: u32) {
    let row = min(channel, pixel_size(p.channels) - 1u) * (pixel_size(p.out_channels) / 4u);
    coming[slot][0u] = weights[weight_starts[0u] + row];
    coming[slot][1u] = weights[weight_starts[1u] + row];
    coming[slot][2u] = weights[weight_starts[2u] + row];
}

// Adds one input channel's products. `first` and `last` are where its two planes are staged.
fn multiply(slot: u32, first: u32, last: u32) {
    {
        let a = vec4<f32>(staged[first]);
        sums[0u][0u] = fma(a, coming[slot][0u], sums[0u][0u]);
        sums[0u][1u] = fma(a, coming[slot][1u], sums[0u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1u]);
        sums[1u][0u] = fma(a, coming[slot][0u], sums[1u][0u]);
        sums[1u][1u] = fma(a, coming[slot][1u], sums[1u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 2u]);
        sums[2u][0u] = fma(a, coming[slot][0u], sums[2u][0u]);
        sums[2u][1u] = fma(a, coming[slot][1u], sums[2u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 3u]);
        sums[3u][0u] = fma(a, coming[slot][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a, coming[slot][1u], sums[3u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 4u]);
        sums[4u][0u] = fma(a, coming[slot][0u], sums[4u][0u]);
        sums[4u][1u] = fma(a, coming[slot][1u], sums[4u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 5u]);
        sums[5u][0u] = fma(a, coming[slot][0u], sums[5u][0u]);
        sums[5u][1u] = fma(a, coming[slot][1u], sums[5u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 6u]);
        sums[6u][0u] = fma(a, coming[slot][0u], sums[6u][0u]);
        sums[6u][1u] = fma(a, coming[slot][1u], sums[6u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 7u]);
        sums[7u][0u] = fma(a, coming[slot][0u], sums[7u][0u]);
        sums[7u][1u] = fma(a, coming[slot][1u], sums[7u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 8u]);
        sums[8u][0u] = fma(a, coming[slot][0u], sums[8u][0u]);
        sums[8u][1u] = fma(a, coming[slot][1u], sums[8u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 9u]);
        sums[9u][0u] = fma(a, coming[slot][0u], sums[9u][0u]);
        sums[9u][1u] = fma(a, coming[slot][1u], sums[9u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 10u]);
        sums[10u][0u] = fma(a, coming[slot][0u], sums[10u][0u]);
        sums[10u][1u] = fma(a, coming[slot][1u], sums[10u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 11u]);
        sums[11u][0u] = fma(a, coming[slot][0u], sums[11u][0u]);
        sums[11u][1u] = fma(a, coming[slot][1u], sums[11u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 12u]);
        sums[12u][0u] = fma(a, coming[slot][0u], sums[12u][0u]);
        sums[12u][1u] = fma(a, coming[slot][1u], sums[12u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 13u]);
        sums[13u][0u] = fma(a, coming[slot][0u], sums[13u][0u]);
        sums[13u][1u] = fma(a, coming[slot][1u], sums[13u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 14u]);
        sums[14u][0u] = fma(a, coming[slot][0u], sums[14u][0u]);
        sums[14u][1u] = fma(a, coming[slot][1u], sums[14u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 15u]);
        sums[15u][0u] = fma(a, coming[slot][0u], sums[15u][0u]);
        sums[15u][1u] = fma(a, coming[slot][1u], sums[15u][1u]);
    }
    last_sums[0u] = fma(vec4<f32>(staged[last]), coming[slot][2], last_sums[0u]);
    last_sums[1u] = fma(vec4<f32>(staged[last + 1u]), coming[slot][2], last_sums[1u]);
    last_sums[2u] = fma(vec4<f32>(staged[last + 2u]), coming[slot][2], last_sums[2u]);
    last_sums[3u] = fma(vec4<f32>(staged[last + 3u]), coming[slot][2], last_sums[3u]);
}

fn stage(at: u32, values: vec4<f32>) {
    staged[at] = values[0u];
    staged[at + 1u] = values[1u];
    staged[at + 2u] = values[2u];
    staged[at + 3u] = values[3u];
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let id = gl_LocalInvocationID.x;
    let first_tile = gl_WorkGroupID.y * TILES;
    let first_column = gl_WorkGroupID.x * COLUMNS;
    let depth = pixel_size(p.channels);
    let out4 = pixel_size(p.out_channels) / 4u;

    let plane = id / at_run_time_u32(TEAM);
    let last_plane = 32u + id / at_run_time_u32(COLUMNS);
    let columns = first_column / 4u + vec3<u32>(id % at_run_time_u32(TEAM), id % at_run_time_u32(TEAM) + TEAM, id % at_run_time_u32(2u * TEAM));
    weight_starts = vec3<u32>(plane, plane, last_plane) * depth * out4 + min(columns, vec3<u32>(out4 - 1u));
    let first = plane * TILES;
    let last = last_plane * TILES + id % at_run_time_u32(COLUMNS) / at_run_time_u32(2u * TEAM) * 4u;

    sums[0u][0u] = vec4<f32>(0.0);
    sums[0u][1u] = vec4<f32>(0.0);
    sums[1u][0u] = vec4<f32>(0.0);
    sums[1u][1u] = vec4<f32>(0.0);
    sums[2u][0u] = vec4<f32>(0.0);
    sums[2u][1u] = vec4<f32>(0.0);
    sums[3u][0u] = vec4<f32>(0.0);
    sums[3u][1u] = vec4<f32>(0.0);
    sums[4u][0u] = vec4<f32>(0.0);
    sums[4u][1u] = vec4<f32>(0.0);
    sums[5u][0u] = vec4<f32>(0.0);
    sums[5u][1u] = vec4<f32>(0.0);
    sums[6u][0u] = vec4<f32>(0.0);
    sums[6u][1u] = vec4<f32>(0.0);
    sums[7u][0u] = vec4<f32>(0.0);
    sums[7u][1u] = vec4<f32>(0.0);
    sums[8u][0u] = vec4<f32>(0.0);
    sums[8u][1u] = vec4<f32>(0.0);
    sums[9u][0u] = vec4<f32>(0.0);
    sums[9u][1u] = vec4<f32>(0.0);
    sums[10u][0u] = vec4<f32>(0.0);
    sums[10u][1u] = vec4<f32>(0.0);
    sums[11u][0u] = vec4<f32>(0.0);
    sums[11u][1u] = vec4<f32>(0.0);
    sums[12u][0u] = vec4<f32>(0.0);
    sums[12u][1u] = vec4<f32>(0.0);
    sums[13u][0u] = vec4<f32>(0.0);
    sums[13u][1u] = vec4<f32>(0.0);
    sums[14u][0u] = vec4<f32>(0.0);
    sums[14u][1u] = vec4<f32>(0.0);
    sums[15u][0u] = vec4<f32>(0.0);
    sums[15u][1u] = vec4<f32>(0.0);
    last_sums[0u] = vec4<f32>(0.0);
    last_sums[1u] = vec4<f32>(0.0);
    last_sums[2u] = vec4<f32>(0.0);
    last_sums[3u] = vec4<f32>(0.0);
    for (var k = 0u; k < AHEAD; k++) {
        fetch(k, k);
    }
    for (var start = 0u; start < depth; start += STEP) {
        inputs_to_planes(first_tile + id / at_run_time_u32(STEP), start + id % at_run_time_u32(STEP));
        workgroupBarrier();
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP)] = planes[0u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 16u] = planes[1u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 32u] = planes[2u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 48u] = planes[3u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 64u] = planes[4u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 80u] = planes[5u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 96u] = planes[6u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 112u] = planes[7u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 128u] = planes[8u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 144u] = planes[9u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 160u] = planes[10u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 176u] = planes[11u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 192u] = planes[12u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 208u] = planes[13u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 224u] = planes[14u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 240u] = planes[15u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 256u] = planes[16u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 272u] = planes[17u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 288u] = planes[18u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 304u] = planes[19u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 320u] = planes[20u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 336u] = planes[21u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 352u] = planes[22u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 368u] = planes[23u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 384u] = planes[24u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 400u] = planes[25u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 416u] = planes[26u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 432u] = planes[27u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 448u] = planes[28u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 464u] = planes[29u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 480u] = planes[30u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 496u] = planes[31u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 512u] = planes[32u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 528u] = planes[33u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 544u] = planes[34u];
        staged[id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP) + 560u] = planes[35u];
        workgroupBarrier();
        for (var part = 0u; part < STEP; part += UNROLLED) {
            for (var k = 0u; k < UNROLLED; k++) {
                multiply(k % AHEAD, first + (part + k) * PITCH, last + (part + k) * PITCH);
                fetch(k % AHEAD, start + part + k + AHEAD);
            }
        }
    }

    // Each turn finishes every fourth tile, with shared memory as [plane][tile][output channel].
    {
        workgroupBarrier();
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM)), sums[0u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + TEAM), sums[0u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 2u * TEAM), sums[4u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 3u * TEAM), sums[4u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 4u * TEAM), sums[8u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 5u * TEAM), sums[8u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 6u * TEAM), sums[12u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 7u * TEAM), sums[12u][1u]);
        stage(THREADS * last_plane + 4u * (id % at_run_time_u32(COLUMNS)), last_sums[0u]);
        workgroupBarrier();
        planes[0u] = staged[id];
        planes[1u] = staged[THREADS + id];
        planes[2u] = staged[THREADS * 2u + id];
        planes[3u] = staged[THREADS * 3u + id];
        planes[4u] = staged[THREADS * 4u + id];
        planes[5u] = staged[THREADS * 5u + id];
        planes[6u] = staged[THREADS * 6u + id];
        planes[7u] = staged[THREADS * 7u + id];
        planes[8u] = staged[THREADS * 8u + id];
        planes[9u] = staged[THREADS * 9u + id];
        planes[10u] = staged[THREADS * 10u + id];
        planes[11u] = staged[THREADS * 11u + id];
        planes[12u] = staged[THREADS * 12u + id];
        planes[13u] = staged[THREADS * 13u + id];
        planes[14u] = staged[THREADS * 14u + id];
        planes[15u] = staged[THREADS * 15u + id];
        planes[16u] = staged[THREADS * 16u + id];
        planes[17u] = staged[THREADS * 17u + id];
        planes[18u] = staged[THREADS * 18u + id];
        planes[19u] = staged[THREADS * 19u + id];
        planes[20u] = staged[THREADS * 20u + id];
        planes[21u] = staged[THREADS * 21u + id];
        planes[22u] = staged[THREADS * 22u + id];
        planes[23u] = staged[THREADS * 23u + id];
        planes[24u] = staged[THREADS * 24u + id];
        planes[25u] = staged[THREADS * 25u + id];
        planes[26u] = staged[THREADS * 26u + id];
        planes[27u] = staged[THREADS * 27u + id];
        planes[28u] = staged[THREADS * 28u + id];
        planes[29u] = staged[THREADS * 29u + id];
        planes[30u] = staged[THREADS * 30u + id];
        planes[31u] = staged[THREADS * 31u + id];
        planes[32u] = staged[THREADS * 32u + id];
        planes[33u] = staged[THREADS * 33u + id];
        planes[34u] = staged[THREADS * 34u + id];
        planes[35u] = staged[THREADS * 35u + id];
        let tile = first_tile + id / at_run_time_u32(COLUMNS) * 4u;
        let channel = first_column + id % at_run_time_u32(COLUMNS);
        if tile < p.count && channel < 4u * out4 {
            planes_to_outputs(tile, channel);
        }
    }
    {
        workgroupBarrier();
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM)), sums[1u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + TEAM), sums[1u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 2u * TEAM), sums[5u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 3u * TEAM), sums[5u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 4u * TEAM), sums[9u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 5u * TEAM), sums[9u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 6u * TEAM), sums[13u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 7u * TEAM), sums[13u][1u]);
        stage(THREADS * last_plane + 4u * (id % at_run_time_u32(COLUMNS)), last_sums[1u]);
        workgroupBarrier();
        planes[0u] = staged[id];
        planes[1u] = staged[THREADS + id];
        planes[2u] = staged[THREADS * 2u + id];
        planes[3u] = staged[THREADS * 3u + id];
        planes[4u] = staged[THREADS * 4u + id];
        planes[5u] = staged[THREADS * 5u + id];
        planes[6u] = staged[THREADS * 6u + id];
        planes[7u] = staged[THREADS * 7u + id];
        planes[8u] = staged[THREADS * 8u + id];
        planes[9u] = staged[THREADS * 9u + id];
        planes[10u] = staged[THREADS * 10u + id];
        planes[11u] = staged[THREADS * 11u + id];
        planes[12u] = staged[THREADS * 12u + id];
        planes[13u] = staged[THREADS * 13u + id];
        planes[14u] = staged[THREADS * 14u + id];
        planes[15u] = staged[THREADS * 15u + id];
        planes[16u] = staged[THREADS * 16u + id];
        planes[17u] = staged[THREADS * 17u + id];
        planes[18u] = staged[THREADS * 18u + id];
        planes[19u] = staged[THREADS * 19u + id];
        planes[20u] = staged[THREADS * 20u + id];
        planes[21u] = staged[THREADS * 21u + id];
        planes[22u] = staged[THREADS * 22u + id];
        planes[23u] = staged[THREADS * 23u + id];
        planes[24u] = staged[THREADS * 24u + id];
        planes[25u] = staged[THREADS * 25u + id];
        planes[26u] = staged[THREADS * 26u + id];
        planes[27u] = staged[THREADS * 27u + id];
        planes[28u] = staged[THREADS * 28u + id];
        planes[29u] = staged[THREADS * 29u + id];
        planes[30u] = staged[THREADS * 30u + id];
        planes[31u] = staged[THREADS * 31u + id];
        planes[32u] = staged[THREADS * 32u + id];
        planes[33u] = staged[THREADS * 33u + id];
        planes[34u] = staged[THREADS * 34u + id];
        planes[35u] = staged[THREADS * 35u + id];
        let tile = first_tile + id / at_run_time_u32(COLUMNS) * 4u + 1u;
        let channel = first_column + id % at_run_time_u32(COLUMNS);
        if tile < p.count && channel < 4u * out4 {
            planes_to_outputs(tile, channel);
        }
    }
    {
        workgroupBarrier();
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM)), sums[2u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + TEAM), sums[2u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 2u * TEAM), sums[6u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 3u * TEAM), sums[6u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 4u * TEAM), sums[10u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 5u * TEAM), sums[10u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 6u * TEAM), sums[14u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 7u * TEAM), sums[14u][1u]);
        stage(THREADS * last_plane + 4u * (id % at_run_time_u32(COLUMNS)), last_sums[2u]);
        workgroupBarrier();
        planes[0u] = staged[id];
        planes[1u] = staged[THREADS + id];
        planes[2u] = staged[THREADS * 2u + id];
        planes[3u] = staged[THREADS * 3u + id];
        planes[4u] = staged[THREADS * 4u + id];
        planes[5u] = staged[THREADS * 5u + id];
        planes[6u] = staged[THREADS * 6u + id];
        planes[7u] = staged[THREADS * 7u + id];
        planes[8u] = staged[THREADS * 8u + id];
        planes[9u] = staged[THREADS * 9u + id];
        planes[10u] = staged[THREADS * 10u + id];
        planes[11u] = staged[THREADS * 11u + id];
        planes[12u] = staged[THREADS * 12u + id];
        planes[13u] = staged[THREADS * 13u + id];
        planes[14u] = staged[THREADS * 14u + id];
        planes[15u] = staged[THREADS * 15u + id];
        planes[16u] = staged[THREADS * 16u + id];
        planes[17u] = staged[THREADS * 17u + id];
        planes[18u] = staged[THREADS * 18u + id];
        planes[19u] = staged[THREADS * 19u + id];
        planes[20u] = staged[THREADS * 20u + id];
        planes[21u] = staged[THREADS * 21u + id];
        planes[22u] = staged[THREADS * 22u + id];
        planes[23u] = staged[THREADS * 23u + id];
        planes[24u] = staged[THREADS * 24u + id];
        planes[25u] = staged[THREADS * 25u + id];
        planes[26u] = staged[THREADS * 26u + id];
        planes[27u] = staged[THREADS * 27u + id];
        planes[28u] = staged[THREADS * 28u + id];
        planes[29u] = staged[THREADS * 29u + id];
        planes[30u] = staged[THREADS * 30u + id];
        planes[31u] = staged[THREADS * 31u + id];
        planes[32u] = staged[THREADS * 32u + id];
        planes[33u] = staged[THREADS * 33u + id];
        planes[34u] = staged[THREADS * 34u + id];
        planes[35u] = staged[THREADS * 35u + id];
        let tile = first_tile + id / at_run_time_u32(COLUMNS) * 4u + 2u;
        let channel = first_column + id % at_run_time_u32(COLUMNS);
        if tile < p.count && channel < 4u * out4 {
            planes_to_outputs(tile, channel);
        }
    }
    {
        workgroupBarrier();
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM)), sums[3u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + TEAM), sums[3u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 2u * TEAM), sums[7u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 3u * TEAM), sums[7u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 4u * TEAM), sums[11u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 5u * TEAM), sums[11u][1u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 6u * TEAM), sums[15u][0u]);
        stage(THREADS * plane + 4u * (id % at_run_time_u32(TEAM) + 7u * TEAM), sums[15u][1u]);
        stage(THREADS * last_plane + 4u * (id % at_run_time_u32(COLUMNS)), last_sums[3u]);
        workgroupBarrier();
        planes[0u] = staged[id];
        planes[1u] = staged[THREADS + id];
        planes[2u] = staged[THREADS * 2u + id];
        planes[3u] = staged[THREADS * 3u + id];
        planes[4u] = staged[THREADS * 4u + id];
        planes[5u] = staged[THREADS * 5u + id];
        planes[6u] = staged[THREADS * 6u + id];
        planes[7u] = staged[THREADS * 7u + id];
        planes[8u] = staged[THREADS * 8u + id];
        planes[9u] = staged[THREADS * 9u + id];
        planes[10u] = staged[THREADS * 10u + id];
        planes[11u] = staged[THREADS * 11u + id];
        planes[12u] = staged[THREADS * 12u + id];
        planes[13u] = staged[THREADS * 13u + id];
        planes[14u] = staged[THREADS * 14u + id];
        planes[15u] = staged[THREADS * 15u + id];
        planes[16u] = staged[THREADS * 16u + id];
        planes[17u] = staged[THREADS * 17u + id];
        planes[18u] = staged[THREADS * 18u + id];
        planes[19u] = staged[THREADS * 19u + id];
        planes[20u] = staged[THREADS * 20u + id];
        planes[21u] = staged[THREADS * 21u + id];
        planes[22u] = staged[THREADS * 22u + id];
        planes[23u] = staged[THREADS * 23u + id];
        planes[24u] = staged[THREADS * 24u + id];
        planes[25u] = staged[THREADS * 25u + id];
        planes[26u] = staged[THREADS * 26u + id];
        planes[27u] = staged[THREADS * 27u + id];
        planes[28u] = staged[THREADS * 28u + id];
        planes[29u] = staged[THREADS * 29u + id];
        planes[30u] = staged[THREADS * 30u + id];
        planes[31u] = staged[THREADS * 31u + id];
        planes[32u] = staged[THREADS * 32u + id];
        planes[33u] = staged[THREADS * 33u + id];
        planes[34u] = staged[THREADS * 34u + id];
        planes[35u] = staged[THREADS * 35u + id];
        let tile = first_tile + id / at_run_time_u32(COLUMNS) * 4u + 3u;
        let channel = first_column + id % at_run_time_u32(COLUMNS);
        if tile < p.count && channel < 4u * out4 {
            planes_to_outputs(tile, channel);
        }
    }
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}
