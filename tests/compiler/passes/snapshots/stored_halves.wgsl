@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let i = gl_GlobalInvocationID.x;
    store_y_f16vec4(i * 2u, round_to_half_vec4(vec4<f32>(1.0, 2.0, 3.0, 4.0) * load_x_float16(i)));
}

fn load_x_float16(at: u32) -> f32 {
    return unpack2x16float(x[at / 2u])[at % 2u];
}

fn store_y_f16vec4(at: u32, value: vec4<f32>) {
    y[at] = pack2x16float(value.xy);
    y[at + 1u] = pack2x16float(value.zw);
}

fn round_to_half_float(value: f32) -> f32 {
    return unpack2x16float(pack2x16float(vec2<f32>(value, 0.0))).x;
}

fn round_to_half_vec4(value: vec4<f32>) -> vec4<f32> {
    return vec4<f32>(round_to_half_float(value[0]), round_to_half_float(value[1]), round_to_half_float(value[2]), round_to_half_float(value[3]));
}
