@group(0) @binding(0) var<storage, read_write> light: f32;
@group(0) @binding(1) var map: texture_depth_2d;
@group(0) @binding(2) var less: sampler_comparison;

@compute @workgroup_size(1)
fn main() {
    light = textureSampleCompareLevel(map, less, vec2<f32>(0.5), light);
}
