// Generated from shaders_glsl/clear.comp by `make regenerate`.

// Zeroes two buffers of 256 words each, in one workgroup. One invocation clears a word of both.

@group(0) @binding(0) var<storage, read_write> first: array<u32>;
@group(0) @binding(1) var<storage, read_write> second: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    first[gl_GlobalInvocationID.x] = 0u;
    second[gl_GlobalInvocationID.x] = 0u;
}
