@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    var shared_by_cases: i32;
    switch data[0] {
        case 0: {
            // Goes on.
            shared_by_cases = data[1];
            shared_by_cases = 5;
            data[2] = shared_by_cases;
        }
        case 1, 2: {
            shared_by_cases = 5;
            data[2] = shared_by_cases;
        }
        case 3: {
            data[3] = 3;
        }
        default: {
        }
    }
}
