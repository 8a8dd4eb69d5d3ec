// Greedy non-maximum suppression. `scores` is [image][class][candidate], best first, `order` has
// each candidate's box among `boxes`, [image][box][4], and `kept` gets the boxes that survive.
// One workgroup takes one class of one image, BLOCK candidates at a time: two invocations compare a
// candidate with the survivors so far and with the better ones in its block, and then the block is
// decided from those bits. A launch takes some blocks, and leaves its survivors for the next.
#version 450
#include "storage.glsl"
#include "float_functions.glsl"

#ifndef BOX
#define BOX vec4
#define LIMITED 0
#endif

const uint BLOCK = 128;
const uint AHEAD = 4;  // survivors that an invocation loads at once
layout(local_size_x = 256) in;

layout(constant_id = 0) const bool CENTRES = false;  // whether a box is a centre and a size
layout(constant_id = 1) const bool HAS_LEAST_SCORE = false;

layout(binding = 0) writeonly buffer Kept { int kept[]; };
layout(binding = 1) readonly buffer Boxes { BOX boxes[]; };
layout(binding = 2) readonly buffer Scores { stored scores[]; };
layout(binding = 3) readonly buffer Order { int64_t order[]; };
layout(binding = 4) buffer Survivors { vec4 survivors[]; };  // the corners of what is kept
layout(binding = 5) buffer Counts { uint counts[]; };
layout(binding = 6) buffer Status { uint failure; };
#if LIMITED
layout(binding = 7) readonly buffer Limit { int limit; };  // the candidates after it are padding
#endif

layout(push_constant) uniform Sizes {
    uint classes;
    uint candidates;
    uint most;
    uint start;  // of this launch's candidates
    uint end;
    float overlap;
    float least_score;
    uint loop_limit;  // the most survivors that the driver lets an invocation go through
    uint failure_code;
} p;

shared vec4 block[BLOCK];
shared uvec2 rivals[2][BLOCK];  // a bit for each better candidate that overlaps, in two halves
shared bool alive[2][BLOCK];

vec4 corners_of(vec4 box) {
    if (CENTRES) box = box.xyxy + box.zwzw * vec4(-0.5, -0.5, 0.5, 0.5);
    return vec4(min(box.xy, box.zw), max(box.xy, box.zw));
}

bool overlaps(vec4 a, vec4 b) {
    precise vec2 sides = min(a.zw, b.zw) - max(a.xy, b.xy);
    if (!(sides.x > 0 && sides.y > 0)) return false;
    precise float both = sides.x * sides.y;
    precise float either = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both;
    // Only a near tie needs the slow division.
    float excess = both - p.overlap * either;
    if (abs(excess) > 1e-5 * both) return excess > 0;
    return rounded_quotient(vec4(both), vec4(either)).x > p.overlap;
}

// A bit for each of the block's candidates that survives.
uvec4 decide_block() {
    uvec4 winners = uvec4(0);
    for (uint i = 0; i < BLOCK; i++) {
        bool beaten = (uvec4(rivals[0][i], rivals[1][i]) & winners) != uvec4(0);
        if (alive[0][i] && alive[1][i] && !beaten) winners[i / 32] |= 1u << i % 32;
    }
    return winners;
}

// How many of the first `count` bits are set.
uint count_bits(uvec4 bits, uint count) {
    uint total = 0;
    [[unroll]] for (int word = 0; word < 4; word++) {
        int taken = clamp(int(count) - 32 * word, 0, 32);
        total += uint(bitCount(bitfieldExtract(bits[word], 0, taken)));
    }
    return total;
}

void main() {
    uint line = gl_WorkGroupID.x;
    uint own = gl_LocalInvocationID.x % BLOCK;
    uint part = gl_LocalInvocationID.x / BLOCK;
    uint first_box = line / p.classes * p.candidates;
    uint count = p.start == 0 ? 0 : counts[line];
    uint end = p.end;
#if LIMITED
    end = min(end, uint(limit));
#endif
    for (uint first = p.start; first < end; first += BLOCK) {
        // If the block's first score is too low, all are. NaN is sorted first, and proves nothing.
        float best = float(scores[line * p.candidates + first]);
        bool too_low = HAS_LEAST_SCORE && best <= p.least_score;
        bool working = count < p.most && !too_low;
        uint index = 0;
        bool eligible = false;
        if (working && first + own < end) {
            uint at = line * p.candidates + first + own;
            index = min(uint(order[at]), p.candidates - 1);
            eligible = !HAS_LEAST_SCORE || float(scores[at]) > p.least_score;
            if (part == 0) block[own] = corners_of(vec4(boxes[first_box + index]));
        }
        barrier();

        vec4 box = block[own];
        for (uint i = part * AHEAD; eligible && i < count; i += 2 * AHEAD) {
            vec4 others[AHEAD];
            [[unroll]] for (uint j = 0; j < AHEAD; j++) {
                others[j] = survivors[line * p.most + min(i + j, count - 1)];
            }
            [[unroll]] for (uint j = 0; j < AHEAD; j++) {
                if (overlaps(box, others[j])) eligible = false;
            }
        }
        uvec2 bits = uvec2(0);
        for (uint i = 0; eligible && i < BLOCK / 2 && part * BLOCK / 2 + i < own; i++) {
            if (overlaps(box, block[part * BLOCK / 2 + i])) bits[i / 32] |= 1u << i % 32;
        }
        rivals[part][own] = bits;
        alive[part][own] = eligible;
        barrier();

        if (working) {
            uvec4 winners = decide_block();
            uint rank = count + count_bits(winners, own);
            if (part == 0 && (winners[own / 32] >> own % 32 & 1) == 1 && rank < p.most) {
                kept[line * p.most + rank] = int(index);
                survivors[line * p.most + rank] = box;
            }
            count = min(count + count_bits(winners, BLOCK), p.most);
        }
        memoryBarrierBuffer();
        barrier();
    }
    if (gl_LocalInvocationID.x == 0) {
        counts[line] = count;
        if (count > p.loop_limit) atomicMax(failure, p.failure_code);
    }
}
