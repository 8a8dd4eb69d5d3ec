// Generated from shaders_glsl/picture_output.comp by `make regenerate`.

// Turns a box of a tensor, laid out as picture.glsl says, into rows of RGBA bytes.
// One invocation computes a pixel.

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

@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> pixels: array<u32>;

@compute @workgroup_size(16, 4)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let pixel = gl_GlobalInvocationID.xy;
    if any(pixel >= p.size) {
        return;
    }
    var value = vec4<f32>(0.0);
    for (var c = 0u; c < p.channels; c++) {
        value[c] = source[element(pixel, c)];
    }
    pixels[pixel.y * p.size.x + pixel.x] = pack4x8unorm(p.colours * value + p.offset);
}
