// Generated from shaders_glsl/reduce.comp by `make regenerate`.

// A reduction over any axes of a tensor of any strides, spread as reduction.glsl describes.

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

// A GPU's root of a whole number's square may fall just short of that number.
fn square_root(x: vec4<f32>) -> vec4<f32> {
    let root = sqrt(x);
    let whole = round(root);
    return choose(whole * whole == x, whole, root);
}

// max(), min(), clamp() and sign() may each drop a NaN. So may a comparison that chooses one of its
// two sides, which a driver takes for max() or min().
fn maximum(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(a), a, choose(is_nan_vec4_f32(b), b, max(a, b)));
}

fn minimum(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(a), a, choose(is_nan_vec4_f32(b), b, min(a, b)));
}

// exp(x) for x <= 0. Just below zero a driver's may fall short of 1, and so split a tie of scores.
fn decay(x: vec4<f32>) -> vec4<f32> {
    return choose(x > vec4<f32>(-2.9e-08), vec4<f32>(1.0), exp(x));
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
fn log_one_plus(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 - x * (1.0f / 2.0 - x * (1.0f / 3.0 - x * (1.0f / 4.0 - x / 5.0))));
    return choose(abs(x) < vec4<f32>(0.0625), series, log(1.0 + x));
}

// The kinds that do more than merge.
const MEAN = 1i;
const L1 = 2i;
const L2 = 3i;
const SUM_SQUARE = 4i;
const LOG_SUM = 5i;
const LOG_SUM_EXP = 6i;
@id(0) override KIND: i32 = 0;

fn term(entry: Offsets) -> vec4<f32> {
    let x = load_source(entry.source);
    if KIND == L1 {
        return abs(x);
    }
    if KIND == L2 || KIND == SUM_SQUARE {
        return x * x;
    }
    return x;
}

// Merging the entries of each item into one state; ops/reduction.py is the host's half.
// A workgroup takes THREADS / depth items and one chunk of their entries, and `depth` invocations
// share an item. A launch may start FROM_STATES of earlier chunks, and may stop at TO_STATES.
// The kernel first includes float_functions.glsl, and defines `vec4 term(Offsets)`, the value that
// an entry contributes.

const SUM = 0i;
const MAXIMUM = 1i;
const MINIMUM = 2i;
const PRODUCT = 3i;
const MOMENTS = 4i;
const EXPONENTIALS = 5i;
@id(10) override MERGE: i32 = 0;
@id(11) override SHARED: bool = true; // whether depth is more than 1
// Entries that an invocation loads before it uses any, so that it waits for them all at once.

const LOWEST = -3.402823466e+38f;

struct Reduction {
    items: StridedIterator,
    entries: StridedIterator,
    depth: u32,
    item_step: u32, // local invocations from one item to the next
    slice_step: u32, // and from one sharer of an item to the next
    span: u32, // entries, or states, in a chunk
    states: u32, // that an earlier launch left for each item
    fold: u32, // 1 where the four lanes are entries of one item, 0 where they are four items
}

// For MOMENTS, `value` is the mean and `spread` the sum of squared distances from it, which does
// not cancel as a sum of squares would. For EXPONENTIALS they are the maximum and the sum of
// exp(x - maximum) over the other entries, which neither overflows nor is lost beside a 1.
struct State {
    count: vec4<f32>,
    value: vec4<f32>,
    spread: vec4<f32>,
}

var<workgroup> slices: array<State, 256>;

fn state_of(x: vec4<f32>, lanes: i32) -> State {
    let used = in_use(lanes);
    let value = select(x, max(x, vec4<f32>(LOWEST)), MERGE == EXPONENTIALS);
    // max() may drop a NaN, so the spread carries it. For minus infinity, it takes back the 1.
    let others = select(-vec4<f32>(x < vec4<f32>(LOWEST)), x, is_nan_vec4_f32(x));
    let spread = select(vec4<f32>(0.0), others, MERGE == EXPONENTIALS);
    return State(vec4<f32>(used), select(vec4<f32>(0.0), value, used), spread);
}

fn choose_state(condition: vec4<bool>, yes: State, no: State) -> State {
    return State(select(no.count, yes.count, condition), select(no.value, yes.value, condition), select(no.spread, yes.spread, condition));
}

fn merge(a: State, b: State) -> State {
    var merged = State(a.count + b.count, a.value + b.value, vec4<f32>(0.0));
    if MERGE == SUM {
        return merged;
    }
    if MERGE == MAXIMUM {
        merged.value = maximum(a.value, b.value);
    }
    if MERGE == MINIMUM {
        merged.value = minimum(a.value, b.value);
    }
    if MERGE == PRODUCT {
        merged.value = a.value * b.value;
    }
    if MERGE == MOMENTS {
        let gap = b.value - a.value;
        let move_ = gap * (b.count / merged.count);
        merged.value = a.value + move_;
        merged.spread = a.spread + b.spread + gap * move_ * a.count;
    }
    if MERGE == EXPONENTIALS {
        let b_wins = b.value > a.value;
        let high = choose_state(b_wins, b, a);
        let low = choose_state(b_wins, a, b);
        merged.value = high.value;
        var gap = low.value - high.value;
        // Equal infinities have no difference. A softmax of them is NaN either way.
        gap = choose(low.value == high.value, vec4<f32>(0.0), gap);
        merged.spread = high.spread + (1.0 + low.spread) * decay(gap);
    }
    merged = choose_state(a.count == vec4<f32>(0.0), b, merged);
    return choose_state(b.count == vec4<f32>(0.0), a, merged);
}

// What all four lanes hold together, in each of them.
fn fold_lanes(s_in: State) -> State {
    var s = s_in;
    s = merge(s, State(s.count.yxwz, s.value.yxwz, s.spread.yxwz));
    s = merge(s, State(s.count.zwxy, s.value.zwxy, s.spread.zwxy));
    return State(s.count.xxxx, s.value.xxxx, s.spread.xxxx);
}

// What one invocation does: every depth-th entry of an item, from `slice` on.
struct Share {
    index: u32,
    slice: u32,
    spare: bool, // past the last item: it has nothing to do but to meet the barriers
    item: Offsets,
}

fn own_share(r: Reduction, gl_LocalInvocationID: vec3<u32>, gl_WorkGroupID: vec3<u32>) -> Share {
    let width = 256u / r.depth;
    let local = gl_LocalInvocationID.x;
    let index = gl_WorkGroupID.x * width + ((local / r.item_step) & (width - 1u));
    let slice = (local / r.slice_step) & (r.depth - 1u);
    return Share(index, slice, index >= r.items.count, locate(r.items, index, 0u));
}

// The lanes run along the items or along the entries, and the other iterator has just one.
fn entry_of(r: Reduction, item: Offsets, index: u32) -> Offsets {
    let entry = locate(r.entries, index, 0u);
    return Offsets(item.result + entry.result, item.source + entry.source, item.other + entry.other, item.extra, max(item.lanes, entry.lanes));
}

// The first and the end of this invocation's indices in a chunk of `count` entries or states.
fn own_range(r: Reduction, share: Share, chunk: u32, count: u32) -> vec2<u32> {
    return vec2<u32>(chunk * r.span + share.slice, select(min((chunk + 1u) * r.span, count), 0u, share.spare));
}

// The terms of this invocation's next entries, from `first` on. Past `end` the last one repeats.
fn next_terms(r: Reduction, item: Offsets, first: u32, end: u32) -> array<vec4<f32>, 4> {
    var terms: array<vec4<f32>, 4>;
    terms[0u] = term(entry_of(r, item, min(first, end - 1u)));
    terms[1u] = term(entry_of(r, item, min(first + r.depth, end - 1u)));
    terms[2u] = term(entry_of(r, item, min(first + 2u * r.depth, end - 1u)));
    terms[3u] = term(entry_of(r, item, min(first + 3u * r.depth, end - 1u)));
    return terms;
}

fn merge_own(r: Reduction, share: Share, chunk: u32) -> State {
    var state: State;
    state = State(vec4<f32>(0.0), vec4<f32>(0.0), vec4<f32>(0.0));
    let range = own_range(r, share, chunk, r.entries.count);
    for (var i = range.x; i < range.y; i += 4u * r.depth) {
        let terms = next_terms(r, share.item, i, range.y);
        {
            let at = i;
            let lanes = entry_of(r, share.item, min(at, range.y - 1u)).lanes;
            if at < range.y {
                state = merge(state, state_of(terms[0u], lanes));
            }
        }
        {
            let at = i + r.depth;
            let lanes = entry_of(r, share.item, min(at, range.y - 1u)).lanes;
            if at < range.y {
                state = merge(state, state_of(terms[1u], lanes));
            }
        }
        {
            let at = i + 2u * r.depth;
            let lanes = entry_of(r, share.item, min(at, range.y - 1u)).lanes;
            if at < range.y {
                state = merge(state, state_of(terms[2u], lanes));
            }
        }
        {
            let at = i + 3u * r.depth;
            let lanes = entry_of(r, share.item, min(at, range.y - 1u)).lanes;
            if at < range.y {
                state = merge(state, state_of(terms[3u], lanes));
            }
        }
    }
    return state;
}

fn merge_slices(
    r: Reduction,
    slice: u32,
    state_in: State,
    gl_LocalInvocationID: vec3<u32>,
) -> State {
    var state = state_in;
    let local = gl_LocalInvocationID.x;
    slices[local] = state;
    workgroupBarrier();
    for (var reach = r.depth / 2u; reach > 0u; reach /= 2u) {
        if slice < reach {
            state = merge(state, slices[local + reach * r.slice_step]);
            slices[local] = state;
        }
        workgroupBarrier();
    }
    return slices[local - slice * r.slice_step];
}

// Returns whether `state` is the item's whole. If not, this launch has done its part.
fn reduce(
    r: Reduction,
    share: Share,
    state: ptr<function, State>,
    gl_LocalInvocationID: vec3<u32>,
) -> bool {
    *state = merge_own(r, share, 0u);
    if SHARED {
        *state = merge_slices(r, share.slice, *state, gl_LocalInvocationID);
    }
    if r.fold == 1u {
        *state = fold_lanes(*state);
    }
    return !share.spare;
}

struct Sizes {
    reduction: Reduction,
    scale: f32,
}

@group(0) @binding(2) var<uniform> p: Sizes;

fn finish(total: State) -> vec4<f32> {
    if KIND == MEAN {
        return rounded_quotient(total.value, total.count);
    }
    if KIND == L2 {
        return square_root(total.value);
    }
    if KIND == LOG_SUM {
        return log(total.value);
    }
    if KIND == LOG_SUM_EXP {
        return total.value + log_one_plus(total.spread);
    }
    return total.value * p.scale;
}

// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.
// A kernel with a workgroup of its own declares that first, and THREADS.

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let share = own_share(p.reduction, gl_LocalInvocationID, gl_WorkGroupID);
    var total: State;
    let reduce_result = reduce(p.reduction, share, &total, gl_LocalInvocationID);
    if reduce_result && share.slice == 0u {
        store_result(share.item, finish(total));
    }
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}
