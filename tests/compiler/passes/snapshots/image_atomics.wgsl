struct CountsImage {
    size: vec3<u32>,
    row_length: u32,
    texels: array<atomic<u32>>,
}

@group(0) @binding(0) var<storage, read_write> counts: CountsImage;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    counts_atomicAdd(vec3<i32>(mod_vec2_i32(vec2<i32>(gl_GlobalInvocationID.xy), vec2<i32>(counts.size.xy)), 0), 1u);
}

fn counts_atomicAdd(at: vec3<i32>, value: u32) -> u32 {
    let place = vec3<u32>(at);
    if any(place >= counts.size) {
        return 0u;
    }
    return atomicAdd(&counts.texels[(place.z * counts.size.y + place.y) * counts.row_length + place.x], value);
}

fn mod_vec2_i32(x: vec2<i32>, y: vec2<i32>) -> vec2<i32> {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != vec2<i32>()) & ((rest ^ y) < vec2<i32>()));
}
