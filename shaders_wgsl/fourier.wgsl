// Generated from shaders_glsl/fourier.comp by `make regenerate`.

// One pass of Stockham's FFT along lines, of any radix. An element is one real number, or the real
// and the imaginary part side by side.
// One invocation computes one element, as a sum of `radix` others times roots of unity.

@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;

struct Lines {
    count: u32, // of all invocations
    places: u32, // invocations on one line
    inner: u32,
    source_size: u32,
    result_size: u32,
}

// A line's element i is `i * inner` past its start.
struct Line {
    source: u32,
    result: u32,
    outer: u32,
    place: u32, // of this invocation on it
}

// Neighbouring invocations take neighbouring lines, and then neighbouring places.
fn own_line(lines: Lines, gl_GlobalInvocationID: vec3<u32>) -> Line {
    let row = gl_GlobalInvocationID.x / lines.inner;
    let across = gl_GlobalInvocationID.x - row * lines.inner;
    let outer = row / lines.places;
    return Line(outer * lines.source_size * lines.inner + across, outer * lines.result_size * lines.inner + across, outer, row - outer * lines.places);
}

@id(0) override SOURCE_PARTS: u32 = 2u;
@id(1) override RESULT_PARTS: u32 = 2u;
// Whether the source is the first half of a real signal's spectrum, and the rest its mirror image.
@id(2) override MIRRORED: bool = false;

// The roots of unity, then any factors for the source's and for the result's elements.
@group(0) @binding(2) var<storage, read> table: array<vec2<f32>>;
@group(0) @binding(3) var<uniform> p: array<vec4<u32>, 3>;

fn multiply(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let product = precise_vec2(precise_vec2(precise_float(a.x) * precise_vec2(b)) + precise_vec2(precise_float(a.y) * vec2<f32>(-precise_float(b.y), precise_float(b.x))));
    return product;
}

fn element(line: Line, index: u32) -> vec2<f32> {
    let mirror = MIRRORED && 2u * index > p[2u].x;
    let stored_at = select(index, p[2u].x - index, mirror);
    if index >= p[2u].x || stored_at >= p[0u].w {
        return vec2<f32>(0.0);
    }
    let at = SOURCE_PARTS * (line.source + stored_at * p[0u].z);
    var x = vec2<f32>(source[at], 0.0);
    if SOURCE_PARTS == 2u {
        x.y = source[at + 1u] * f32(select(1i, -1i, mirror));
    }
    if p[2u].y == 0u {
        return x;
    } else {
        return multiply(x, table[p[2u].y + index]);
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>,
    @builtin(num_workgroups) gl_NumWorkGroups: vec3<u32>,
) {
    opaque_zero = gl_NumWorkGroups.z >> 31u;
    if gl_GlobalInvocationID.x >= p[0u].x {
        return;
    }
    let line = own_line(load_p_Lines(0u), gl_GlobalInvocationID);
    let period = p[1u].w * p[1u].z;
    let first = line.place / period * p[1u].w + line.place % p[1u].w;
    let apart = p[1u].y / p[1u].z;
    let turn = line.place % period * (p[1u].y / period);

    var total = precise_vec2(element(line, first));
    var root = 0u;
    for (var i = 1u; i < p[1u].z; i++) {
        root += turn;
        if root >= p[1u].y {
            root -= p[1u].y;
        }
        total = precise_vec2(total + precise_vec2(multiply(precise_vec2(element(line, first + i * apart)), table[root])));
    }
    if p[2u].z != 0u {
        total = precise_vec2(multiply(total, table[p[2u].z + line.place]));
    }
    total = precise_vec2(total * bitcast<f32>(p[2u].w));
    result[RESULT_PARTS * gl_GlobalInvocationID.x] = total.x;
    if RESULT_PARTS == 2u {
        result[2u * gl_GlobalInvocationID.x + 1u] = total.y;
    }
}

var<private> opaque_zero: u32;

fn precise_float(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ opaque_zero);
}

fn precise_vec2(value: vec2<f32>) -> vec2<f32> {
    return bitcast<vec2<f32>>(bitcast<vec2<u32>>(value) ^ vec2<u32>(opaque_zero));
}

fn load_p_Lines(at: u32) -> Lines {
    return Lines(p[at].x, p[at].y, p[at].z, p[at].w, p[at + 1u].x);
}
