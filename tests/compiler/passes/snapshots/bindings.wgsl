@group(0) @binding(0) var<storage, read> floats: array<f32>;
@group(1) @binding(0) var<storage, read_write> result: f32;

struct Push {
    at: i32,
}

@group(0) @binding(1) var<uniform> p: Push;

@compute @workgroup_size(8)
fn main() {
    result = floats[p.at] + floats[u32(p.at) * 4u + 3u];
}
