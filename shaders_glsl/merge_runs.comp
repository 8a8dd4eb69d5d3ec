// One pass of a stable merge sort along lines: every `ways` sorted runs become one, of which the
// first `kept` elements are stored. Only a line's last run may be short. One invocation finds the
// rank of one element, by a binary search in each of the other runs.
#version 450
#include "ordering.glsl"

layout(push_constant) uniform Sizes {
    Lines lines;
    uint run;
    uint ways;
    uint kept;
} p;

// How many of the run that begins at `first` come before `key`.
uint count_before(Line line, uint first, KEY key, bool wins_ties) {
    uint low = first;
    uint high = min(first + p.run, p.lines.source_size);
    while (low < high) {
        uint middle = (low + high) / 2;
        KEY other = key_at(line.source + middle * p.lines.inner);
        if (precedes(other, key) || (wins_ties && other == key)) low = middle + 1;
        else high = middle;
    }
    return low - first;
}

void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
    uint at = line.source + line.place * p.lines.inner;
    KEY key = key_at(at);
    uint own = line.place / p.run;
    uint merged = own / p.ways;
    uint end = min((merged + 1) * p.ways, (p.lines.source_size + p.run - 1) / p.run);
    uint rank = line.place - own * p.run;
    for (uint run = merged * p.ways; run < end && rank < p.kept; run++) {
        if (run != own) rank += count_before(line, run * p.run, key, run < own);
    }
    if (rank >= p.kept) return;
    uint to = line.result + (merged * p.kept + rank) * p.lines.inner;
    result[to] = source[at];
    result_positions[to] = POSITION(position_at(at, line.place));
}
