@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main(
    @builtin(local_invocation_index) gl_LocalInvocationIndex: u32,
    @builtin(subgroup_size) gl_SubgroupSize: u32,
    @builtin(subgroup_invocation_id) gl_SubgroupInvocationID: u32,
) {
    let total = subgroupAdd(data[0]) + subgroup_scan_max_int(data[1], 0u, gl_SubgroupInvocationID + 1u, gl_SubgroupSize);
    if subgroupBroadcastFirst(gl_LocalInvocationIndex) == gl_LocalInvocationIndex && bool(subgroupShuffle(u32(total > 0), 1u)) {
        data[2] = total;
    }
}

fn subgroup_scan_max_int(value: i32, first: u32, end: u32, size: u32) -> i32 {
    let active_lanes = subgroupBallot(true);
    var total = i32(-2147483648);
    for (var i = 0u; i < size; i++) {
        let other = subgroupShuffle(value, i);
        if i >= first && i < end && ballot_bit(active_lanes, i) {
            total = max(total, other);
        }
    }
    return total;
}

fn ballot_bit(ballot: vec4<u32>, lane: u32) -> bool {
    return extractBits(ballot[lane / 32u % 4u], lane % 32u, 1u) != 0u;
}
