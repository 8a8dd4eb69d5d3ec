@group(0) @binding(0) var table: texture_2d<f32>;
@group(0) @binding(1) var lines: texture_storage_2d_array<rgba8unorm, write>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let at = vec2<i32>(gl_GlobalInvocationID.xy);
    if at.y < vec3<i32>(vec3<u32>(textureDimensions(lines), textureNumLayers(lines))).xz.y {
        textureStore(lines, vec2<i32>(at.x, 0), at.y, textureLoad(table, place_in_rows(at.x, vec2<i32>(textureDimensions(table, 0))), 0));
    }
}

fn place_in_rows(index: i32, size: vec2<i32>) -> vec2<i32> {
    return vec2<i32>(vec2(u32(index) % u32(size.x), u32(index) / u32(size.x)));
}
