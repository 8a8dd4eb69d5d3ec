@group(0) @binding(0) var<storage, read_write> data: array<i32>;

struct Key {
    weight: f32,
    tags: array<i32, 2>,
}

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) gl_LocalInvocationIndex: u32) {
    let n = data[0];
    let v = (vec2<i32>(n, data[1]) >> vec2<u32>(u32(n))) & vec2<i32>(7);
    let m = columnwise_add_mat2x2_f32(mat2x2<f32>(vec2<f32>(v), vec2<f32>(v)) * -1.0, 1.0);
    let key = Key(m[0].x, array<i32, 2>(n, n));
    data[2] = i32(equal_Key(key, Key(1.0, array<i32, 2>(1, 2)))) + i32(any(v != v.yx) != !(key.weight == 0.0));
    data[3] = mod_i32(n, v.x) + i32(n % 2 == 0) + i32(gl_LocalInvocationIndex) % 3;
}

fn equal_int_array(a: array<i32, 2>, b: array<i32, 2>) -> bool {
    for (var i = 0u; i < 2u; i++) {
        if a[i] != b[i] {
            return false;
        }
    }
    return true;
}

fn equal_Key(a: Key, b: Key) -> bool {
    if !(a.weight == b.weight) {
        return false;
    }
    if !equal_int_array(a.tags, b.tags) {
        return false;
    }
    return true;
}

fn columnwise_add_mat2x2_f32(a: mat2x2<f32>, b: f32) -> mat2x2<f32> {
    return mat2x2<f32>(a[0] + b, a[1] + b);
}

fn mod_i32(x: i32, y: i32) -> i32 {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != 0) & ((rest ^ y) < 0));
}
