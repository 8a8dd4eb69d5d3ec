// Generated from shaders_glsl/winograd_input.comp by `make regenerate`.

// Winograd's input transform, from an NHWC tensor; winograd.glsl describes the layout.
//
// With narrow weights, the first invocations transform those, which saves a dispatch.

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

@group(0) @binding(4) var<uniform> p: Sizes;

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

@group(0) @binding(0) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let id = gl_GlobalInvocationID.x;
    let pixel = pixel_size(p.channels);
    let tile = id / pixel;
    if tile >= p.count {
        return;
    }
    inputs_to_planes(tile, id - tile * pixel);
    result[id] = planes[0u];
    result[p.count * pixel + id] = planes[1u];
    result[2u * p.count * pixel + id] = planes[2u];
    result[3u * p.count * pixel + id] = planes[3u];
    result[4u * p.count * pixel + id] = planes[4u];
    result[5u * p.count * pixel + id] = planes[5u];
    result[6u * p.count * pixel + id] = planes[6u];
    result[7u * p.count * pixel + id] = planes[7u];
    result[8u * p.count * pixel + id] = planes[8u];
    result[9u * p.count * pixel + id] = planes[9u];
    result[10u * p.count * pixel + id] = planes[10u];
    result[11u * p.count * pixel + id] = planes[11u];
    result[12u * p.count * pixel + id] = planes[12u];
    result[13u * p.count * pixel + id] = planes[13u];
    result[14u * p.count * pixel + id] = planes[14u];
    result[15u * p.count * pixel + id] = planes[15u];
    result[16u * p.count * pixel + id] = planes[16u];
    result[17u * p.count * pixel + id] = planes[17u];
    result[18u * p.count * pixel + id] = planes[18u];
    result[19u * p.count * pixel + id] = planes[19u];
    result[20u * p.count * pixel + id] = planes[20u];
    result[21u * p.count * pixel + id] = planes[21u];
    result[22u * p.count * pixel + id] = planes[22u];
    result[23u * p.count * pixel + id] = planes[23u];
    result[24u * p.count * pixel + id] = planes[24u];
    result[25u * p.count * pixel + id] = planes[25u];
    result[26u * p.count * pixel + id] = planes[26u];
    result[27u * p.count * pixel + id] = planes[27u];
    result[28u * p.count * pixel + id] = planes[28u];
    result[29u * p.count * pixel + id] = planes[29u];
    result[30u * p.count * pixel + id] = planes[30u];
    result[31u * p.count * pixel + id] = planes[31u];
    result[32u * p.count * pixel + id] = planes[32u];
    result[33u * p.count * pixel + id] = planes[33u];
    result[34u * p.count * pixel + id] = planes[34u];
    result[35u * p.count * pixel + id] = planes[35u];
    let range_is_too_wide_result = range_is_too_wide(tile);
    if range_is_too_wide_result {
        result[id] = float_from_bits(0x7fc00000u);
    }
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}
