@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
@group(0) @binding(1) var layers: texture_2d_array<f32>;
@group(0) @binding(4) var layers_sampler: sampler;
@group(0) @binding(2) var line: texture_storage_1d<r32float, read>;
@group(0) @binding(3) var volume: texture_storage_3d<rgba32float, write>;

@compute @workgroup_size(8)
fn main() {
    textureStore(volume, vec3<i32>(textureDimensions(volume)) - 1, textureSampleLevel(layers, layers_sampler, data[0].xy, i32(round(data[0].z)), 0.0));
    data[1] = textureLoad(line, 3) + textureLoad(layers, vec3<i32>(data[2].xyz).xy, vec3<i32>(data[2].xyz).z, 0);
}
