@group(0) @binding(0) var<storage, read> floats: array<f32>;
@group(0) @binding(1) var<storage, read> quads: array<vec4<f32>>;
@group(1) @binding(0) var<storage, read_write> result: f32;

struct Push {
    at: i32,
}

@group(0) @binding(2) var<uniform> p: Push;

@compute @workgroup_size(8)
fn main() {
    result = floats[p.at] + quads[p.at].w;
}
