@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) gl_LocalInvocationIndex: u32) {
    if gl_LocalInvocationIndex == 0u {
        data[0] = 1;
    }
    storageBarrier();
    workgroupBarrier();
    data[1] = data[0];
}
