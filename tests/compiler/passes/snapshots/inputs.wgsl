@group(0) @binding(0) var<storage, read_write> data: array<i32>;

fn row(gl_WorkGroupID: vec3<u32>) -> u32 {
    return gl_WorkGroupID.y;
}

@compute @workgroup_size(8 * 4)
fn main(
    @builtin(local_invocation_index) gl_LocalInvocationIndex: u32,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(subgroup_id) gl_SubgroupID: u32,
) {
    let gl_LocalInvocationID = vec3<u32>(gl_LocalInvocationIndex % 8u, gl_LocalInvocationIndex / 8u % 4u, gl_LocalInvocationIndex / 8u / 4u);
    data[row(gl_WorkGroupID) + gl_LocalInvocationID.y] = i32(gl_SubgroupID);
}
