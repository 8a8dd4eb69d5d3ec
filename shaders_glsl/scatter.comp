// A scatter turned into a gather, which needs no atomics and gives the same bits each time.
// `source` holds the updates. Along each line, `targets` has their indices in ascending order and
// `order` says which update each belongs to. One invocation finds the updates of one element of
// `data` by binary search, and applies them in their order.
// With TOTALS, one invocation instead combines one block of neighbours in that order. An element
// that has very many updates takes them by whole blocks.
#version 450
#include "lines.glsl"

#ifndef TOTALS
#define TOTALS 0
#define BLOCKS 0
#endif

const int REPLACE = 0, ADD = 1, MULTIPLY = 2, MAXIMUM = 3, MINIMUM = 4, MEAN = 5;
layout(constant_id = 0) const int REDUCTION = 0;

layout(push_constant) uniform Sizes {
    Lines lines;
    uint index_inner;  // `inner`, or 1 where those lines share their indices
    uint block;
    int first;  // the index that stands for the first element of a line of `data`
} p;

layout(binding = 2) readonly buffer Order { int64_t order[]; };
#if !TOTALS
layout(binding = 3) readonly buffer Targets { int targets[]; };
layout(binding = 4) readonly buffer Data { RESULT data[]; };
#endif
#if BLOCKS
layout(binding = 5) readonly buffer Totals { VALUE totals[]; };
#endif

#if FLOATS
#include "float_functions.glsl"
#endif

VALUE combine(VALUE a, VALUE b) {
    if (REDUCTION == ADD || REDUCTION == MEAN) return a + b;
    if (REDUCTION == MULTIPLY) return a * b;
#if FLOATS
    return REDUCTION == MAXIMUM ? maximum(vec4(a), vec4(b)).x : minimum(vec4(a), vec4(b)).x;
#else
    return REDUCTION == MAXIMUM ? max(a, b) : min(a, b);
#endif
}

// Integers round down.
VALUE mean(VALUE total, uint count) {
#if FLOATS
    return rounded_quotient(vec4(total), vec4(count)).x;
#else
    VALUE quotient = total / VALUE(count);
    return quotient - VALUE(quotient * VALUE(count) > total);
#endif
}

uint index_at(Line line, uint rank) {
    return (line.outer * p.lines.source_size + rank) * p.index_inner + line.source % p.index_inner;
}

VALUE update_at(Line line, uint rank) {
    uint position = min(uint(order[index_at(line, rank)]), p.lines.source_size - 1);
    return VALUE(source[line.source + position * p.lines.inner]);
}

#if TOTALS
void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
    uint start = line.place * p.block;
    VALUE total = update_at(line, start);
    for (uint i = start + 1; i < start + p.block; i++) total = combine(total, update_at(line, i));
    result[gl_GlobalInvocationID.x] = total;
}
#else
// How many of the line's updates go to elements before `target`.
uint count_before(Line line, int target) {
    uint low = 0;
    uint high = p.lines.source_size;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (targets[index_at(line, middle)] < target) low = middle + 1;
        else high = middle;
    }
    return low;
}

void main() {
    if (gl_GlobalInvocationID.x >= p.lines.count) return;
    Line line = own_line(p.lines);
    int target = p.first + int(line.place);
    uint i = count_before(line, target);
    uint end = count_before(line, target + 1);
    uint contributions = 1 + end - i;
    VALUE value = VALUE(data[gl_GlobalInvocationID.x]);
    if (REDUCTION == REPLACE && i < end) value = update_at(line, end - 1);
    while (REDUCTION != REPLACE && i < end) {
#if BLOCKS
        if (i % p.block == 0 && i + p.block <= end) {
            uint row = line.outer * (p.lines.source_size / p.block) + i / p.block;
            value = combine(value, totals[row * p.lines.inner + line.source % p.lines.inner]);
            i += p.block;
            continue;
        }
#endif
        value = combine(value, update_at(line, i));
        i++;
    }
    if (REDUCTION == MEAN) value = mean(value, contributions);
    result[gl_GlobalInvocationID.x] = RESULT(value);
}
#endif
