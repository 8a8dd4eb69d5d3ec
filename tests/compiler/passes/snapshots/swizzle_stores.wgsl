@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;

@compute @workgroup_size(8)
fn main() {
    var v = data[0];
    v = vec4<f32>(v.yx, v.zw);
    let value = v.bgr + vec3<f32>(1.0);
    v.b = value.x;
    v.g = value.y;
    v.r = value.z;
    let index = i32(v.x);
    let value_2 = v.xx;
    data[index].z = value_2.x;
    data[index].w = value_2.y;
}
