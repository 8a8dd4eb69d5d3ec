// A binary search in `source`, a vector in ascending order. One invocation finds how many of its
// elements are at most one number, which is `first` plus the invocation's own.
#version 450
#include "lines.glsl"

layout(push_constant) uniform Sizes {
    Lines lines;
    int first;
} p;

void main() {
    uint own = gl_GlobalInvocationID.x;
    if (own >= p.lines.count) return;
    VALUE number = VALUE(p.first + int(own));
    uint low = 0;
    uint high = p.lines.source_size;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (VALUE(source[middle]) <= number) low = middle + 1;
        else high = middle;
    }
    result[own] = RESULT(low);
}
