// Generated from shaders_glsl/half_output.comp by `make regenerate`.

// Rounds a dense float32 tensor to float16, on any device. One invocation converts four elements.
//
// It works on bits, since WGSL's own conversion may round either way, and leaves open what becomes
// of a value beyond the largest half.

@group(0) @binding(0) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> result: array<vec2<u32>>;

const LEAST_NORMAL = 0x38800000u; // This and the next are bits of a float32.
const INFINITE = 0x7f800000u;

fn nearest_halves(bits: vec4<u32>) -> vec4<u32> {
    let size = bits & vec4<u32>(2147483647u);
    let ties_to_even = 0xfffu + ((size >> vec4<u32>(13u)) & vec4<u32>(1u));
    let normal = min(((size + ties_to_even) >> vec4<u32>(13u)) - 114688u, vec4<u32>(31744u));
    let subnormal = vec4<u32>(round(bitcast<vec4<f32>>(min(size, vec4<u32>(LEAST_NORMAL))) * 16777216.0));
    let number = select(normal, subnormal, size < vec4<u32>(LEAST_NORMAL));
    return select(number, vec4<u32>(32256u), size > vec4<u32>(INFINITE)) | ((bits >> vec4<u32>(16u)) & vec4<u32>(32768u));
}

const gl_WorkGroupSize = vec3<u32>(256u, 1u, 1u);

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(num_workgroups) gl_NumWorkGroups: vec3<u32>,
) {
    let at = gl_WorkGroupID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if at >= u32(i32(arrayLength(&source))) {
        return;
    }
    let halves = nearest_halves(source[at]);
    result[at] = halves.xz | (halves.yw << vec2<u32>(16u));
}
