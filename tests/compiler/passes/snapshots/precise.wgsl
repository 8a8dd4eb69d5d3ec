@group(0) @binding(0) var<storage, read_write> data: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(num_workgroups) gl_NumWorkGroups: vec3<u32>) {
    opaque_zero = gl_NumWorkGroups.z >> 31u;
    let product = precise_float(data[0] * data[1]);
    let sum = precise_float(product + data[2]);
    data[3] = precise_float(sum * 2.0);
}

var<private> opaque_zero: u32;

fn precise_float(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ opaque_zero);
}
