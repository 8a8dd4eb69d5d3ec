// A reduction over any axes of a tensor of any strides, spread as reduction.glsl describes.
#version 450
#include "operands.glsl"
#include "float_functions.glsl"

// The kinds that do more than merge.
const int MEAN = 1, L1 = 2, L2 = 3, SUM_SQUARE = 4, LOG_SUM = 5, LOG_SUM_EXP = 6;
layout(constant_id = 0) const int KIND = 0;

vec4 term(Offsets entry) {
    vec4 x = load_source(entry.source);
    if (KIND == L1) return abs(x);
    if (KIND == L2 || KIND == SUM_SQUARE) return x * x;
    return x;
}

#include "reduction.glsl"

layout(push_constant) uniform Sizes {
    Reduction reduction;
    float scale;
    RANGE_FIELD
} p;

vec4 finish(State total) {
    if (KIND == MEAN) return rounded_quotient(total.value, total.count);
    if (KIND == L2) return square_root(total.value);
    if (KIND == LOG_SUM) return log(total.value);
    if (KIND == LOG_SUM_EXP) return total.value + log_one_plus(total.spread);
    return total.value * p.scale;
}

void main() {
    Share share = own_share(p.reduction);
    State total;
    if (reduce(p.reduction, share, total) && share.slice == 0) {
        store_result(share.item, finish(total));
    }
    finish_range(p.measured_at);
}
