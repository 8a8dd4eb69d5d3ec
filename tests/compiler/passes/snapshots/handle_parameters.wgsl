@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
@group(0) @binding(1) var first: texture_2d<f32>;
@group(0) @binding(2) var second: texture_2d<f32>;

fn corner(x: i32) -> vec4<f32> {
    return textureLoad(first, vec2<i32>(x, 0), 0);
}

fn corner_2(x: i32) -> vec4<f32> {
    return textureLoad(second, vec2<i32>(x, 0), 0);
}

@compute @workgroup_size(8)
fn main() {
    data[0] = corner(0) + corner_2(1) + corner(2);
}
