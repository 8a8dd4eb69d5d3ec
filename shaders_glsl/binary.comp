// A function of `source` and `other`, tensors of any strides; a stride of 0 broadcasts.
// One invocation computes four elements.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "activation.glsl"

const int ADD = 0, SUB = 1, MUL = 2, DIV = 3, MAX = 4, MIN = 5, PRELU = 6, POW = 7, ATAN2 = 8;
const int LOGADDEXP = 9, FMOD = 10, REMAINDER = 11, IEEE_REMAINDER = 12, FLOOR_DIVIDE = 13;
layout(constant_id = 0) const int KIND = 0;

layout(push_constant) uniform Sizes {
    Walk walk;
    vec4 activation;
    // WGSL has no constant for either.
    float infinity;
    float nan;
} p;

// pow() is undefined for bases of zero and below, and rounds even a square.
float power(float base, float exponent) {
    if (exponent == 2) return base * base;
    if (exponent == 1) return base;
    if (exponent == 0 || base == 1) return 1.0;
    if (base == 0) return exponent > 0 ? 0.0 : p.infinity;
    float size = pow(abs(base), exponent);
    if (base > 0) return size;
    if (exponent != floor(exponent)) return p.nan;
    return fract(exponent * 0.5) == 0 ? size : -size;
}

// atan(y, x) is undefined at the origin.
vec4 angle(vec4 y, vec4 x) {
    return choose(equal(abs(x) + abs(y), vec4(0)), vec4(0), atan(y, x));
}

// The remainder with the sign of a. A GPU's 6 / 3 may fall just short of 2, so it is corrected.
vec4 truncated_remainder(vec4 a, vec4 b) {
    vec4 divisor = abs(b);
    vec4 rest = fma(-floor(abs(a) / divisor), divisor, abs(a));
    rest = choose(lessThan(rest, vec4(0)), rest + divisor, rest);
    rest = choose(greaterThanEqual(rest, divisor), rest - divisor, rest);
    return choose(lessThan(abs(a), divisor), a, sign(a) * rest);
}

// The remainder with the sign of b.
vec4 floored_remainder(vec4 a, vec4 b) {
    vec4 rest = truncated_remainder(a, b);
    return choose(lessThan(rest * sign(b), vec4(0)), rest + b, rest);
}

// The remainder that is nearest to zero; at a tie, the one that leaves an even quotient.
vec4 nearest_remainder(vec4 a, vec4 b) {
    vec4 divisor = abs(b);
    vec4 rest = truncated_remainder(abs(a), 2 * divisor);
    vec4 times = vec4(greaterThan(rest, 0.5 * divisor)) + step(1.5 * divisor, rest);
    return sign(a) * (rest - times * divisor);
}

vec4 combine(vec4 a, vec4 b) {
    if (KIND == ADD) return a + b;
    if (KIND == SUB) return a - b;
    if (KIND == MUL) return a * b;
    if (KIND == DIV) return a / b;
    if (KIND == MAX) return max(a, b);
    if (KIND == MIN) return min(a, b);
    if (KIND == PRELU) return choose(lessThan(a, vec4(0)), a * b, a);
    if (KIND == POW)
        return vec4(power(a.x, b.x), power(a.y, b.y), power(a.z, b.z), power(a.w, b.w));
    if (KIND == ATAN2) return angle(a, b);
    if (KIND == LOGADDEXP) return max(a, b) + log_one_plus(exp(-abs(a - b)));
    if (KIND == FMOD) return truncated_remainder(a, b);
    if (KIND == REMAINDER) return floored_remainder(a, b);
    if (KIND == IEEE_REMAINDER) return nearest_remainder(a, b);
    return round((a - floored_remainder(a, b)) / b);
}

void main() {
    Place place = own_place(p.walk);
    if (place.lanes <= 0) return;
    vec4 value = combine(load_source(place.source), load_other(place.other));
    store_result(place, activate(value, p.activation));
}
