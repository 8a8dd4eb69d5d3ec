@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main(
    @builtin(local_invocation_index) gl_LocalInvocationIndex: u32,
    @builtin(subgroup_size) gl_SubgroupSize: u32,
    @builtin(subgroup_invocation_id) gl_SubgroupInvocationID: u32,
) {
    let total = subgroupAdd(data[0]) + subgroup_scan_max_i32(data[1], i32(-2147483648), 0u, gl_SubgroupInvocationID + 1u, gl_SubgroupSize);
    if subgroupBroadcastFirst(gl_LocalInvocationIndex) == gl_LocalInvocationIndex && bool(subgroupShuffle(u32(total > 0), 1u)) {
        data[2] = total;
    }
}

fn subgroup_scan_max_i32(value: i32, identity: i32, first: u32, end: u32, size: u32) -> i32 {
    let ballot = subgroupBallot(true);
    var total = identity;
    for (var lane = 0u; lane < size; lane++) {
        let other = subgroupShuffle(value, lane);
        if lane >= first && lane < end && extractBits(ballot[lane / 32u], lane % 32u, 1u) != 0u {
            total = max(total, other);
        }
    }
    return total;
}
