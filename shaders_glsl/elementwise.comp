// An expression of up to six tensors of any strides and types; a stride of 0 broadcasts.
// One invocation computes four elements.
#version 450
#include "result.glsl"
#include "float_functions.glsl"

#ifndef STEPS
#define OPERANDS OPERAND(0, vec4)
#define STEPS return relu(OPERAND_QUAD(0));
#define CHECKED 0
#endif

layout(push_constant) uniform Sizes {
    StridedIterator iterator;  // over the result and the first three operands
    StridedIterator further;  // over the other operands
    uvec4 immediates[5];
    uint first_failure;  // the code of the first precondition
    RANGE_FIELD
} p;

#if CHECKED
layout(binding = 1) buffer Status { uint failure; };

bvec4 lanes_in_use;

#define REQUIRE(index, holds) \
    if (!all(mix(bvec4(true), holds, lanes_in_use))) atomicMax(failure, p.first_failure + index)
#endif

#define SLOTS 6
#include "expression.glsl"

void apply() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
#if CHECKED
    lanes_in_use = in_use(at.lanes);
#endif
    Offsets more = own_offsets(p.further);
    ivec4 operands[SLOTS] = {at.source, at.other, at.extra, more.result, more.source, more.other};
    store_result(at, evaluate(vec4(0), operands));
}

void main() {
    apply();
    finish_range(p.measured_at);
}
