// Generated from shaders_glsl/search_sorted.comp by `make regenerate`.

// A binary search in `source`, a vector in ascending order. One invocation finds how many of its
// elements are at most one number, which is `first` plus the invocation's own.

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;
@group(0) @binding(2) var<uniform> p: array<vec4<u32>, 2>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let own = gl_GlobalInvocationID.x;
    if own >= p[0u].x {
        return;
    }
    let number = f32(i32(p[1u].y) + i32(own));
    var low = 0u;
    var high = p[0u].w;
    while low < high {
        let middle = low + (high - low) / 2u;
        if source[middle] <= number {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    result[own] = f32(low);
}
