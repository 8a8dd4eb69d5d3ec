@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;

@compute @workgroup_size(8)
fn main() {
    let v = data[0];
    data[1] = clamp(v, vec4<f32>(0.0), vec4<f32>(6.0)) + mod_vec4_f32(v, vec4<f32>(2.0)) + select(v, -v, is_nan_vec4_f32(v));
    data[2] = vec4<f32>(atan2(v.y, v.x), inverseSqrt(v.z), f32(i32(countOneBits(pack2x16float(v.xy)))), v.x * v.y);
    data[1].x = f32(countOneBits(u32(data[1].y))) / 2147483648.0;
}

fn mod_vec4_f32(x: vec4<f32>, y: vec4<f32>) -> vec4<f32> {
    return x - y * floor(x / y);
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}
