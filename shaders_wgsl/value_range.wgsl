// Generated from shaders_glsl/value_range.comp by `make regenerate`.

// The range of `count` floats. An invocation takes every `stride`-th vec4.

// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

// `first`, where it is sure that `first + reach` is below `length`. A browser clamps each index into
// shared memory that it cannot prove to be in range within its function. This one clamp is that
// proof for all of them, so they stay constant offsets, and neighbouring loads can merge.

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
fn clear_padding(value: vec4<f32>, c4: u32, channels: u32) -> vec4<f32> {
    return select(vec4<f32>(0.0), value, vec4<u32>(0u, 1u, 2u, 3u) + 4u * c4 < vec4<u32>(channels));
}

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

@group(0) @binding(15) var<storage, read_write> measured: array<atomic<u32>>;

const SIGN = 0x80000000u;

var<workgroup> workgroup_range: array<atomic<u32>, 2>;

// As unsigned integers, negative floats grow with their size. As signed ones, positive floats do.
var<private> own_least: u32 = SIGN;
var<private> own_largest: i32 = 0;

fn add_to_range(values: vec4<f32>) {
    own_least = max(own_least, bitcast<u32>(values[0u]));
    own_largest = max(own_largest, bitcast<i32>(values[0u]));
    own_least = max(own_least, bitcast<u32>(values[1u]));
    own_largest = max(own_largest, bitcast<i32>(values[1u]));
    own_least = max(own_least, bitcast<u32>(values[2u]));
    own_largest = max(own_largest, bitcast<i32>(values[2u]));
    own_least = max(own_least, bitcast<u32>(values[3u]));
    own_largest = max(own_largest, bitcast<i32>(values[3u]));
}

// All of the workgroup must call this.
fn finish_range(at: u32, gl_LocalInvocationIndex: u32) {
    let side = gl_LocalInvocationIndex;
    if side < 2u {
        atomicStore(&workgroup_range[side], 0u);
    }
    workgroupBarrier();
    atomicMax(&workgroup_range[0u], own_least - SIGN);
    atomicMax(&workgroup_range[1u], u32(own_largest));
    workgroupBarrier();
    if side >= 2u {
        return;
    }
    var reach = atomicLoad(&workgroup_range[side]);
    if reach > 0u {
        atomicMax(&measured[at + side], reach);
    }
}

@group(0) @binding(0) var<storage, read> source: array<vec4<f32>>;

struct Sizes {
    count: u32,
    stride: u32,
    measured_at: u32,
}

@group(0) @binding(16) var<uniform> p: Sizes;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(local_invocation_index) gl_LocalInvocationIndex: u32,
) {
    for (var i = gl_GlobalInvocationID.x; 4u * i < p.count; i += p.stride) {
        add_to_range(clear_padding(source[i], i, p.count));
    }
    finish_range(p.measured_at, gl_LocalInvocationIndex);
}
