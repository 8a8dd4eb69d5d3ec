// Generated from shaders_glsl/suppress.comp by `make regenerate`.

// Greedy non-maximum suppression. `scores` is [image][class][candidate], best first, `order` has
// each candidate's box among `boxes`, [image][box][4], and `kept` gets the boxes that survive.
// One workgroup takes one class of one image, BLOCK candidates at a time: two invocations compare a
// candidate with the survivors so far and with the better ones in its block, and then the block is
// decided from those bits. A launch takes some blocks, and leaves its survivors for the next.

alias i64 = vec2<u32>;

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

const BLOCK = 128u;
const AHEAD = 4u; // survivors that an invocation loads at once

@id(0) override CENTRES: bool = false; // whether a box is a centre and a size
@id(1) override HAS_LEAST_SCORE: bool = false;

@group(0) @binding(0) var<storage, read_write> kept: array<i32>;
@group(0) @binding(1) var<storage, read> boxes: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> scores: array<f32>;
@group(0) @binding(3) var<storage, read> order: array<i64>;
@group(0) @binding(4) var<storage, read_write> survivors: array<vec4<f32>>; // the corners of what is kept
@group(0) @binding(5) var<storage, read_write> counts: array<u32>;
@group(0) @binding(6) var<storage, read_write> failure: atomic<u32>;

struct Sizes {
    classes: u32,
    candidates: u32,
    most: u32,
    start: u32, // of this launch's candidates
    end: u32,
    overlap: f32,
    least_score: f32,
    loop_limit: u32, // the most survivors that the driver lets an invocation go through
    failure_code: u32,
}

@group(0) @binding(7) var<uniform> p: Sizes;

var<workgroup> block: array<vec4<f32>, BLOCK>;
var<workgroup> rivals: array<array<vec2<u32>, 128>, 2>; // a bit for each better candidate that overlaps, in two halves
var<workgroup> alive: array<u32, 256>;

fn corners_of(box_in: vec4<f32>) -> vec4<f32> {
    var box = box_in;
    if CENTRES {
        box = box.xyxy + box.zwzw * vec4<f32>(-0.5, -0.5, 0.5, 0.5);
    }
    return vec4<f32>(min(box.xy, box.zw), max(box.xy, box.zw));
}

fn overlaps(a: vec4<f32>, b: vec4<f32>) -> bool {
    let sides = precise_vec2(precise_vec2(min(precise_vec2(a.zw), precise_vec2(b.zw))) - precise_vec2(max(precise_vec2(a.xy), precise_vec2(b.xy))));
    if !(sides.x > 0.0 && sides.y > 0.0) {
        return false;
    }
    let both = precise_float(sides.x * sides.y);
    let either = precise_float(precise_float(precise_float(precise_float(precise_float(a.z) - precise_float(a.x)) * precise_float(precise_float(a.w) - precise_float(a.y))) + precise_float(precise_float(precise_float(b.z) - precise_float(b.x)) * precise_float(precise_float(b.w) - precise_float(b.y)))) - both);
    // Only a near tie needs the slow division.
    let excess = both - p.overlap * either;
    if abs(excess) > 1e-05 * both {
        return excess > 0.0;
    }
    return rounded_quotient(vec4<f32>(both), vec4<f32>(either)).x > p.overlap;
}

// A bit for each of the block's candidates that survives.
fn decide_block() -> vec4<u32> {
    var winners = vec4<u32>(0u);
    for (var i = 0u; i < BLOCK; i++) {
        let beaten = any((vec4<u32>(rivals[0][i], rivals[1][i]) & winners) != vec4<u32>(0u));
        if alive[i] != 0u && alive[i + 128u] != 0u && !beaten {
            winners[i / 32u] |= 1u << (i % 32u);
        }
    }
    return winners;
}

// How many of the first `count` bits are set.
fn count_bits(bits: vec4<u32>, count: u32) -> u32 {
    var total = 0u;
    {
        let taken = clamp(i32(count), 0, 32);
        total += countOneBits(extractBits(bits[0], 0u, u32(taken)));
    }
    {
        let taken = clamp(i32(count) - 32, 0, 32);
        total += countOneBits(extractBits(bits[1], 0u, u32(taken)));
    }
    {
        let taken = clamp(i32(count) - 64, 0, 32);
        total += countOneBits(extractBits(bits[2], 0u, u32(taken)));
    }
    {
        let taken = clamp(i32(count) - 96, 0, 32);
        total += countOneBits(extractBits(bits[3], 0u, u32(taken)));
    }
    return total;
}

@compute @workgroup_size(256)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
    @builtin(num_workgroups) gl_NumWorkGroups: vec3<u32>,
) {
    opaque_zero = gl_NumWorkGroups.z >> 31u;
    let line = gl_WorkGroupID.x;
    let own = gl_LocalInvocationID.x % BLOCK;
    let part = gl_LocalInvocationID.x / BLOCK;
    let first_box = line / p.classes * p.candidates;
    var count: u32;
    if p.start == 0u {
        count = 0u;
    } else {
        count = counts[line];
    }
    let end = p.end;
    for (var first = p.start; first < end; first += BLOCK) {
        // If the block's first score is too low, all are. NaN is sorted first, and proves nothing.
        let best = scores[line * p.candidates + first];
        let too_low = HAS_LEAST_SCORE && best <= p.least_score;
        let working = count < p.most && !too_low;
        var index = 0u;
        var eligible = false;
        if working && first + own < end {
            let at = line * p.candidates + first + own;
            index = min(vec2(order[at]).x, p.candidates - 1u);
            eligible = !HAS_LEAST_SCORE || scores[at] > p.least_score;
            if part == 0u {
                block[own] = corners_of(boxes[first_box + index]);
            }
        }
        storageBarrier();
        workgroupBarrier();

        let box = block[own];
        for (var i = part * AHEAD; eligible && i < count; i += 2u * AHEAD) {
            var others: array<vec4<f32>, 4>;
            others[0u] = survivors[line * p.most + min(i, count - 1u)];
            others[1u] = survivors[line * p.most + min(i + 1u, count - 1u)];
            others[2u] = survivors[line * p.most + min(i + 2u, count - 1u)];
            others[3u] = survivors[line * p.most + min(i + 3u, count - 1u)];
            if overlaps(box, others[0u]) {
                eligible = false;
            }
            if overlaps(box, others[1u]) {
                eligible = false;
            }
            if overlaps(box, others[2u]) {
                eligible = false;
            }
            if overlaps(box, others[3u]) {
                eligible = false;
            }
        }
        var bits = vec2<u32>(0u);
        for (var i = 0u; eligible && i < BLOCK / 2u && part * BLOCK / 2u + i < own; i++) {
            if overlaps(box, block[part * BLOCK / 2u + i]) {
                bits[i / 32u] |= 1u << (i % 32u);
            }
        }
        rivals[part][own] = bits;
        alive[part * 128u + own] = u32(eligible);
        storageBarrier();
        workgroupBarrier();

        if working {
            let winners = decide_block();
            let rank = count + count_bits(winners, own);
            if part == 0u && ((winners[own / 32u] >> (own % 32u)) & 1u) == 1u && rank < p.most {
                kept[line * p.most + rank] = i32(index);
                survivors[line * p.most + rank] = box;
            }
            count = min(count + count_bits(winners, BLOCK), p.most);
        }
        storageBarrier();
        workgroupBarrier();
    }
    if gl_LocalInvocationID.x == 0u {
        counts[line] = count;
        if count > p.loop_limit {
            atomicMax(&failure, p.failure_code);
        }
    }
}

var<private> opaque_zero: u32;

fn precise_vec2(value: vec2<f32>) -> vec2<f32> {
    return bitcast<vec2<f32>>(bitcast<vec2<u32>>(value) ^ vec2<u32>(opaque_zero));
}

fn precise_float(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ opaque_zero);
}
