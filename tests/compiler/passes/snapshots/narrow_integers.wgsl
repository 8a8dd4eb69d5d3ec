@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    var a = u32(data[0]) & 0xffu;
    var b = extractBits(data[1], 0u, 16u);
    a = (a + 1u) & 0xffu;
    b = extractBits(extractBits(b * b, 0u, 16u) + i32(a), 0u, 16u);
    data[2] = i32(a >> 1u) + b + extractBits(vec4<i32>(data[3]) >> vec4<u32>(0u, 8u, 16u, 24u), 0u, 8u).y;
}
