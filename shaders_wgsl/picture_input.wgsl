// Generated from shaders_glsl/picture_input.comp by `make regenerate`.

// Resizes a texture into a box of a tensor, laid out as picture.glsl says.
// One invocation computes a pixel. Its filter is a triangle that widens as the picture shrinks.

struct Picture {
    colours: mat4x4<f32>, // from RGBA to the channels, or back
    offset: vec4<f32>, // added after that
    corner: vec2<f32>, // where the box starts in a texture
    step: vec2<f32>, // texels for each of its pixels
    size: vec2<u32>,
    channels: u32,
    first: u32, // the box's first element
    strides: vec3<u32>, // across, down, and between channels
}

@group(0) @binding(2) var<uniform> p: Picture;

fn element(pixel: vec2<u32>, channel: u32) -> u32 {
    return p.first + pixel.x * p.strides.x + pixel.y * p.strides.y + channel * p.strides.z;
}

@id(0) override BYTES: bool = false;

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var picture: texture_2d<f32>;

fn filtered(centre_in: vec2<f32>) -> vec4<f32> {
    var centre = centre_in;
    let last = vec2<i32>(textureDimensions(picture, 0)) - 1;
    let reach = max(p.step, vec2<f32>(1.0));
    // Past the texture's end, its edge repeats.
    centre = clamp(centre, vec2<f32>(0.0), vec2<f32>(last));
    let low = max(vec2<i32>(floor(centre - reach)) + 1, vec2<i32>(0));
    let high = min(vec2<i32>(ceil(centre + reach)) - 1, last);
    var sum = vec4<f32>(0.0);
    var total = 0.0f;
    for (var y = low.y; y <= high.y; y++) {
        for (var x = low.x; x <= high.x; x++) {
            let weights = reach - abs(vec2<f32>(f32(x), f32(y)) - centre);
            sum += weights.x * weights.y * texel_or_zero(picture, vec2<i32>(x, y), 0);
            total += weights.x * weights.y;
        }
    }
    return sum / total;
}

@compute @workgroup_size(16, 4)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let pixel = gl_GlobalInvocationID.xy;
    if any(pixel >= p.size) {
        return;
    }
    var value = p.colours * filtered(p.corner + (vec2<f32>(pixel) + 0.5) * p.step - 0.5) + p.offset;
    if BYTES {
        value = clamp(round(value), vec4<f32>(0.0), vec4<f32>(255.0));
    }
    for (var c = 0u; c < p.channels; c++) {
        result[element(pixel, c)] = value[c];
    }
}

fn texel_or_zero(image: texture_2d<f32>, at: vec2<i32>, level: i32) -> vec4<f32> {
    let outside = any(vec2<u32>(at) >= textureDimensions(image, level));
    return select(textureLoad(image, at, level), vec4<f32>(), outside);
}
