@group(0) @binding(0) var<storage, read_write> data: array<i32>;

fn next(n: ptr<function, i32>) -> i32 {
    (*n)++;
    return *n;
}

@compute @workgroup_size(8)
fn main() {
    var n = data[0];
    let other = data[1];
    let earlier = other + n;
    let next_result = next(&n);
    data[2] = earlier + next_result;
    let next_result_2 = next(&n);
    n += next_result_2;
    loop {
        let next_result = next(&n);
        if next_result >= 9 {
            break;
        }
        data[n] = 0;
    }
    if n == 1 {
        data[3] = 1;
    } else {
        let next_result = next(&n);
        if next_result == 2 {
            data[3] = 2;
        }
    }
}
