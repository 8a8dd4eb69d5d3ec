@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
@id(0) override GAIN: f32 = 1.0;

@compute @workgroup_size(8)
fn main() {
    let gains = vec4<f32>(GAIN);
    let fixed_gains = vec4<f32>(1.0, 2.0, 3.0, 4.0);
    data[0] = data[1] * gains + at_run_time_vec4_f32(gains).x * 2.0;
}

fn at_run_time_vec4_f32(value: vec4<f32>) -> vec4<f32> {
    return value;
}
