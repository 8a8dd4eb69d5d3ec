@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    const FIRST = 1i;
    const SECOND = FIRST + 1;
    var n: i32;
    switch data[0] {
        case 0: {
            n = data[1];
            let own = 3i;
            data[2] = n * own;
        }
        case 1: {
            n = data[SECOND];
            data[3] = n;
        }
        default: {
        }
    }
}
