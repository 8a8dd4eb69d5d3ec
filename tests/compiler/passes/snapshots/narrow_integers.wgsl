@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    var a = u32(data[0]) & 0xffu;
    var b = signed_bits_i32(data[1], 0u, 16u);
    a = (a + 1u) & 0xffu;
    b = signed_bits_i32(signed_bits_i32(b * b, 0u, 16u) + i32(a), 0u, 16u);
    data[2] = i32(a >> 1u) + b + signed_bits_vec4_i32(vec4<i32>(data[3]) >> vec4<u32>(0u, 8u, 16u, 24u), 0u, 8u).y;
}

fn signed_bits_i32(x: i32, offset: u32, count: u32) -> i32 {
    let field = (x << u32(32u - offset - count)) >> u32(32u - count);
    return select(field, i32(), count == 0u);
}

fn signed_bits_vec4_i32(x: vec4<i32>, offset: u32, count: u32) -> vec4<i32> {
    let field = (x << vec4<u32>(32u - offset - count)) >> vec4<u32>(32u - count);
    return select(field, vec4<i32>(), count == 0u);
}
