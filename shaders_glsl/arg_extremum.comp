// One step toward the largest or smallest element of each line, and its position.
// One invocation finds the best of every `places`-th element, so that neighbours read together.
#version 450
#include "ordering.glsl"

layout(constant_id = 2) const bool LAST = false;  // which of equal elements wins

layout(push_constant) uniform Sizes { Lines lines; } p;

void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
    uint best = line.source + line.place * p.lines.inner;
    KEY best_key = key_at(best);
    int best_position = position_at(best, line.place);
    for (uint i = line.place + p.lines.places; i < p.lines.source_size; i += p.lines.places) {
        uint at = line.source + i * p.lines.inner;
        KEY key = key_at(at);
        int position = position_at(at, i);
        if (precedes(key, best_key) || (key == best_key && (position > best_position) == LAST)) {
            best = at;
            best_key = key;
            best_position = position;
        }
    }
    uint to = line.result + line.place * p.lines.inner;
    result[to] = source[best];
    result_positions[to] = POSITION(best_position);
}
