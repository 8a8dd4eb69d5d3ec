@group(0) @binding(0) var<storage, read_write> data: array<i32>;

fn below(n_in: i32) -> i32 {
    var n = n_in;
    while true {
        n -= 3;
        if n < 0 {
            return n;
        }
    }
    return i32();
}

@compute @workgroup_size(8)
fn main() {
    data[0] = below(data[1]);
}
