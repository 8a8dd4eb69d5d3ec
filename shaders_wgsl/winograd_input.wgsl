// Generated from shaders_glsl/winograd_input.comp by `make regenerate`.

// Winograd's input transform, from an NHWC tensor; winograd.glsl describes the layout.

const OUT = 4u; // 2, 4 or 6
const SIDE = OUT + 2u;

// The polynomials are evaluated at 0, at plus and minus each of the first PAIRS points, and at
// infinity. These points lose the fewest bits. ops/conv/winograd.py has the same values.
const PAIRS = OUT / 2u;

// Pairs are (x, y).
struct Sizes {
    activation: vec4<f32>,
    size: vec2<u32>, // of the tensor that this transform reads or writes
    tiles: vec2<u32>, // in one image
    pad: vec2<i32>,
    first: u32,
    count: u32,
    channels: u32,
}

@group(0) @binding(2) var<uniform> p: Sizes;

// The elements in one pixel.
fn pixel_size() -> u32 {
    return (p.channels + 3u) / 4u * 4u;
}

// The first output of a tile of the run, as (x, y, image).
fn tile_corner(tile: u32) -> vec3<u32> {
    let line = (p.first + tile) / p.tiles.x;
    let image = line / p.tiles.y;
    let xy = vec2<u32>(p.first + tile - line * p.tiles.x, line - image * p.tiles.y);
    return vec3<u32>(xy * OUT, image);
}

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;

// Transforms the first SIDE elements. Each result is the inputs' dot product with the coefficients
// of the polynomial that is zero at all the other points, applied a pair of roots at a time.
fn transform(d: array<f32, 8>) -> array<f32, 8> {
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

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let id = gl_GlobalInvocationID.x;
    let plane = p.count * pixel_size();
    if id >= plane {
        return;
    }
    let tile = id / pixel_size();
    let channel = id - tile * pixel_size();
    let corner = tile_corner(tile) - vec3<u32>(vec2<u32>(p.pad), 0u);
    let first = ((corner.z * p.size.y + corner.y) * p.size.x + corner.x) * pixel_size() + channel;

    var rows: array<f32, 36>;
    // Coordinates in the padding wrap around, so one comparison tests both edges.
    rows[0u] = 0.0;
    if all(corner.xy + vec2<u32>(0u) < p.size) {
        rows[0u] = source[first];
    }
    rows[1u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 0u) < p.size) {
        rows[1u] = source[first + pixel_size()];
    }
    rows[2u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 0u) < p.size) {
        rows[2u] = source[first + 2u * pixel_size()];
    }
    rows[3u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 0u) < p.size) {
        rows[3u] = source[first + 3u * pixel_size()];
    }
    rows[4u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 0u) < p.size) {
        rows[4u] = source[first + 4u * pixel_size()];
    }
    rows[5u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 0u) < p.size) {
        rows[5u] = source[first + 5u * pixel_size()];
    }
    rows[6u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 1u) < p.size) {
        rows[6u] = source[first + p.size.x * pixel_size()];
    }
    rows[7u] = 0.0;
    if all(corner.xy + vec2<u32>(1u) < p.size) {
        rows[7u] = source[first + (p.size.x + 1u) * pixel_size()];
    }
    rows[8u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 1u) < p.size) {
        rows[8u] = source[first + (p.size.x + 2u) * pixel_size()];
    }
    rows[9u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 1u) < p.size) {
        rows[9u] = source[first + (p.size.x + 3u) * pixel_size()];
    }
    rows[10u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 1u) < p.size) {
        rows[10u] = source[first + (p.size.x + 4u) * pixel_size()];
    }
    rows[11u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 1u) < p.size) {
        rows[11u] = source[first + (p.size.x + 5u) * pixel_size()];
    }
    rows[12u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 2u) < p.size) {
        rows[12u] = source[first + 2u * p.size.x * pixel_size()];
    }
    rows[13u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 2u) < p.size) {
        rows[13u] = source[first + (2u * p.size.x + 1u) * pixel_size()];
    }
    rows[14u] = 0.0;
    if all(corner.xy + vec2<u32>(2u) < p.size) {
        rows[14u] = source[first + (2u * p.size.x + 2u) * pixel_size()];
    }
    rows[15u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 2u) < p.size) {
        rows[15u] = source[first + (2u * p.size.x + 3u) * pixel_size()];
    }
    rows[16u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 2u) < p.size) {
        rows[16u] = source[first + (2u * p.size.x + 4u) * pixel_size()];
    }
    rows[17u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 2u) < p.size) {
        rows[17u] = source[first + (2u * p.size.x + 5u) * pixel_size()];
    }
    rows[18u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 3u) < p.size) {
        rows[18u] = source[first + 3u * p.size.x * pixel_size()];
    }
    rows[19u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 3u) < p.size) {
        rows[19u] = source[first + (3u * p.size.x + 1u) * pixel_size()];
    }
    rows[20u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 3u) < p.size) {
        rows[20u] = source[first + (3u * p.size.x + 2u) * pixel_size()];
    }
    rows[21u] = 0.0;
    if all(corner.xy + vec2<u32>(3u) < p.size) {
        rows[21u] = source[first + (3u * p.size.x + 3u) * pixel_size()];
    }
    rows[22u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 3u) < p.size) {
        rows[22u] = source[first + (3u * p.size.x + 4u) * pixel_size()];
    }
    rows[23u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 3u) < p.size) {
        rows[23u] = source[first + (3u * p.size.x + 5u) * pixel_size()];
    }
    rows[24u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 4u) < p.size) {
        rows[24u] = source[first + 4u * p.size.x * pixel_size()];
    }
    rows[25u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 4u) < p.size) {
        rows[25u] = source[first + (4u * p.size.x + 1u) * pixel_size()];
    }
    rows[26u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 4u) < p.size) {
        rows[26u] = source[first + (4u * p.size.x + 2u) * pixel_size()];
    }
    rows[27u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 4u) < p.size) {
        rows[27u] = source[first + (4u * p.size.x + 3u) * pixel_size()];
    }
    rows[28u] = 0.0;
    if all(corner.xy + vec2<u32>(4u) < p.size) {
        rows[28u] = source[first + (4u * p.size.x + 4u) * pixel_size()];
    }
    rows[29u] = 0.0;
    if all(corner.xy + vec2<u32>(5u, 4u) < p.size) {
        rows[29u] = source[first + (4u * p.size.x + 5u) * pixel_size()];
    }
    rows[30u] = 0.0;
    if all(corner.xy + vec2<u32>(0u, 5u) < p.size) {
        rows[30u] = source[first + 5u * p.size.x * pixel_size()];
    }
    rows[31u] = 0.0;
    if all(corner.xy + vec2<u32>(1u, 5u) < p.size) {
        rows[31u] = source[first + (5u * p.size.x + 1u) * pixel_size()];
    }
    rows[32u] = 0.0;
    if all(corner.xy + vec2<u32>(2u, 5u) < p.size) {
        rows[32u] = source[first + (5u * p.size.x + 2u) * pixel_size()];
    }
    rows[33u] = 0.0;
    if all(corner.xy + vec2<u32>(3u, 5u) < p.size) {
        rows[33u] = source[first + (5u * p.size.x + 3u) * pixel_size()];
    }
    rows[34u] = 0.0;
    if all(corner.xy + vec2<u32>(4u, 5u) < p.size) {
        rows[34u] = source[first + (5u * p.size.x + 4u) * pixel_size()];
    }
    rows[35u] = 0.0;
    if all(corner.xy + vec2<u32>(5u) < p.size) {
        rows[35u] = source[first + (5u * p.size.x + 5u) * pixel_size()];
    }
    var line = array<f32, 8>(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
    line[0u] = rows[0u];
    line[1u] = rows[1u];
    line[2u] = rows[2u];
    line[3u] = rows[3u];
    line[4u] = rows[4u];
    line[5u] = rows[5u];
    line = transform(line);
    rows[0u] = line[0u];
    rows[1u] = line[1u];
    rows[2u] = line[2u];
    rows[3u] = line[3u];
    rows[4u] = line[4u];
    rows[5u] = line[5u];
    line[0u] = rows[6u];
    line[1u] = rows[7u];
    line[2u] = rows[8u];
    line[3u] = rows[9u];
    line[4u] = rows[10u];
    line[5u] = rows[11u];
    line = transform(line);
    rows[6u] = line[0u];
    rows[7u] = line[1u];
    rows[8u] = line[2u];
    rows[9u] = line[3u];
    rows[10u] = line[4u];
    rows[11u] = line[5u];
    line[0u] = rows[12u];
    line[1u] = rows[13u];
    line[2u] = rows[14u];
    line[3u] = rows[15u];
    line[4u] = rows[16u];
    line[5u] = rows[17u];
    line = transform(line);
    rows[12u] = line[0u];
    rows[13u] = line[1u];
    rows[14u] = line[2u];
    rows[15u] = line[3u];
    rows[16u] = line[4u];
    rows[17u] = line[5u];
    line[0u] = rows[18u];
    line[1u] = rows[19u];
    line[2u] = rows[20u];
    line[3u] = rows[21u];
    line[4u] = rows[22u];
    line[5u] = rows[23u];
    line = transform(line);
    rows[18u] = line[0u];
    rows[19u] = line[1u];
    rows[20u] = line[2u];
    rows[21u] = line[3u];
    rows[22u] = line[4u];
    rows[23u] = line[5u];
    line[0u] = rows[24u];
    line[1u] = rows[25u];
    line[2u] = rows[26u];
    line[3u] = rows[27u];
    line[4u] = rows[28u];
    line[5u] = rows[29u];
    line = transform(line);
    rows[24u] = line[0u];
    rows[25u] = line[1u];
    rows[26u] = line[2u];
    rows[27u] = line[3u];
    rows[28u] = line[4u];
    rows[29u] = line[5u];
    line[0u] = rows[30u];
    line[1u] = rows[31u];
    line[2u] = rows[32u];
    line[3u] = rows[33u];
    line[4u] = rows[34u];
    line[5u] = rows[35u];
    line = transform(line);
    rows[30u] = line[0u];
    rows[31u] = line[1u];
    rows[32u] = line[2u];
    rows[33u] = line[3u];
    rows[34u] = line[4u];
    rows[35u] = line[5u];
    line[0u] = rows[0u];
    line[1u] = rows[6u];
    line[2u] = rows[12u];
    line[3u] = rows[18u];
    line[4u] = rows[24u];
    line[5u] = rows[30u];
    line = transform(line);
    result[id] = line[0u];
    result[6u * plane + id] = line[1u];
    result[12u * plane + id] = line[2u];
    result[18u * plane + id] = line[3u];
    result[24u * plane + id] = line[4u];
    result[30u * plane + id] = line[5u];
    line[0u] = rows[1u];
    line[1u] = rows[7u];
    line[2u] = rows[13u];
    line[3u] = rows[19u];
    line[4u] = rows[25u];
    line[5u] = rows[31u];
    line = transform(line);
    result[plane + id] = line[0u];
    result[7u * plane + id] = line[1u];
    result[13u * plane + id] = line[2u];
    result[19u * plane + id] = line[3u];
    result[25u * plane + id] = line[4u];
    result[31u * plane + id] = line[5u];
    line[0u] = rows[2u];
    line[1u] = rows[8u];
    line[2u] = rows[14u];
    line[3u] = rows[20u];
    line[4u] = rows[26u];
    line[5u] = rows[32u];
    line = transform(line);
    result[2u * plane + id] = line[0u];
    result[8u * plane + id] = line[1u];
    result[14u * plane + id] = line[2u];
    result[20u * plane + id] = line[3u];
    result[26u * plane + id] = line[4u];
    result[32u * plane + id] = line[5u];
    line[0u] = rows[3u];
    line[1u] = rows[9u];
    line[2u] = rows[15u];
    line[3u] = rows[21u];
    line[4u] = rows[27u];
    line[5u] = rows[33u];
    line = transform(line);
    result[3u * plane + id] = line[0u];
    result[9u * plane + id] = line[1u];
    result[15u * plane + id] = line[2u];
    result[21u * plane + id] = line[3u];
    result[27u * plane + id] = line[4u];
    result[33u * plane + id] = line[5u];
    line[0u] = rows[4u];
    line[1u] = rows[10u];
    line[2u] = rows[16u];
    line[3u] = rows[22u];
    line[4u] = rows[28u];
    line[5u] = rows[34u];
    line = transform(line);
    result[4u * plane + id] = line[0u];
    result[10u * plane + id] = line[1u];
    result[16u * plane + id] = line[2u];
    result[22u * plane + id] = line[3u];
    result[28u * plane + id] = line[4u];
    result[34u * plane + id] = line[5u];
    line[0u] = rows[5u];
    line[1u] = rows[11u];
    line[2u] = rows[17u];
    line[3u] = rows[23u];
    line[4u] = rows[29u];
    line[5u] = rows[35u];
    line = transform(line);
    result[5u * plane + id] = line[0u];
    result[11u * plane + id] = line[1u];
    result[17u * plane + id] = line[2u];
    result[23u * plane + id] = line[3u];
    result[29u * plane + id] = line[4u];
    result[35u * plane + id] = line[5u];
}
