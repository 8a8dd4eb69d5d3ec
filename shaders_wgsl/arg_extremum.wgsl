// Generated from shaders_glsl/arg_extremum.comp by `make regenerate`.

// One step toward the largest or smallest element of each line, and its position.
// One invocation finds the best of every `places`-th element, so that neighbours read together.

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

@group(0) @binding(2) var<storage, read_write> result_positions: array<i32>;

@id(0) override LARGEST: bool = true; // whether large values come first
@id(1) override NAN_IS_LARGE: bool = true;

// Keys are in a total order, which floats are not.

fn key_at(at: u32) -> i32 {
    let bits = bitcast<i32>(source[at]);
    let size = bits & 0x7fffffff;
    if size > 0x7f800000 {
        return select(-2147483647i, 0x7fffffffi, at_run_time_bool(NAN_IS_LARGE));
    }
    return select(size, -size, bits < 0);
}

fn precedes(a: i32, b: i32) -> bool {
    return select((a < b), a > b, LARGEST);
}

fn position_at(at: u32, index: u32) -> i32 {
    return i32(index);
}

@id(2) override LAST: bool = false; // which of equal elements wins

struct Sizes {
    lines: Lines,
}

@group(0) @binding(3) var<uniform> p: Sizes;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    if gl_GlobalInvocationID.x >= p.lines.count {
        return;
    }
    let line = own_line(p.lines, gl_GlobalInvocationID);
    var best = line.source + line.place * p.lines.inner;
    var best_key = key_at(best);
    var best_position = position_at(best, line.place);
    for (var i = line.place + p.lines.places; i < p.lines.source_size; i += p.lines.places) {
        let at = line.source + i * p.lines.inner;
        let key = key_at(at);
        let position = position_at(at, i);
        if precedes(key, best_key) || (key == best_key && (position > best_position) == LAST) {
            best = at;
            best_key = key;
            best_position = position;
        }
    }
    let to = line.result + line.place * p.lines.inner;
    result[to] = source[best];
    result_positions[to] = best_position;
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}
