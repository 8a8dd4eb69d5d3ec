// Generated from shaders_glsl/winograd_fused.comp by `make regenerate`.

// Winograd's F(4x4, 3x3) as one kernel, whose planes never leave the chip.
//
// A workgroup takes 16 tiles and COLUMNS output channels through the products of all 36 planes. In
// each step an invocation transforms one input channel of one tile, and all share the planes.
// Weights come straight from global memory, since few invocations need the same ones.
//
// 36 planes do not divide among a power of two of invocations. So each invocation has 16 x 8 sums
// in one of the first 32 planes, and 4 x 4 in one of the last four.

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

@group(0) @binding(5) var<uniform> p: Sizes;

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

// From one channel of a tile's inputs to its planes.

const TILE_INPUTS = SIDE * SIDE;
// How many times larger than the inputs of any one window a tile's largest input may be.
const DYNAMIC_RANGE = 128.0f;
// Zeros have no scale to compare with, and ordinary data has regions of them beside smaller values.
const LARGEST_BESIDE_ZEROS = 512.0f;

var<private> largest: f32; // of the tile's inputs in this channel
var<private> faint_quads: u32; // a bit for each quad of outputs whose inputs in this channel are far smaller

// The windows of a quad have two by two inputs in common, which stand for all four of them.
fn measure_range(inputs: array<f32, 36>) {
    var common_inputs: array<f32, 4>;
    var most = 0.0f;
    common_inputs[0u] = 0.0;
    common_inputs[1u] = 0.0;
    common_inputs[2u] = 0.0;
    common_inputs[3u] = 0.0;
    most = max(most, abs(inputs[0u]));
    most = max(most, abs(inputs[1u]));
    most = max(most, abs(inputs[2u]));
    most = max(most, abs(inputs[3u]));
    most = max(most, abs(inputs[4u]));
    most = max(most, abs(inputs[5u]));
    most = max(most, abs(inputs[6u]));
    common_inputs[0u] = max(common_inputs[0u], abs(inputs[7u]));
    common_inputs[0u] = max(common_inputs[0u], abs(inputs[8u]));
    common_inputs[1u] = max(common_inputs[1u], abs(inputs[9u]));
    common_inputs[1u] = max(common_inputs[1u], abs(inputs[10u]));
    most = max(most, abs(inputs[11u]));
    most = max(most, abs(inputs[12u]));
    common_inputs[0u] = max(common_inputs[0u], abs(inputs[13u]));
    common_inputs[0u] = max(common_inputs[0u], abs(inputs[14u]));
    common_inputs[1u] = max(common_inputs[1u], abs(inputs[15u]));
    common_inputs[1u] = max(common_inputs[1u], abs(inputs[16u]));
    most = max(most, abs(inputs[17u]));
    most = max(most, abs(inputs[18u]));
    common_inputs[2u] = max(common_inputs[2u], abs(inputs[19u]));
    common_inputs[2u] = max(common_inputs[2u], abs(inputs[20u]));
    common_inputs[3u] = max(common_inputs[3u], abs(inputs[21u]));
    common_inputs[3u] = max(common_inputs[3u], abs(inputs[22u]));
    most = max(most, abs(inputs[23u]));
    most = max(most, abs(inputs[24u]));
    common_inputs[2u] = max(common_inputs[2u], abs(inputs[25u]));
    common_inputs[2u] = max(common_inputs[2u], abs(inputs[26u]));
    common_inputs[3u] = max(common_inputs[3u], abs(inputs[27u]));
    common_inputs[3u] = max(common_inputs[3u], abs(inputs[28u]));
    most = max(most, abs(inputs[29u]));
    most = max(most, abs(inputs[30u]));
    most = max(most, abs(inputs[31u]));
    most = max(most, abs(inputs[32u]));
    most = max(most, abs(inputs[33u]));
    most = max(most, abs(inputs[34u]));
    most = max(most, abs(inputs[35u]));
    most = max(most, common_inputs[0u]);
    most = max(most, common_inputs[1u]);
    most = max(most, common_inputs[2u]);
    most = max(most, common_inputs[3u]);
    largest = most;
    faint_quads = 0u;
    {
        let size = common_inputs[0u];
        if largest > select(DYNAMIC_RANGE * size, LARGEST_BESIDE_ZEROS, size == 0.0) {
            faint_quads |= 1u;
        }
    }
    {
        let size = common_inputs[1u];
        if largest > select(DYNAMIC_RANGE * size, LARGEST_BESIDE_ZEROS, size == 0.0) {
            faint_quads |= 2u;
        }
    }
    {
        let size = common_inputs[2u];
        if largest > select(DYNAMIC_RANGE * size, LARGEST_BESIDE_ZEROS, size == 0.0) {
            faint_quads |= 4u;
        }
    }
    {
        let size = common_inputs[3u];
        if largest > select(DYNAMIC_RANGE * size, LARGEST_BESIDE_ZEROS, size == 0.0) {
            faint_quads |= 8u;
        }
    }
}

// Whether a quad that is faint in this channel is so in all. In sparse data, the first few
// channels nearly always show that it is not.
fn range_is_too_wide(tile: u32) -> bool {
    while faint_quads != 0u {
        let corner = tile_corner(tile) + vec3<u32>(quad_offset(firstTrailingBit(faint_quads)), 0u);
        faint_quads &= faint_quads - 1u;
        var faint = all(corner.xy < p.out_size);
        for (var c = 0u; faint && c < p.channels; c += 4u) {
            var size = 0.0f;
            for (var i = 0u; i < 16u; i++) {
                let position = corner + vec3<u32>(1u + i / 4u % 2u, 1u + i / 8u, 0u);
                size = max(size, abs(input_at(position, c + i % 4u)));
            }
            faint = largest > DYNAMIC_RANGE * size;
        }
        if faint {
            return true;
        }
    }
    return false;
}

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
    measure_range(inputs);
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

@id(2) override THREADS: u32 = 64u; // 64, 128 or 256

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

// Adds the products of UNROLLED input channels from `channel` on, given where its planes are staged.
fn multiply(channel: u32, first_plane: u32, last_plane: u32) {
    let first = first_plane;
    let last = last_plane;
    {
        let a = vec4<f32>(staged[first]);
        sums[0u][0u] = fma(a, coming[0u][0u], sums[0u][0u]);
        sums[0u][1u] = fma(a, coming[0u][1u], sums[0u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1u]);
        sums[1u][0u] = fma(a, coming[0u][0u], sums[1u][0u]);
        sums[1u][1u] = fma(a, coming[0u][1u], sums[1u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 2u]);
        sums[2u][0u] = fma(a, coming[0u][0u], sums[2u][0u]);
        sums[2u][1u] = fma(a, coming[0u][1u], sums[2u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 3u]);
        sums[3u][0u] = fma(a, coming[0u][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a, coming[0u][1u], sums[3u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 4u]);
        sums[4u][0u] = fma(a, coming[0u][0u], sums[4u][0u]);
        sums[4u][1u] = fma(a, coming[0u][1u], sums[4u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 5u]);
        sums[5u][0u] = fma(a, coming[0u][0u], sums[5u][0u]);
        sums[5u][1u] = fma(a, coming[0u][1u], sums[5u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 6u]);
        sums[6u][0u] = fma(a, coming[0u][0u], sums[6u][0u]);
        sums[6u][1u] = fma(a, coming[0u][1u], sums[6u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 7u]);
        sums[7u][0u] = fma(a, coming[0u][0u], sums[7u][0u]);
        sums[7u][1u] = fma(a, coming[0u][1u], sums[7u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 8u]);
        sums[8u][0u] = fma(a, coming[0u][0u], sums[8u][0u]);
        sums[8u][1u] = fma(a, coming[0u][1u], sums[8u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 9u]);
        sums[9u][0u] = fma(a, coming[0u][0u], sums[9u][0u]);
        sums[9u][1u] = fma(a, coming[0u][1u], sums[9u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 10u]);
        sums[10u][0u] = fma(a, coming[0u][0u], sums[10u][0u]);
        sums[10u][1u] = fma(a, coming[0u][1u], sums[10u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 11u]);
        sums[11u][0u] = fma(a, coming[0u][0u], sums[11u][0u]);
        sums[11u][1u] = fma(a, coming[0u][1u], sums[11u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 12u]);
        sums[12u][0u] = fma(a, coming[0u][0u], sums[12u][0u]);
        sums[12u][1u] = fma(a, coming[0u][1u], sums[12u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 13u]);
        sums[13u][0u] = fma(a, coming[0u][0u], sums[13u][0u]);
        sums[13u][1u] = fma(a, coming[0u][1u], sums[13u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 14u]);
        sums[14u][0u] = fma(a, coming[0u][0u], sums[14u][0u]);
        sums[14u][1u] = fma(a, coming[0u][1u], sums[14u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 15u]);
        sums[15u][0u] = fma(a, coming[0u][0u], sums[15u][0u]);
        sums[15u][1u] = fma(a, coming[0u][1u], sums[15u][1u]);
    }
    last_sums[0u] = fma(vec4<f32>(staged[last]), coming[0u][2], last_sums[0u]);
    last_sums[1u] = fma(vec4<f32>(staged[last + 1u]), coming[0u][2], last_sums[1u]);
    last_sums[2u] = fma(vec4<f32>(staged[last + 2u]), coming[0u][2], last_sums[2u]);
    last_sums[3u] = fma(vec4<f32>(staged[last + 3u]), coming[0u][2], last_sums[3u]);
    fetch(0u, channel + AHEAD);
    {
        let a = vec4<f32>(staged[first + 580u]);
        sums[0u][0u] = fma(a, coming[1u][0u], sums[0u][0u]);
        sums[0u][1u] = fma(a, coming[1u][1u], sums[0u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 581u]);
        sums[1u][0u] = fma(a, coming[1u][0u], sums[1u][0u]);
        sums[1u][1u] = fma(a, coming[1u][1u], sums[1u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 582u]);
        sums[2u][0u] = fma(a, coming[1u][0u], sums[2u][0u]);
        sums[2u][1u] = fma(a, coming[1u][1u], sums[2u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 583u]);
        sums[3u][0u] = fma(a, coming[1u][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a, coming[1u][1u], sums[3u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 584u]);
        sums[4u][0u] = fma(a, coming[1u][0u], sums[4u][0u]);
        sums[4u][1u] = fma(a, coming[1u][1u], sums[4u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 585u]);
        sums[5u][0u] = fma(a, coming[1u][0u], sums[5u][0u]);
        sums[5u][1u] = fma(a, coming[1u][1u], sums[5u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 586u]);
        sums[6u][0u] = fma(a, coming[1u][0u], sums[6u][0u]);
        sums[6u][1u] = fma(a, coming[1u][1u], sums[6u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 587u]);
        sums[7u][0u] = fma(a, coming[1u][0u], sums[7u][0u]);
        sums[7u][1u] = fma(a, coming[1u][1u], sums[7u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 588u]);
        sums[8u][0u] = fma(a, coming[1u][0u], sums[8u][0u]);
        sums[8u][1u] = fma(a, coming[1u][1u], sums[8u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 589u]);
        sums[9u][0u] = fma(a, coming[1u][0u], sums[9u][0u]);
        sums[9u][1u] = fma(a, coming[1u][1u], sums[9u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 590u]);
        sums[10u][0u] = fma(a, coming[1u][0u], sums[10u][0u]);
        sums[10u][1u] = fma(a, coming[1u][1u], sums[10u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 591u]);
        sums[11u][0u] = fma(a, coming[1u][0u], sums[11u][0u]);
        sums[11u][1u] = fma(a, coming[1u][1u], sums[11u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 592u]);
        sums[12u][0u] = fma(a, coming[1u][0u], sums[12u][0u]);
        sums[12u][1u] = fma(a, coming[1u][1u], sums[12u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 593u]);
        sums[13u][0u] = fma(a, coming[1u][0u], sums[13u][0u]);
        sums[13u][1u] = fma(a, coming[1u][1u], sums[13u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 594u]);
        sums[14u][0u] = fma(a, coming[1u][0u], sums[14u][0u]);
        sums[14u][1u] = fma(a, coming[1u][1u], sums[14u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 595u]);
        sums[15u][0u] = fma(a, coming[1u][0u], sums[15u][0u]);
        sums[15u][1u] = fma(a, coming[1u][1u], sums[15u][1u]);
    }
    last_sums[0u] = fma(vec4<f32>(staged[last + 580u]), coming[1u][2], last_sums[0u]);
    last_sums[1u] = fma(vec4<f32>(staged[last + 581u]), coming[1u][2], last_sums[1u]);
    last_sums[2u] = fma(vec4<f32>(staged[last + 582u]), coming[1u][2], last_sums[2u]);
    last_sums[3u] = fma(vec4<f32>(staged[last + 583u]), coming[1u][2], last_sums[3u]);
    fetch(1u, channel + 1u + AHEAD);
    {
        let a = vec4<f32>(staged[first + 1160u]);
        sums[0u][0u] = fma(a, coming[0u][0u], sums[0u][0u]);
        sums[0u][1u] = fma(a, coming[0u][1u], sums[0u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1161u]);
        sums[1u][0u] = fma(a, coming[0u][0u], sums[1u][0u]);
        sums[1u][1u] = fma(a, coming[0u][1u], sums[1u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1162u]);
        sums[2u][0u] = fma(a, coming[0u][0u], sums[2u][0u]);
        sums[2u][1u] = fma(a, coming[0u][1u], sums[2u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1163u]);
        sums[3u][0u] = fma(a, coming[0u][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a, coming[0u][1u], sums[3u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1164u]);
        sums[4u][0u] = fma(a, coming[0u][0u], sums[4u][0u]);
        sums[4u][1u] = fma(a, coming[0u][1u], sums[4u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1165u]);
        sums[5u][0u] = fma(a, coming[0u][0u], sums[5u][0u]);
        sums[5u][1u] = fma(a, coming[0u][1u], sums[5u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1166u]);
        sums[6u][0u] = fma(a, coming[0u][0u], sums[6u][0u]);
        sums[6u][1u] = fma(a, coming[0u][1u], sums[6u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1167u]);
        sums[7u][0u] = fma(a, coming[0u][0u], sums[7u][0u]);
        sums[7u][1u] = fma(a, coming[0u][1u], sums[7u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1168u]);
        sums[8u][0u] = fma(a, coming[0u][0u], sums[8u][0u]);
        sums[8u][1u] = fma(a, coming[0u][1u], sums[8u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1169u]);
        sums[9u][0u] = fma(a, coming[0u][0u], sums[9u][0u]);
        sums[9u][1u] = fma(a, coming[0u][1u], sums[9u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1170u]);
        sums[10u][0u] = fma(a, coming[0u][0u], sums[10u][0u]);
        sums[10u][1u] = fma(a, coming[0u][1u], sums[10u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1171u]);
        sums[11u][0u] = fma(a, coming[0u][0u], sums[11u][0u]);
        sums[11u][1u] = fma(a, coming[0u][1u], sums[11u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1172u]);
        sums[12u][0u] = fma(a, coming[0u][0u], sums[12u][0u]);
        sums[12u][1u] = fma(a, coming[0u][1u], sums[12u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1173u]);
        sums[13u][0u] = fma(a, coming[0u][0u], sums[13u][0u]);
        sums[13u][1u] = fma(a, coming[0u][1u], sums[13u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1174u]);
        sums[14u][0u] = fma(a, coming[0u][0u], sums[14u][0u]);
        sums[14u][1u] = fma(a, coming[0u][1u], sums[14u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1175u]);
        sums[15u][0u] = fma(a, coming[0u][0u], sums[15u][0u]);
        sums[15u][1u] = fma(a, coming[0u][1u], sums[15u][1u]);
    }
    last_sums[0u] = fma(vec4<f32>(staged[last + 1160u]), coming[0u][2], last_sums[0u]);
    last_sums[1u] = fma(vec4<f32>(staged[last + 1161u]), coming[0u][2], last_sums[1u]);
    last_sums[2u] = fma(vec4<f32>(staged[last + 1162u]), coming[0u][2], last_sums[2u]);
    last_sums[3u] = fma(vec4<f32>(staged[last + 1163u]), coming[0u][2], last_sums[3u]);
    fetch(0u, channel + 2u + AHEAD);
    {
        let a = vec4<f32>(staged[first + 1740u]);
        sums[0u][0u] = fma(a, coming[1u][0u], sums[0u][0u]);
        sums[0u][1u] = fma(a, coming[1u][1u], sums[0u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1741u]);
        sums[1u][0u] = fma(a, coming[1u][0u], sums[1u][0u]);
        sums[1u][1u] = fma(a, coming[1u][1u], sums[1u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1742u]);
        sums[2u][0u] = fma(a, coming[1u][0u], sums[2u][0u]);
        sums[2u][1u] = fma(a, coming[1u][1u], sums[2u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1743u]);
        sums[3u][0u] = fma(a, coming[1u][0u], sums[3u][0u]);
        sums[3u][1u] = fma(a, coming[1u][1u], sums[3u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1744u]);
        sums[4u][0u] = fma(a, coming[1u][0u], sums[4u][0u]);
        sums[4u][1u] = fma(a, coming[1u][1u], sums[4u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1745u]);
        sums[5u][0u] = fma(a, coming[1u][0u], sums[5u][0u]);
        sums[5u][1u] = fma(a, coming[1u][1u], sums[5u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1746u]);
        sums[6u][0u] = fma(a, coming[1u][0u], sums[6u][0u]);
        sums[6u][1u] = fma(a, coming[1u][1u], sums[6u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1747u]);
        sums[7u][0u] = fma(a, coming[1u][0u], sums[7u][0u]);
        sums[7u][1u] = fma(a, coming[1u][1u], sums[7u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1748u]);
        sums[8u][0u] = fma(a, coming[1u][0u], sums[8u][0u]);
        sums[8u][1u] = fma(a, coming[1u][1u], sums[8u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1749u]);
        sums[9u][0u] = fma(a, coming[1u][0u], sums[9u][0u]);
        sums[9u][1u] = fma(a, coming[1u][1u], sums[9u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1750u]);
        sums[10u][0u] = fma(a, coming[1u][0u], sums[10u][0u]);
        sums[10u][1u] = fma(a, coming[1u][1u], sums[10u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1751u]);
        sums[11u][0u] = fma(a, coming[1u][0u], sums[11u][0u]);
        sums[11u][1u] = fma(a, coming[1u][1u], sums[11u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1752u]);
        sums[12u][0u] = fma(a, coming[1u][0u], sums[12u][0u]);
        sums[12u][1u] = fma(a, coming[1u][1u], sums[12u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1753u]);
        sums[13u][0u] = fma(a, coming[1u][0u], sums[13u][0u]);
        sums[13u][1u] = fma(a, coming[1u][1u], sums[13u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1754u]);
        sums[14u][0u] = fma(a, coming[1u][0u], sums[14u][0u]);
        sums[14u][1u] = fma(a, coming[1u][1u], sums[14u][1u]);
    }
    {
        let a = vec4<f32>(staged[first + 1755u]);
        sums[15u][0u] = fma(a, coming[1u][0u], sums[15u][0u]);
        sums[15u][1u] = fma(a, coming[1u][1u], sums[15u][1u]);
    }
    last_sums[0u] = fma(vec4<f32>(staged[last + 1740u]), coming[1u][2], last_sums[0u]);
    last_sums[1u] = fma(vec4<f32>(staged[last + 1741u]), coming[1u][2], last_sums[1u]);
    last_sums[2u] = fma(vec4<f32>(staged[last + 1742u]), coming[1u][2], last_sums[2u]);
    last_sums[3u] = fma(vec4<f32>(staged[last + 1743u]), coming[1u][2], last_sums[3u]);
    fetch(1u, channel + 3u + AHEAD);
}

fn stage(first: u32, values: vec4<f32>) {
    let at = first;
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
        let own = id % at_run_time_u32(STEP) * PITCH + id / at_run_time_u32(STEP);
        staged[own] = planes[0u];
        staged[own + 16u] = planes[1u];
        staged[own + 32u] = planes[2u];
        staged[own + 48u] = planes[3u];
        staged[own + 64u] = planes[4u];
        staged[own + 80u] = planes[5u];
        staged[own + 96u] = planes[6u];
        staged[own + 112u] = planes[7u];
        staged[own + 128u] = planes[8u];
        staged[own + 144u] = planes[9u];
        staged[own + 160u] = planes[10u];
        staged[own + 176u] = planes[11u];
        staged[own + 192u] = planes[12u];
        staged[own + 208u] = planes[13u];
        staged[own + 224u] = planes[14u];
        staged[own + 240u] = planes[15u];
        staged[own + 256u] = planes[16u];
        staged[own + 272u] = planes[17u];
        staged[own + 288u] = planes[18u];
        staged[own + 304u] = planes[19u];
        staged[own + 320u] = planes[20u];
        staged[own + 336u] = planes[21u];
        staged[own + 352u] = planes[22u];
        staged[own + 368u] = planes[23u];
        staged[own + 384u] = planes[24u];
        staged[own + 400u] = planes[25u];
        staged[own + 416u] = planes[26u];
        staged[own + 432u] = planes[27u];
        staged[own + 448u] = planes[28u];
        staged[own + 464u] = planes[29u];
        staged[own + 480u] = planes[30u];
        staged[own + 496u] = planes[31u];
        staged[own + 512u] = planes[32u];
        staged[own + 528u] = planes[33u];
        staged[own + 544u] = planes[34u];
        staged[own + 560u] = planes[35u];
        let range_is_too_wide_result = range_is_too_wide(first_tile + id / at_run_time_u32(STEP));
        if range_is_too_wide_result {
            staged[own] = float_from_bits(0x7fc00000u);
        }
        workgroupBarrier();
        for (var part = 0u; part < STEP; part += UNROLLED) {
            multiply(start + part, first + part * PITCH, last + part * PITCH);
        }
    }

    // Each turn finishes every fourth tile, with shared memory as [plane][tile][output channel].
    let tile = first_tile + id / at_run_time_u32(COLUMNS) * 4u;
    let channel = first_column + id % at_run_time_u32(COLUMNS);
    var spoilt_turns = 0u;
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
    if tile < p.count && channel < 4u * out4 {
        let planes_to_outputs_result = planes_to_outputs(tile, channel);
        if !planes_to_outputs_result {
            spoilt_turns |= 1u;
        }
    }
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
    if tile + 1u < p.count && channel < 4u * out4 {
        let planes_to_outputs_result = planes_to_outputs(tile + 1u, channel);
        if !planes_to_outputs_result {
            spoilt_turns |= 2u;
        }
    }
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
    if tile + 2u < p.count && channel < 4u * out4 {
        let planes_to_outputs_result = planes_to_outputs(tile + 2u, channel);
        if !planes_to_outputs_result {
            spoilt_turns |= 4u;
        }
    }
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
    if tile + 3u < p.count && channel < 4u * out4 {
        let planes_to_outputs_result = planes_to_outputs(tile + 3u, channel);
        if !planes_to_outputs_result {
            spoilt_turns |= 8u;
        }
    }
    for (; spoilt_turns != 0u; spoilt_turns &= spoilt_turns - 1u) {
        convolve_directly(tile + firstTrailingBit(spoilt_turns), channel);
    }
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}
