// Generated from shaders_glsl/merge_runs.comp by `make regenerate`.

// One pass of a stable merge sort along lines: every `ways` sorted runs become one, of which the
// first `kept` elements are stored. Only a line's last run may be short. One invocation finds the
// rank of one element, by a binary search in each of the other runs.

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

@group(0) @binding(3) var<uniform> p: array<vec4<u32>, 2>;

// How many of the run that begins at `first` come before `key`.
fn count_before(line: Line, first: u32, key: i32, wins_ties: bool) -> u32 {
    var low = first;
    var high = min(first + p[1u].y, p[0u].w);
    while low < high {
        let middle = (low + high) / 2u;
        let other = key_at(line.source + middle * p[0u].z);
        if precedes(other, key) || (wins_ties && other == key) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low - first;
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    if gl_GlobalInvocationID.x >= p[0u].x {
        return;
    }
    let line = own_line(load_p_Lines(0u), gl_GlobalInvocationID);
    let at = line.source + line.place * p[0u].z;
    let key = key_at(at);
    let own = line.place / p[1u].y;
    let merged = own / p[1u].z;
    let end = min((merged + 1u) * p[1u].z, (p[0u].w + p[1u].y - 1u) / p[1u].y);
    var rank = line.place - own * p[1u].y;
    for (var run = merged * p[1u].z; run < end && rank < p[1u].w; run++) {
        if run != own {
            rank += count_before(line, run * p[1u].y, key, run < own);
        }
    }
    if rank >= p[1u].w {
        return;
    }
    let to = line.result + (merged * p[1u].w + rank) * p[0u].z;
    result[to] = source[at];
    result_positions[to] = position_at(at, line.place);
}

fn load_p_Lines(at: u32) -> Lines {
    return Lines(p[at].x, p[at].y, p[at].z, p[at].w, p[at + 1u].x);
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}
