@group(0) @binding(0) var<storage, read_write> data: array<f32>;

fn put_float(at: i32, x: f32) {
    data[at] = x;
}

fn put_vec2(at: i32, v: vec2<f32>) {
    put_float(at, v.x + v.y);
}

fn put_float_array_bool(at: i32, xs: array<f32, 2>, first: bool) {
    put_float(at, xs[i32(!first)]);
}

@compute @workgroup_size(8)
fn main() {
    put_vec2(0, vec2<f32>(data[1]));
    put_float_array_bool(1, array<f32, 2>(data[2], 1.0), data[0] > 0.0);
}
