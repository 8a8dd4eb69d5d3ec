// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

vec4 choose(bvec4 condition, vec4 yes, vec4 no) {
    return mix(no, yes, condition);
}

// A GPU's quotient may be two units off in the last place, which makes floor(6.0 / 3.0) 1. This
// one is the nearest float. It divides the significands as integers, where no driver rounds.
vec4 rounded_quotient(vec4 a, vec4 b) {
    ivec4 a_bits = floatBitsToInt(a);
    ivec4 b_bits = floatBitsToInt(b);
    ivec4 a_exponent = a_bits >> 23 & 0xff;
    ivec4 b_exponent = b_bits >> 23 & 0xff;
    ivec4 dividend = a_bits & 0x7fffff | 0x800000;
    ivec4 divisor = b_bits & 0x7fffff | 0x800000;
    ivec4 shift = ivec4(lessThan(dividend, divisor));
    dividend <<= shift;

    // The products wrap, but what is left of them is a few divisors at most.
    vec4 inverse = 1 / vec4(divisor);
    ivec4 estimate = ivec4(vec4(dividend) * inverse * 8388608.0);
    ivec4 rest = (dividend << 23) - estimate * divisor;
    ivec4 correction = ivec4(floor(vec4(rest) * inverse));
    rest -= correction * divisor;
    ivec4 significand = estimate + correction + ivec4(greaterThan(2 * rest, divisor));

    ivec4 exponent = a_exponent - b_exponent - shift + 127;
    ivec4 bits = (a_bits ^ b_bits) >> 31 << 31 | (exponent - 1 << 23) + significand;
    uvec4 largest = max(uvec4(exponent - 1), max(uvec4(a_exponent - 1), uvec4(b_exponent - 1)));
    bvec4 all_normal = lessThan(largest, uvec4(254));
    return choose(all_normal, intBitsToFloat(bits), a / b);
}

// A GPU's root of a whole number's square may fall just short of that number.
vec4 square_root(vec4 x) {
    vec4 root = sqrt(x);
    vec4 whole = round(root);
    return choose(equal(whole * whole, x), whole, root);
}

// A fractional power of -0 or -infinity is that of its magnitude, and a square root is not.
vec4 root_base(vec4 x) {
    uvec4 magnitude = floatBitsToUint(x) & 0x7fffffffu;
    bvec4 ordinary = notEqual(magnitude % 0x7f800000u, uvec4(0));
    return uintBitsToFloat(mix(magnitude, floatBitsToUint(x), ordinary));
}

// max(), min(), clamp() and sign() may each drop a NaN. So may a comparison that chooses one of its
// two sides, which a driver takes for max() or min().
vec4 maximum(vec4 a, vec4 b) {
    return choose(isnan(a), a, choose(isnan(b), b, max(a, b)));
}

vec4 minimum(vec4 a, vec4 b) {
    return choose(isnan(a), a, choose(isnan(b), b, min(a, b)));
}

vec4 clip(vec4 x, vec4 low, vec4 high) {
    return choose(isnan(x), x, min(max(x, low), high));
}

vec4 signum(vec4 x) {
    return choose(isnan(x), x, sign(x));
}

// exp(x) for x <= 0. Just below zero a driver's may fall short of 1, and so split a tie of scores.
vec4 decay(vec4 x) {
    return choose(greaterThan(x, vec4(-2.9e-8)), vec4(1), exp(x));
}

// exp(x) - 1 for x <= 0, without the cancellation near zero.
vec4 exp_minus_one(vec4 x) {
    vec4 series = x * (1 + x * (1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x / 120))));
    return choose(greaterThan(x, vec4(-0.125)), series, exp(x) - 1);
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
vec4 log_one_plus(vec4 x) {
    vec4 series = x * (1 - x * (1 / 2.0 - x * (1 / 3.0 - x * (1 / 4.0 - x / 5))));
    return choose(lessThan(abs(x), vec4(0.0625)), series, log(1 + x));
}

vec4 log_add_exp(vec4 a, vec4 b) {
    vec4 gap = choose(equal(a, b), vec4(0), abs(a - b));  // Equal infinities have no difference.
    return max(a, b) + log_one_plus(exp(-gap));
}

vec4 hyperbolic_tangent(vec4 x) {
    vec4 e = exp_minus_one(-2 * abs(x));
    return choose(lessThan(x, vec4(0)), e, -e) / (e + 2);
}

// 1 - erf(x) for x >= 0, within 1.5e-7 (Abramowitz and Stegun, formula 7.1.26).
vec4 erf_tail(vec4 x) {
    vec4 t = 1 / (1 + 0.3275911 * x);
    vec4 high = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
    return t * (0.254829592 + t * (-0.284496736 + t * high)) * exp(-x * x);
}

vec4 erf(vec4 x) {
    vec4 s = x * x;
    vec4 series = 1.1283791671 * x * (1 - s * (1 / 3.0 - s * (1 / 10.0 - s / 42)));
    vec4 far = 1 - erf_tail(abs(x));
    return choose(lessThan(s, vec4(0.0625)), series, choose(lessThan(x, vec4(0)), -far, far));
}

// A driver would take a comparison with zero for max(). The bits of negative numbers, but for
// those of NaN, lie below those of minus infinity as signed integers.
vec4 relu(vec4 x) {
    return choose(lessThanEqual(floatBitsToInt(x), ivec4(0xff800000)), vec4(0), x);
}

vec4 elu(vec4 x, vec4 alpha) {
    return choose(lessThan(x, vec4(0)), alpha * exp_minus_one(min(x, 0)), x);
}

vec4 sigmoid(vec4 x) {
    vec4 e = exp(-abs(x));
    return choose(lessThan(x, vec4(0)), e, vec4(1)) / (1 + e);
}

vec4 hard_sigmoid(vec4 x, vec4 alpha, vec4 beta) {
    return clip(alpha * x + beta, vec4(0), vec4(1));
}

vec4 hard_swish(vec4 x, vec4 alpha, vec4 beta) {
    return x * hard_sigmoid(x, alpha, beta);
}

// tanh(log(1 + e)) is n / (n + 2), which has rounded to 1 long before x is 20.
vec4 mish(vec4 x) {
    vec4 e = exp(min(x, 20));
    vec4 n = e * (e + 2);
    return x * (n / (n + 2));
}

vec4 gelu(vec4 x) {
    vec4 tail = 0.5 * erf_tail(abs(x) * sqrt(0.5));
    return x * choose(lessThan(x, vec4(0)), tail, 1 - tail);
}

vec4 gelu_tanh(vec4 x) {
    return x * sigmoid(1.5957691216 * x * (1 + 0.044715 * x * x));
}

#ifdef RARE_FUNCTIONS
#include "rare_functions.glsl"
#endif
