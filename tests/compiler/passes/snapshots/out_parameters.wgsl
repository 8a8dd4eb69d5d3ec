@group(0) @binding(0) var<storage, read_write> data: array<i32>;

fn swap(a: ptr<function, i32>, b: ptr<function, i32>) {
    let kept = *a;
    *a = *b;
    *b = kept;
}

fn halve(n: i32, part: ptr<function, i32>) -> bool {
    *part = n / 2;
    return *part > 0;
}

@compute @workgroup_size(8)
fn main() {
    var a = data[0];
    var b = data[1];
    swap(&a, &b);
    let index = b;
    var b_2 = data[index];
    swap(&a, &b_2);
    data[index] = b_2;
    var part: i32;
    let result = halve(a, &part);
    data[2] = part;
    if result {
        data[3] = b;
    }
}
