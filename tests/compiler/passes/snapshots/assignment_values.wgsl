@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    var i = data[0];
    var b: i32;
    let old = i;
    i++;
    b = 2;
    data[old] = b;
    let index = b;
    let value = data[index] + 3;
    data[index] = value;
    i--;
    data[1] = value * i;
}
