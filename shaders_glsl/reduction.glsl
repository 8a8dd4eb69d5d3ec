// Merging the entries of each item into one state; ops/reduction.py is the host's half.
// A workgroup takes THREADS / depth items and one chunk of their entries, and `depth` invocations
// share an item. A launch may start FROM_STATES of earlier chunks, and may stop at TO_STATES.
// The kernel first includes float_functions.glsl, and defines `vec4 term(Offsets)`, the value that
// an entry contributes.

#ifndef FROM_STATES
#define FROM_STATES 0
#define TO_STATES 0
#endif

const int SUM = 0, MAXIMUM = 1, MINIMUM = 2, PRODUCT = 3, MOMENTS = 4, EXPONENTIALS = 5;
layout(constant_id = 10) const int MERGE = 0;
layout(constant_id = 11) const bool SHARED = true;  // whether depth is more than 1
// Entries that an invocation loads before it uses any, so that it waits for them all at once.
#ifndef AHEAD
#define AHEAD 4
#endif

const float LOWEST = -3.4028234e38;

struct Reduction {
    StridedIterator items;
    StridedIterator entries;
    uint depth;
    uint item_step;  // local invocations from one item to the next
    uint slice_step;  // and from one sharer of an item to the next
    uint span;  // entries, or states, in a chunk
    uint states;  // that an earlier launch left for each item
    uint fold;  // 1 where the four lanes are entries of one item, 0 where they are four items
};

// For MOMENTS, `value` is the mean and `spread` the sum of squared distances from it, which does
// not cancel as a sum of squares would. For EXPONENTIALS they are the maximum and the sum of
// exp(x - maximum) over the other entries, which neither overflows nor is lost beside a 1.
struct State {
    vec4 count;
    vec4 value;
    vec4 spread;
};

#if FROM_STATES
layout(binding = 4) readonly buffer Earlier { State earlier[]; };
#endif
#if TO_STATES
layout(binding = 5) writeonly buffer Later { State later[]; };
#endif

shared State slices[THREADS];

State state_of(vec4 x, int lanes) {
    bvec4 used = in_use(lanes);
    vec4 value = MERGE == EXPONENTIALS ? max(x, LOWEST) : x;
    // max() may drop a NaN, so the spread carries it. For minus infinity, it takes back the 1.
    vec4 others = mix(-vec4(lessThan(x, vec4(LOWEST))), x, isnan(x));
    vec4 spread = MERGE == EXPONENTIALS ? others : vec4(0);
    return State(vec4(used), mix(vec4(0), value, used), spread);
}

State choose_state(bvec4 condition, State yes, State no) {
    return State(
        mix(no.count, yes.count, condition), mix(no.value, yes.value, condition),
        mix(no.spread, yes.spread, condition));
}

State merge(State a, State b) {
    State merged = State(a.count + b.count, a.value + b.value, vec4(0));
    if (MERGE == SUM) return merged;
    if (MERGE == MAXIMUM) merged.value = maximum(a.value, b.value);
    if (MERGE == MINIMUM) merged.value = minimum(a.value, b.value);
    if (MERGE == PRODUCT) merged.value = a.value * b.value;
    if (MERGE == MOMENTS) {
        vec4 gap = b.value - a.value;
        vec4 move = gap * (b.count / merged.count);
        merged.value = a.value + move;
        merged.spread = a.spread + b.spread + gap * move * a.count;
    }
    if (MERGE == EXPONENTIALS) {
        bvec4 b_wins = greaterThan(b.value, a.value);
        State high = choose_state(b_wins, b, a);
        State low = choose_state(b_wins, a, b);
        merged.value = high.value;
        vec4 gap = low.value - high.value;
#ifndef REVISITS
        // Equal infinities have no difference. A softmax of them is NaN either way.
        gap = choose(equal(low.value, high.value), vec4(0), gap);
#endif
        merged.spread = high.spread + (1 + low.spread) * decay(gap);
    }
    merged = choose_state(equal(a.count, vec4(0)), b, merged);
    return choose_state(equal(b.count, vec4(0)), a, merged);
}

// What all four lanes hold together, in each of them.
State fold_lanes(State s) {
    s = merge(s, State(s.count.yxwz, s.value.yxwz, s.spread.yxwz));
    s = merge(s, State(s.count.zwxy, s.value.zwxy, s.spread.zwxy));
    return State(s.count.xxxx, s.value.xxxx, s.spread.xxxx);
}

// What one invocation does: every depth-th entry of an item, from `slice` on.
struct Share {
    uint index;
    uint slice;
    bool spare;  // past the last item: it has nothing to do but to meet the barriers
    Offsets item;
};

Share own_share(Reduction r) {
    uint width = THREADS / r.depth;
    uint local = gl_LocalInvocationID.x;
    uint index = gl_WorkGroupID.x * width + (local / r.item_step & (width - 1));
    uint slice = local / r.slice_step & (r.depth - 1);
    return Share(index, slice, index >= r.items.count, locate(r.items, index, 0));
}

// The lanes run along the items or along the entries, and the other iterator has just one.
Offsets entry_of(Reduction r, Offsets item, uint index) {
    Offsets entry = locate(r.entries, index, 0);
    return Offsets(
        item.result + entry.result, item.source + entry.source, item.other + entry.other,
        item.extra, max(item.lanes, entry.lanes));
}

// The first and the end of this invocation's indices in a chunk of `count` entries or states.
uvec2 own_range(Reduction r, Share share, uint chunk, uint count) {
    return uvec2(chunk * r.span + share.slice, share.spare ? 0 : min((chunk + 1) * r.span, count));
}

// The terms of this invocation's next entries, from `first` on. Past `end` the last one repeats.
vec4[AHEAD] next_terms(Reduction r, Offsets item, uint first, uint end) {
    vec4 terms[AHEAD];
    [[unroll]] for (uint j = 0; j < AHEAD; j++) {
        terms[j] = term(entry_of(r, item, min(first + j * r.depth, end - 1)));
    }
    return terms;
}

State merge_own(Reduction r, Share share, uint chunk) {
    State state = State(vec4(0), vec4(0), vec4(0));
#if FROM_STATES
    uvec2 range = own_range(r, share, chunk, r.states);
    for (uint i = range.x; i < range.y; i += r.depth) {
        state = merge(state, earlier[share.index * r.states + i]);
    }
#else
    uvec2 range = own_range(r, share, chunk, r.entries.count);
    for (uint i = range.x; i < range.y; i += AHEAD * r.depth) {
        vec4 terms[AHEAD] = next_terms(r, share.item, i, range.y);
        [[unroll]] for (uint j = 0; j < AHEAD; j++) {
            uint at = i + j * r.depth;
            int lanes = entry_of(r, share.item, min(at, range.y - 1)).lanes;
            if (at < range.y) state = merge(state, state_of(terms[j], lanes));
        }
    }
#endif
    return state;
}

State merge_slices(Reduction r, uint slice, State state) {
    uint local = gl_LocalInvocationID.x;
    slices[local] = state;
    barrier();
    for (uint reach = r.depth / 2; reach > 0; reach /= 2) {
        if (slice < reach) {
            state = merge(state, slices[local + reach * r.slice_step]);
            slices[local] = state;
        }
        barrier();
    }
    return slices[local - slice * r.slice_step];
}

// Returns whether `state` is the item's whole. If not, this launch has done its part.
bool reduce(Reduction r, Share share, out State state) {
    state = merge_own(r, share, TO_STATES == 1 ? gl_WorkGroupID.y : 0);
    if (SHARED) state = merge_slices(r, share.slice, state);
#if TO_STATES
    if (share.slice == 0 && !share.spare) {
        later[share.index * gl_NumWorkGroups.y + gl_WorkGroupID.y] = state;
    }
    return false;
#else
    if (r.fold == 1) state = fold_lanes(state);
    return !share.spare;
#endif
}

#ifdef REVISITS
// Defined by the kernel: what to store for an entry whose term is `x`.
RESULT_VALUE rescaled(Offsets entry, vec4 x, State total);

// Reduces, and in the last launch goes over this workgroup's chunk again to store each entry.
void reduce_and_rescale(Reduction r) {
    Share share = own_share(r);
    State total;
    if (!reduce(r, share, total)) return;
    uvec2 range = own_range(r, share, gl_WorkGroupID.y, r.entries.count);
    for (uint i = range.x; i < range.y; i += AHEAD * r.depth) {
        vec4 terms[AHEAD] = next_terms(r, share.item, i, range.y);
        [[unroll]] for (uint j = 0; j < AHEAD; j++) {
            uint at = i + j * r.depth;
            Offsets entry = entry_of(r, share.item, min(at, range.y - 1));
            if (at < range.y) store_result(entry, rescaled(entry, terms[j], total));
        }
    }
}
#endif
