struct Settings {
    weights: array<vec4<f32>, 3>,
    @size(16) on: u32,
    n: i32,
}

@group(0) @binding(0) var<uniform> s: Settings;
@group(0) @binding(1) var<storage, read> blocks: array<u32>;
@group(0) @binding(2) var<storage, read_write> floats: array<f32>;

struct CountsBlock {
    total: atomic<u32>,
    signs: array<atomic<u32>>,
}

@group(0) @binding(3) var<storage, read_write> Counts: CountsBlock;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let i = gl_GlobalInvocationID.x;
    if s.on != 0u {
        floats[i] += s.weights[s.n].x * unpack2x16float(blocks[i * 2u])[0u];
    }
    store_floats_vec2(i * 2u, vec2<f32>(f32(load_blocks_uint8(i * 8u + u32(s.n) + 2u))));
    let previous = atomicAdd(&Counts.total, 1u);
    store_signs_int8(previous, -1);
}

fn load_blocks_uint8(at: u32) -> u32 {
    return extractBits(blocks[at / 4u], at % 4u * 8u, 8u);
}

fn store_floats_vec2(at: u32, value: vec2<f32>) {
    floats[at] = value[0];
    floats[at + 1u] = value[1];
}

fn store_signs_int8(at: u32, value: i32) {
    let shift = at % 4u * 8u;
    atomicAnd(&Counts.signs[at / 4u], insertBits(0xffffffffu, u32(value), shift, 8u));
    atomicOr(&Counts.signs[at / 4u], insertBits(0u, u32(value), shift, 8u));
}
