@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;

@compute @workgroup_size(8)
fn main() {
    var v = data[0];
    let value = v.yx;
    v.x = value.x;
    v.y = value.y;
    let value_2 = v.bgr + vec3<f32>(1.0);
    v.b = value_2.x;
    v.g = value_2.y;
    v.r = value_2.z;
    let index = i32(v.x);
    let value_3 = v.xx;
    data[index].z = value_3.x;
    data[index].w = value_3.y;
}
