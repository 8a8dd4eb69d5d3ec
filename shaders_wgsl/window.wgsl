// Generated from shaders_glsl/window.comp by `make regenerate`.

// Pooling and interpolation along two axes of a tensor of any strides. The walk's `other` and
// `extra` are the rows of the tables that describe the window on the outer and the inner axis.
// One invocation computes four elements that have the same window.

// Strides and origins count elements, and their components are (result, source, other, extra).
struct Walk {
    origin: vec4<i32>,
    lane_strides: vec4<i32>,
    strides: array<vec4<i32>, 4>, // of the axes that are in `sizes`, the fastest first
    outer_strides: vec4<i32>, // of the slowest axis, whose size follows from `count`
    sizes: vec4<u32>,
    rank: u32, // how many of `sizes` are in use
    lanes: i32, // the length of the lane axis
    band: u32, // quads of lanes that neighbouring invocations take, before any other axis moves
    bands: u32,
    count: u32, // invocations in one band
}

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Place {
    result: vec4<i32>,
    source: vec4<i32>,
    other: vec4<i32>,
    extra: vec4<i32>,
    lanes: i32,
}

// Integer division is slow enough to limit a copy, and most walks have a band or bands of 1.
fn divide(value: u32, divisor: u32) -> u32 {
    if divisor == 1u {
        return value;
    }
    return value / divisor;
}

fn locate(walk: Walk, index: u32, band: u32) -> Place {
    var rest = divide(index, walk.band);
    let first_lane = 4 * i32(band * walk.band + index - rest * walk.band);
    var at = walk.origin + first_lane * walk.lane_strides;
    if 0u < walk.rank {
        let above = rest / walk.sizes[0u];
        at += i32(rest - above * walk.sizes[0u]) * walk.strides[0u];
        rest = above;
    }
    if 1u < walk.rank {
        let above = rest / walk.sizes[1u];
        at += i32(rest - above * walk.sizes[1u]) * walk.strides[1u];
        rest = above;
    }
    if 2u < walk.rank {
        let above = rest / walk.sizes[2u];
        at += i32(rest - above * walk.sizes[2u]) * walk.strides[2u];
        rest = above;
    }
    if 3u < walk.rank {
        let above = rest / walk.sizes[3u];
        at += i32(rest - above * walk.sizes[3u]) * walk.strides[3u];
        rest = above;
    }
    at += i32(rest) * walk.outer_strides;

    let lanes = min(walk.lanes - first_lane, 4);
    let lane = vec4<i32>(0, min(vec3<i32>(1, 2, 3), vec3<i32>(lanes - 1)));
    let apart = walk.lane_strides;
    return Place(at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w, lanes);
}

// This invocation's place in a launch by launch_walk(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
fn own_place(walk: Walk, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Place {
    let group = gl_WorkGroupID.x;
    let block = divide(group, walk.bands);
    let index = block * 256u + gl_LocalInvocationID.x;
    var place = locate(walk, index, group - block * walk.bands);
    if index >= walk.count {
        place.lanes = 0;
    }
    return place;
}

fn in_use(lanes: i32) -> vec4<bool> {
    return vec4<i32>(0, 1, 2, 3) < vec4<i32>(lanes);
}

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

fn store_result(place: Place, value: vec4<f32>) {
    result[place.result.x >> 2u] = select(vec4<f32>(0.0), value, in_use(place.lanes));
}

fn load_source(at: vec4<i32>) -> vec4<f32> {
    return source[at.x >> 2u];
}

const MAX = 0i;
const AVERAGE = 1i;
const WEIGHTED = 2i;
@id(0) override KIND: i32 = 0;

// A window's first position, and its number of taps.
@group(0) @binding(2) var<storage, read> spans: array<vec2<i32>>;
// Rows of `width`: a weight for each tap, or for an average the factor of their sum.
@group(0) @binding(3) var<storage, read> weights: array<f32>;

struct Sizes {
    walk: Walk,
    strides: vec2<i32>, // of the two axes in the source
    steps: vec2<i32>, // positions from tap to tap
    width: i32,
    fill: f32, // the result of an empty window
}

@group(0) @binding(4) var<uniform> p: Sizes;

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/walk.py.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let place = own_place(p.walk, gl_LocalInvocationID, gl_WorkGroupID);
    if place.lanes <= 0 {
        return;
    }
    let outer = spans[place.other.x];
    let inner = spans[place.extra.x];
    if outer.y == 0 || inner.y == 0 {
        store_result(place, vec4<f32>(p.fill));
        return;
    }

    let corner = place.source + outer.x * p.strides.x + inner.x * p.strides.y;
    let apart = p.steps * p.strides;
    let rows = vec2<i32>(place.other.x, place.extra.x) * p.width;
    var total: vec4<f32>;
    if KIND == MAX {
        total = load_source(corner);
    } else {
        total = vec4<f32>(0.0);
    }
    for (var i = 0i; i < outer.y; i++) {
        for (var j = 0i; j < inner.y; j++) {
            let value = load_source(corner + i * apart.x + j * apart.y);
            if KIND == MAX {
                total = max(total, value);
            } else if KIND == AVERAGE {
                total += value;
            } else {
                total += weights[rows.x + i] * weights[rows.y + j] * value;
            }
        }
    }
    if KIND == AVERAGE {
        total *= weights[rows.x] * weights[rows.y];
    }
    store_result(place, total);
}
