// The functions of floats that few networks use. Translating them takes time, so they are included
// only for an expression that calls one. They follow float_functions.glsl, and keep its rules.

const float PI = 3.14159265359;
const uint SIGN_BIT = 0x80000000u;

#define INFINITY vec4(uintBitsToFloat(0x7f800000u))
#define NOT_A_NUMBER vec4(uintBitsToFloat(0x7fc00000u))

vec4 copy_sign(vec4 size, vec4 from) {
    return uintBitsToFloat(floatBitsToUint(size) & ~SIGN_BIT | floatBitsToUint(from) & SIGN_BIT);
}

bvec4 is_finite(vec4 x) {
    return lessThan(floatBitsToUint(x) & ~SIGN_BIT, uvec4(0x7f800000u));
}

// The significand as an integer, and the biased exponent that goes with it.
uvec2 significand_and_exponent(float x) {
    uint bits = floatBitsToUint(x) & ~SIGN_BIT;
    uint exponent = max(bits >> 23, 1u);
    return uvec2(bits - (exponent - 1 << 23), exponent);
}

// Long division of the significands, which is exact however large the quotient is.
float remainder_size(float a, float b) {
    uvec2 dividend = significand_and_exponent(a);
    uvec2 divisor = significand_and_exponent(b);
    uint modulus = max(divisor.x, 1u);
    uint rest = dividend.x % modulus;
    for (int shift = int(dividend.y) - int(divisor.y); shift > 0; shift -= 8) {
        rest = (rest << min(shift, 8)) % modulus;
    }
    precise float size = float(rest) / 8388608.0 * uintBitsToFloat(divisor.y << 23);
    return size;
}

// The remainder with the sign of a.
vec4 truncated_remainder(vec4 a, vec4 b) {
    vec4 size = vec4(
        remainder_size(a.x, b.x), remainder_size(a.y, b.y), remainder_size(a.z, b.z),
        remainder_size(a.w, b.w));
    vec4 rest = choose(lessThan(abs(a), abs(b)), a, copy_sign(size, a));
    rest = choose(equal(b, vec4(0)), NOT_A_NUMBER, choose(isnan(b), b, rest));
    return choose(is_finite(a), rest, NOT_A_NUMBER);
}

// The remainder with the sign of b.
vec4 floored_remainder(vec4 a, vec4 b) {
    vec4 rest = truncated_remainder(a, b);
    return copy_sign(choose(lessThan(rest * sign(b), vec4(0)), rest + b, rest), b);
}

vec4 floored_quotient(vec4 a, vec4 b) {
    return round((a - floored_remainder(a, b)) / b);
}

// The remainder that is nearest to zero; at a tie, the one that leaves an even quotient.
vec4 nearest_remainder(vec4 a, vec4 b) {
    vec4 divisor = abs(b);
    vec4 rest = truncated_remainder(abs(a), 2 * divisor);
    vec4 times = vec4(greaterThan(rest, 0.5 * divisor)) + step(1.5 * divisor, rest);
    return sign(a) * (rest - times * divisor);
}

// By squaring, which is exact wherever a float holds the result.
float whole_power(float base, int exponent) {
    precise float power = 1;
    for (int rest = abs(exponent); rest > 0; rest >>= 1) {
        if ((rest & 1) == 1) power *= base;
        base *= base;
    }
    return exponent < 0 ? rounded_quotient(vec4(1), vec4(power)).x : power;
}

// pow() is undefined for bases of zero and below, and rounds even a square.
float power(float base, float exponent) {
    if (abs(exponent) < 128 && exponent == floor(exponent)) return whole_power(base, int(exponent));
    if (base == 1) return 1.0;
    if (base == 0) return exponent > 0 ? 0.0 : uintBitsToFloat(0x7f800000u);
    if (isinf(base) && fract(exponent) > 0) return exponent > 0 ? abs(base) : 0.0;
    if (exponent == 0.5) return square_root(vec4(base)).x;
    float size = pow(abs(base), exponent);
    if (base > 0) return size;
    if (exponent != floor(exponent)) return uintBitsToFloat(0x7fc00000u);
    return fract(exponent * 0.5) == 0 ? size : -size;
}

vec4 power(vec4 a, vec4 b) {
    return vec4(power(a.x, b.x), power(a.y, b.y), power(a.z, b.z), power(a.w, b.w));
}

// The bits of 1 / (2 pi), after a word of zeros.
const uint TURNS_IN_A_RADIAN[7] = {
    0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u};

uint word_from_bit(uint first) {
    uint shift = first & 31u;
    uint next = TURNS_IN_A_RADIAN[(first >> 5) + 1];
    return TURNS_IN_A_RADIAN[first >> 5] << shift | next >> 1 >> 31 - shift;
}

// A GPU's sin() and cos() are accurate only within pi of zero. This finds the fraction of a turn
// in integers (Payne and Hanek's reduction), and sums the series within an eighth of a turn.
vec2 sine_and_cosine(float x) {
    float angle = abs(x);
    uint quadrant = 0;
    if (angle > PI / 4) {
        uvec2 parts = significand_and_exponent(x);
        uint first = parts.y - 118;  // The bits before it only add whole turns.
        uint high, low;
        umulExtended(parts.x, word_from_bit(first + 32), high, low);
        high += parts.x * word_from_bit(first);
        quadrant = high + (1u << 29) >> 30;
        float rest = float(int(high - (quadrant << 30))) + float(low) / 4294967296.0;
        angle = rest * (2 * PI / 4294967296.0);
    }
    float s = angle * angle;
    vec2 series = 1 - s / vec2(72, 56) * (1 - s / vec2(110, 90));
    series = 1 - s / vec2(6, 2) * (1 - s / vec2(20, 12) * (1 - s / vec2(42, 30) * series));
    vec2 pair = vec2(angle * series.x, series.y);
    if ((quadrant & 1u) != 0) pair = vec2(pair.y, -pair.x);
    if ((quadrant & 2u) != 0) pair = -pair;
    return vec2(floatBitsToInt(x) < 0 ? -pair.x : pair.x, pair.y);
}

vec4 sine(vec4 x) {
    vec4 y = vec4(
        sine_and_cosine(x.x).x, sine_and_cosine(x.y).x, sine_and_cosine(x.z).x,
        sine_and_cosine(x.w).x);
    return choose(is_finite(x), y, NOT_A_NUMBER);
}

vec4 cosine(vec4 x) {
    vec4 y = vec4(
        sine_and_cosine(x.x).y, sine_and_cosine(x.y).y, sine_and_cosine(x.z).y,
        sine_and_cosine(x.w).y);
    return choose(is_finite(x), y, NOT_A_NUMBER);
}

// Vulkan lets atan() be off in the fourth digit. Two identities bring x within tan(pi / 8).
vec4 arc_tangent(vec4 x) {
    bvec4 steep = greaterThan(abs(x), vec4(1));
    vec4 t = choose(steep, 1 / abs(x), abs(x));
    bvec4 far = greaterThan(t, vec4(0.41421356));
    t = choose(far, (t - 1) / (t + 1), t);
    vec4 series = vec4(0);
    [[unroll]] for (int n = 17; n > 0; n -= 2) series = 1.0 / n - t * t * series;
    vec4 y = t * series + choose(far, vec4(PI / 4), vec4(0));
    return copy_sign(choose(steep, PI / 2 - y, y), x);
}

vec4 angle(vec4 y, vec4 x) {
    vec4 slope = choose(equal(abs(x), abs(y)), vec4(1), abs(y / x));
    vec4 acute = choose(equal(y, vec4(0)), vec4(0), arc_tangent(slope));
    acute = choose(isnan(x), x, acute);
    return copy_sign(choose(lessThan(floatBitsToInt(x), ivec4(0)), PI - acute, acute), y);
}

vec4 arc_sine(vec4 x) {
    return arc_tangent(x / sqrt((1 - x) * (1 + x)));
}

vec4 arc_cosine(vec4 x) {
    return 2 * arc_tangent(sqrt((1 - x) / (1 + x)));
}

vec4 expm1(vec4 x) {
    vec4 series = vec4(1);
    [[unroll]] for (int n = 8; n > 1; n--) series = 1 + x / n * series;
    return choose(lessThan(abs(x), vec4(0.5)), x * series, exp(x) - 1);
}

// Near zero it is 2 atanh(x / (2 + x)).
vec4 log1p(vec4 x) {
    vec4 t = x / (2 + x);
    vec4 series = vec4(0);
    [[unroll]] for (int n = 9; n > 0; n -= 2) series = 2.0 / n + t * t * series;
    return choose(lessThan(abs(t), vec4(0.2)), t * series, log(1 + x));
}

// exp(x) / 2, which is finite for a little longer than exp(x).
vec4 half_exp(vec4 x) {
    vec4 root = exp(0.5 * x);
    precise vec4 y = 0.5 * root * root;
    return y;
}

vec4 hyperbolic_sine(vec4 x) {
    vec4 e = expm1(abs(x));
    vec4 near = 0.5 * (e + e / (e + 1));
    return copy_sign(choose(lessThan(abs(x), vec4(20)), near, half_exp(abs(x))), x);
}

vec4 hyperbolic_cosine(vec4 x) {
    return half_exp(x) + half_exp(-x);
}

// Past 10,000 this and the next are log(2x), and the square would overflow in the end.
vec4 area_sine(vec4 x) {
    vec4 near = log1p(abs(x) + x * x / (1 + sqrt(1 + x * x)));
    return copy_sign(choose(greaterThan(abs(x), vec4(1e4)), log(abs(x)) + log(2.0), near), x);
}

vec4 area_cosine(vec4 x) {
    precise vec4 t = x - 1;
    vec4 y = choose(greaterThan(x, vec4(1e4)), log(x) + log(2.0), log1p(t + sqrt(t * (t + 2))));
    return choose(lessThan(x, vec4(1)), NOT_A_NUMBER, y);
}

vec4 area_tangent(vec4 x) {
    return copy_sign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x);
}

// Without the last `count` bits of the significand, rounded to the nearest and at a tie to even.
vec4 drop_bits(vec4 x, uint count) {
    uvec4 bits = floatBitsToUint(x);
    bits += (1u << count - 1) - 1 + (bits >> count & 1u);
    return choose(isnan(x), x, uintBitsToFloat(bits >> count << count));
}

// A driver's own conversion may round toward zero, or be optimised away.
vec4 round_to_half(vec4 x) {
    vec4 subnormal = roundEven(abs(x) * 16777216.0) / 16777216.0;
    vec4 y = choose(lessThan(abs(x), vec4(1 / 16384.0)), subnormal, drop_bits(x, 13));
    return copy_sign(choose(greaterThanEqual(abs(x), vec4(65520)), INFINITY, y), x);
}
