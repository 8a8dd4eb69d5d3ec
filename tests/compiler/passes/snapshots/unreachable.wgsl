@group(0) @binding(0) var<storage, read_write> data: array<i32>;
const WIDE = false;
var<private> start: i32 = 3;

@compute @workgroup_size(8)
fn main() {
    let old = start;
    start++;
    data[1] = old;
}
