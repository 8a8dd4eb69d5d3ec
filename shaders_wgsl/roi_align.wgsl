// Generated from shaders_glsl/roi_align.comp by `make regenerate`.

// RoiAlign: the mean of samples on a grid in each bin of a box.
// One invocation computes four channels of one bin.

// Strides and origins count elements, and their components are (result, source, other, extra).
struct StridedIterator {
    origin: vec4<i32>,
    lane_strides: vec4<i32>,
    strides: array<vec4<i32>, 6>, // of the axes that are in `sizes`, the fastest first
    outer_strides: vec4<i32>, // of the slowest axis, whose size follows from `count`
    sizes: array<vec3<u32>, 2>,
    rank: u32, // how many of `sizes` are in use
    lanes: i32, // the length of the lane axis
    band: u32, // quads of lanes that neighbouring invocations take, before any other axis moves
    bands: u32,
    count: u32, // invocations in one band
}

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Offsets {
    result: vec4<i32>,
    source: vec4<i32>,
    other: vec4<i32>,
    extra: vec4<i32>,
    lanes: i32,
}

// Integer division is slow enough to limit a copy, and most iterators have a band or bands of 1.
fn divide(value: u32, divisor: u32) -> u32 {
    if divisor == 1u {
        return value;
    }
    return value / divisor;
}

fn locate(iterator: StridedIterator, index: u32, band: u32) -> Offsets {
    var rest = divide(index, iterator.band);
    let first_lane = 4 * i32(band * iterator.band + index - rest * iterator.band);
    var at = iterator.origin + first_lane * iterator.lane_strides;
    if 0u < iterator.rank {
        let size = iterator.sizes[0u][0u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[0u];
        rest = above;
    }
    if 1u < iterator.rank {
        let size = iterator.sizes[0u][1u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[1u];
        rest = above;
    }
    if 2u < iterator.rank {
        let size = iterator.sizes[0u][2u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[2u];
        rest = above;
    }
    if 3u < iterator.rank {
        let size = iterator.sizes[1u][0u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[3u];
        rest = above;
    }
    if 4u < iterator.rank {
        let size = iterator.sizes[1u][1u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[4u];
        rest = above;
    }
    if 5u < iterator.rank {
        let size = iterator.sizes[1u][2u];
        let above = rest / size;
        at += i32(rest - above * size) * iterator.strides[5u];
        rest = above;
    }
    at += i32(rest) * iterator.outer_strides;

    let lanes = min(iterator.lanes - first_lane, 4);
    let lane = vec4<i32>(0, min(vec3<i32>(1, 2, 3), vec3<i32>(lanes - 1)));
    let apart = iterator.lane_strides;
    return Offsets(at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w, lanes);
}

// This invocation's place in a launch by launch_strided(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
fn own_offsets(
    iterator: StridedIterator,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) -> Offsets {
    let group = gl_WorkGroupID.x;
    let block = divide(group, iterator.bands);
    let index = block * 256u + gl_LocalInvocationID.x;
    var at = locate(iterator, index, group - block * iterator.bands);
    if index >= iterator.count {
        at.lanes = 0;
    }
    return at;
}

fn in_use(lanes: i32) -> vec4<bool> {
    return vec4<i32>(0, 1, 2, 3) < vec4<i32>(lanes);
}

// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;

fn store_result(at: Offsets, value_in: vec4<f32>) {
    var value = value_in;
    value = select(vec4<f32>(0.0), value, in_use(at.lanes));
    result[at.result.x >> 2u] = value;
}

@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

fn load_source(at: vec4<i32>) -> vec4<f32> {
    return source[at.x >> 2u];
}

@group(0) @binding(2) var<storage, read> other: array<vec4<f32>>;

fn load_other(at: vec4<i32>) -> vec4<f32> {
    return other[at.x >> 2u];
}

// Reading four channels of `source` between its pixels. Positions are (x, y, z) in pixels, with the
// centre of the first pixel at 0. The kernel first includes operands.glsl.

const NEAREST = 0i;
const LINEAR = 1i;
const CUBIC = 2i;
const ZEROS = 0i;
const BORDER = 1i;
const REFLECTION = 2i;
@id(10) override RANK: i32 = 2;
@id(11) override INTERPOLATION: i32 = 1;
@id(12) override PADDING: i32 = 0;
// Whether an image ends at the centres of its outer pixels, and not at their edges.
@id(13) override ALIGN_CORNERS: bool = false;

// The spatial axes of `source`. Those past RANK have a size of 1.
struct Image {
    size: vec3<i32>,
    strides: vec3<i32>,
}

fn reflected(position: vec3<f32>, size: vec3<f32>) -> vec3<f32> {
    let margin = select(0.5f, 0.0f, at_run_time_bool(ALIGN_CORNERS));
    let span = size - 1.0 + 2.0 * margin;
    let period = max(2.0 * span, vec3<f32>(1.0));
    return span - abs(mod_vec3_f32(position + margin, period) - span) - margin;
}

// Where the padding takes a position from. Zeros lie around the image, however far away it is.
fn padded(image: Image, position: vec3<f32>) -> vec3<f32> {
    let size = vec3<f32>(image.size);
    if PADDING == ZEROS {
        return clamp(position, vec3<f32>(-4.0), size + 4.0);
    }
    var chosen: vec3<f32>;
    if PADDING == REFLECTION {
        chosen = reflected(position, size);
    } else {
        chosen = position;
    }
    return clamp(chosen, vec3<f32>(0.0), size - 1.0);
}

fn pixel_at(image: Image, origin: vec4<i32>, position: vec3<f32>) -> vec4<f32> {
    var chosen: vec3<f32>;
    if INTERPOLATION == CUBIC {
        chosen = round(padded(image, position));
    } else {
        chosen = position;
    }
    let wanted = vec3<i32>(chosen);
    let inside = clamp(wanted, vec3<i32>(0), image.size - 1);
    let offset = inside * image.strides;
    let value = load_source(origin + offset.x + offset.y + offset.z);
    return select(value, vec4<f32>(0.0), PADDING == ZEROS && any(wanted != inside));
}

// Keys' kernel with a = -0.75 for a cubic, at distances of up to 2.
fn weight_at(d: vec3<f32>) -> vec3<f32> {
    if INTERPOLATION == LINEAR {
        return 1.0 - d;
    }
    let near = (1.25 * d - 2.25) * d * d + 1.0;
    let far = ((-0.75 * d + 3.75) * d - 6.0) * d + 3.0;
    return select(far, near, d < vec3<f32>(1.0));
}

fn interpolate(image: Image, origin: vec4<i32>, position_in: vec3<f32>) -> vec4<f32> {
    var position = position_in;
    // A cubic's padding applies to each of its taps.
    if INTERPOLATION != CUBIC || PADDING == ZEROS {
        position = padded(image, position);
    }
    if INTERPOLATION == NEAREST {
        return pixel_at(image, origin, round(position));
    }
    let bits = select(1i, 2i, at_run_time_bool(INTERPOLATION == CUBIC));
    let in_rank = at_run_time_vec3_i32(vec3<i32>(0, 1, 2)) < vec3<i32>(RANK);
    let first = select(vec3<f32>(0.0), floor(position) + 1.0 - f32(bits), in_rank);
    var total = vec4<f32>(0.0);
    for (var tap = 0i; tap < (1i << at_run_time_u32(u32(bits * RANK))); tap++) {
        let at = first + vec3<f32>((vec3<i32>(tap) >> at_run_time_vec3_u32(vec3<u32>(bits * at_run_time_vec3_i32(vec3<i32>(0, 1, 2))))) & vec3<i32>((1i << at_run_time_u32(u32(bits))) - 1));
        let weights = select(vec3<f32>(1.0), weight_at(abs(at - position)), in_rank);
        total += weights.x * weights.y * weights.z * pixel_at(image, origin, at);
    }
    return total;
}

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

// A GPU's quotient may be two units off in the last place, which makes floor(6.0 / 3.0) 1. This
// one is the nearest float. It divides the significands as integers, where no driver rounds.
fn rounded_quotient(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    let a_bits = bitcast<vec4<i32>>(a);
    let b_bits = bitcast<vec4<i32>>(b);
    let a_exponent = (a_bits >> vec4<u32>(23u)) & vec4<i32>(255);
    let b_exponent = (b_bits >> vec4<u32>(23u)) & vec4<i32>(255);
    var dividend = (a_bits & vec4<i32>(8388607)) | vec4<i32>(8388608);
    let divisor = (b_bits & vec4<i32>(8388607)) | vec4<i32>(8388608);
    let shift = vec4<i32>(dividend < divisor);
    dividend <<= vec4<u32>(shift);

    // The products wrap, but what is left of them is a few divisors at most.
    let inverse = 1.0 / vec4<f32>(divisor);
    let estimate = vec4<i32>(vec4<f32>(dividend) * inverse * 8388608.0);
    var rest = (dividend << vec4<u32>(23u)) - estimate * divisor;
    let correction = vec4<i32>(floor(vec4<f32>(rest) * inverse));
    rest -= correction * divisor;
    let significand = estimate + correction + vec4<i32>(2 * rest > divisor);

    let exponent = a_exponent - b_exponent - shift + 127;
    let bits = (((a_bits ^ b_bits) >> vec4<u32>(31u)) << vec4<u32>(31u)) | (((exponent - 1) << vec4<u32>(23u)) + significand);
    let largest = max(vec4<u32>(exponent - 1), max(vec4<u32>(a_exponent - 1), vec4<u32>(b_exponent - 1)));
    let all_normal = largest < vec4<u32>(254u);
    return choose(all_normal, bitcast<vec4<f32>>(bits), a / b);
}

// max(), min(), clamp() and sign() may each drop a NaN. So may a comparison that chooses one of its
// two sides, which a driver takes for max() or min().
fn maximum(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(a), a, choose(is_nan_vec4_f32(b), b, max(a, b)));
}

@group(0) @binding(3) var<storage, read> images: array<i32>; // which one each box is in
@group(0) @binding(4) var<storage, read_write> failure: atomic<u32>;

struct Boxes {
    image: Image,
    bins: vec2<i32>,
    batch: i32,
    batch_stride: i32,
    scale: f32,
    most_samples: f32, // the driver abandons an invocation that loops for longer
    failure_code: u32,
}

struct Bin {
    place: vec2<f32>, // in its box
    edges: vec4<f32>, // of that box, in pixels
    origin: vec4<i32>, // of the lanes' channels in `source`
}

fn own_bin(boxes: Boxes, at: Offsets) -> Bin {
    let row = at.extra.x / boxes.bins.x;
    let box = row / boxes.bins.y;
    let edges = precise_vec4(precise_vec4(load_other(at.other + vec4<i32>(0, 1, 2, 3))) * precise_float(boxes.scale));
    let image = clamp(images[box], 0, boxes.batch - 1);
    let place = vec2<f32>(f32(at.extra.x - row * boxes.bins.x), f32(row - box * boxes.bins.y));
    return Bin(place, edges, at.source + image * boxes.batch_stride);
}

fn size_of_bins(boxes: Boxes, extent: vec2<f32>) -> vec2<f32> {
    return rounded_quotient(extent.xyxy, vec4<f32>(boxes.bins.xyxy)).xy;
}

// Reports it if not.
fn can_visit(boxes: Boxes, samples: vec2<i32>) -> bool {
    let few = f32(samples.x) * f32(samples.y) <= boxes.most_samples;
    if !few {
        atomicMax(&failure, boxes.failure_code);
    }
    return few;
}

@id(0) override MAXIMUM: bool = false;
@id(1) override HALF_PIXEL: bool = true;

struct Sizes {
    iterator: StridedIterator,
    boxes: Boxes,
    samples: i32, // along each side of a bin, or 0 for one in each pixel
}

@group(0) @binding(5) var<uniform> p: Sizes;

// ONNX's maximum is over the four terms of the bilinear interpolation, and not over their sum.
fn largest_term(image: Image, origin: vec4<i32>, position_in: vec3<f32>) -> vec4<f32> {
    var position = position_in;
    position = padded(image, position);
    var largest = vec4<f32>(-3.402823466e+38);
    for (var tap = 0i; tap < 4; tap++) {
        let at = floor(position) + vec3<f32>(f32(tap & 1), f32(tap >> 1u), 0.0);
        let weights = weight_at(abs(at - position));
        largest = maximum(largest, weights.x * weights.y * pixel_at(image, origin, at));
    }
    return largest;
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(num_workgroups) gl_NumWorkGroups: vec3<u32>,
) {
    opaque_zero = gl_NumWorkGroups.z >> 31u;
    let at = own_offsets(p.iterator, gl_LocalInvocationID, gl_WorkGroupID);
    if at.lanes <= 0 {
        return;
    }
    let bin = own_bin(p.boxes, at);
    let image = p.boxes.image;
    let edges = precise_vec4(bin.edges - select(0.0f, 0.5f, at_run_time_bool(HALF_PIXEL)));
    let extent = select(precise_vec2(max(precise_vec2(edges.zw - edges.xy), vec2<f32>(1.0))), precise_vec2(edges.zw - edges.xy), HALF_PIXEL);
    let bin_size = size_of_bins(p.boxes, extent);
    let samples = select(max(ceil(bin_size), vec2<f32>(0.0)), vec2<f32>(f32(p.samples)), p.samples > 0);
    // A box on whole pixels has samples exactly on the image's border, where its value jumps.
    let spacing = rounded_quotient(bin_size.xyxy, samples.xyxy).xy;
    let first = edges.xy + bin.place * bin_size + 0.5 * spacing;

    // Samples more than a pixel outside count as zero. Leaving them out bounds the loops by the
    // image's size, whatever the box is.
    let size = vec2<f32>(image.size.xy);
    var skipped = vec2<f32>(0.0);
    var visited = vec2<i32>(p.samples);
    if p.samples == 0 {
        skipped = max(floor((-1.0 - first) / spacing), vec2<f32>(0.0));
        let end = min(ceil((size - first) / spacing) + 1.0, samples);
        visited = min(vec2<i32>(max(end - skipped, vec2<f32>(0.0))), 2 * image.size.xy + 4);
        visited = select(visited, vec2<i32>(0), samples == vec2<f32>(0.0));
    }
    let can_visit_result = can_visit(p.boxes, visited);
    if !can_visit_result {
        return;
    }

    let all_visited = all(vec2<f32>(visited) == samples) && visited.x * visited.y > 0;
    var total = vec4<f32>(select(0.0f, -3.402823466e+38f, MAXIMUM && all_visited));
    for (var y = 0i; y < visited.y; y++) {
        for (var x = 0i; x < visited.x; x++) {
            let position = vec3<f32>(first + (skipped + vec2<f32>(f32(x), f32(y))) * spacing, 0.0);
            let outside = min(position.x, position.y) < -1.0 || any(position.xy > size);
            var value = vec4<f32>(0.0);
            if !outside && MAXIMUM {
                value = largest_term(image, bin.origin, position);
            } else if !outside {
                value = interpolate(image, bin.origin, position);
            }
            if MAXIMUM {
                total = maximum(total, value);
            } else {
                total = total + value;
            }
        }
    }
    let count = vec4<f32>(max(samples.x * samples.y, 1.0));
    var chosen: vec4<f32>;
    if MAXIMUM {
        chosen = total;
    } else {
        chosen = rounded_quotient(total, count);
    }
    store_result(at, chosen);
}

var<private> opaque_zero: u32;

fn precise_vec4(value: vec4<f32>) -> vec4<f32> {
    return bitcast<vec4<f32>>(bitcast<vec4<u32>>(value) ^ vec4<u32>(opaque_zero));
}

fn precise_float(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ opaque_zero);
}

fn precise_vec2(value: vec2<f32>) -> vec2<f32> {
    return bitcast<vec2<f32>>(bitcast<vec2<u32>>(value) ^ vec2<u32>(opaque_zero));
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}

fn mod_vec3_f32(x: vec3<f32>, y: vec3<f32>) -> vec3<f32> {
    return x - y * floor(x / y);
}

fn at_run_time_vec3_i32(value: vec3<i32>) -> vec3<i32> {
    return value;
}

fn at_run_time_u32(value: u32) -> u32 {
    return value;
}

fn at_run_time_vec3_u32(value: vec3<u32>) -> vec3<u32> {
    return value;
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}
