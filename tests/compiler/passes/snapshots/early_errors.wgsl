@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
@id(0) override STRIDE: i32 = 0;
@id(1) override SCALE: f32 = 0.0;
override STEPS: i32 = 64 / select(STRIDE, 1i, STRIDE == 0);

@compute @workgroup_size(8)
fn main() {
    let table = array<f32, 2>(data[0].x, float_from_bits(0xff800000u));
    if STRIDE != 0 {
        data[at_run_time_i32(STEPS)].x = table[at_run_time_i32(STRIDE - 1)] * (1.0 / at_run_time_f32(SCALE)) + f32(i32(data[1].x) / at_run_time_i32(STRIDE));
    }
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn at_run_time_i32(value: i32) -> i32 {
    return value;
}

fn at_run_time_f32(value: f32) -> f32 {
    return value;
}
