@group(0) @binding(0) var<storage, read_write> data: array<i32>;
const N = 4u;
const TWICE = N * 2u;
const WRAPPED = 4294967293u;
const ROOT = 4.0f;
const THIRD = 1.0f / 3.0;

@compute @workgroup_size(8)
fn main() {
    data[TWICE] = -2;
    data[1] = 4;
    return;
}
