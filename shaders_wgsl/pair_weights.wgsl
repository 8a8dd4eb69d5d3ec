// Generated from shaders_glsl/pair_weights.comp by `make regenerate`.

// Makes the weights of conv_tiled.comp's paired products from the plain float16 matrix, so that an
// export need not hold both. Each column is divided by its scale, which is a power of two, and a
// word of the result holds an even row's weight and that of the row after.
// One invocation converts four columns of two rows.

@group(0) @binding(0) var<storage, read_write> result: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read> source: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read> scales: array<vec4<u32>>;

struct Sizes {
    quads: u32, // in a row
}

@group(0) @binding(3) var<uniform> p: Sizes;

fn weights_at(row: u32, quad: u32) -> vec4<f32> {
    let words = source[row * p.quads + quad];
    // The reciprocal by its exponent, since a GPU's division need not be exact.
    let factors = bitcast<vec4<f32>>(0x7f000000u - scales[quad]);
    return factors * vec4<f32>(unpack2x16float(words.x), unpack2x16float(words.y));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    let quad = gl_GlobalInvocationID.x;
    let pair = gl_GlobalInvocationID.y;
    if quad >= p.quads {
        return;
    }
    let even = weights_at(2u * pair, quad);
    let odd = weights_at(2u * pair + 1u, quad);
    var words: vec4<u32>;
    for (var i = 0i; i < 4; i++) {
        words[i] = pack2x16float(vec2<f32>(even[i], odd[i]));
    }
    result[pair * p.quads + quad] = words;
}
