// Frames that overlap along one axis, summed where they meet. `source` stands still along that axis
// of the result, and the other offset is the position on it, padding included.
// One invocation computes four elements.
#version 450
#include "operands.glsl"

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    ivec2 counts;  // of frames, and of the taps in one
    ivec2 steps;  // positions from one frame to the next, and from one tap to the next
    ivec2 strides;  // the same in `source`
    int reach;  // the most frames that cover one position
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    ivec4 frame = min(at.other / p.steps.x, p.counts.x - 1);
    vec4 total = vec4(0);
    for (int i = 0; i < p.reach; i++, frame--) {
        ivec4 distance = at.other - frame * p.steps.x;
        ivec4 tap = min(distance / p.steps.y, p.counts.y - 1);
        vec4 value = load_source(at.source + max(frame, 0) * p.strides.x + tap * p.strides.y);
        value = mix(vec4(0), value, equal(tap * p.steps.y, distance));
        total += mix(vec4(0), value, greaterThanEqual(frame, ivec4(0)));
    }
    store_result(at, total);
}
