@id(0) override DEPTH: u32 = 32u;
override tile_length: u32 = DEPTH * 2u;
var<workgroup> tile: array<u32, tile_length>;
var<workgroup> row: array<u32, DEPTH>;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@id(1) override local_size_x: u32 = 1u;

@compute @workgroup_size(local_size_x)
fn main(@builtin(local_invocation_index) gl_LocalInvocationIndex: u32) {
    tile[gl_LocalInvocationIndex] = data[0];
    workgroupBarrier();
    data[1] = tile[at_run_time_i32(5)] + row[data[2]] + u32(i32(DEPTH * 2u));
}

fn at_run_time_i32(value: i32) -> i32 {
    return value;
}
