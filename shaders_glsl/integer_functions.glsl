// The functions of integers and booleans that ops/elementwise/functions.py refers to, on four
// lanes at once. The macros serve all eight types of integer, and T is their vector type.

bvec4 both(bvec4 a, bvec4 b) {
    return mix(bvec4(false), b, a);
}

bvec4 either(bvec4 a, bvec4 b) {
    return mix(b, bvec4(true), a);
}

// A division by zero is reported, and must not trap before that. GLSL leaves % undefined for
// negative operands.
#define QUOTIENT(T, a, b) (a / mix(b, T(1), equal(b, T(0))))
#define TRUNCATED_REMAINDER(T, a, b) (a - b * QUOTIENT(T, a, b))
#define WITH_SIGN_OF(T, b, rest) \
    mix(rest, rest + b, both(notEqual(rest, T(0)), lessThan(rest ^ b, T(0))))
#define FLOORED_REMAINDER(T, a, b) WITH_SIGN_OF(T, b, TRUNCATED_REMAINDER(T, a, b))

// GLSL leaves a shift undefined unless the count is from 0 to the type's last bit.
#define SHIFTS_WITHIN(T, count, last) equal(count & T(last), count)
#define SHIFT(T, a, direction, count, last) \
    mix(T(0), a direction (count & T(last)), SHIFTS_WITHIN(T, count, last))
#define ARITHMETIC_SHIFT(T, a, count, last) \
    (a >> mix(T(last), count, SHIFTS_WITHIN(T, count, last)))

// By squaring.
u64vec4 integer_power(u64vec4 base, u64vec4 exponent) {
    u64vec4 power = u64vec4(1);
    for (; any(bvec4(exponent)); exponent >>= 1) {
        power = mix(power, power * base, bvec4(exponent & u64vec4(1)));
        base *= base;
    }
    return power;
}

// A negative power of anything but 1 and -1 is a fraction, which rounds to 0.
i64vec4 integer_power(i64vec4 base, i64vec4 exponent) {
    bvec4 fraction = both(lessThan(exponent, i64vec4(0)), notEqual(abs(base), i64vec4(1)));
    return mix(i64vec4(integer_power(u64vec4(base), u64vec4(exponent))), i64vec4(0), fraction);
}

// A float's whole part, as the bits that an int32 or a uint32 has for it.
uvec4 low_bits(vec4 x) {
    return mix(uvec4(x), uvec4(ivec4(x)), lessThan(x, vec4(0)));
}

// True for NaN too, whatever the driver assumes of it.
bvec4 is_nonzero(vec4 x) {
    return bvec4(floatBitsToUint(x) << 1);
}

ivec4 wrap_index(ivec4 index, ivec4 size) {
    return mix(index, index + size, lessThan(index, ivec4(0)));
}

// The nearest whole number to the correctly rounded x / scale, and the even one at a tie. A GPU's
// own quotient gives the same unless it is within a few units in its last place of a tie.
vec4 nearest_step(vec4 x, vec4 scale) {
    vec4 quotient = x / scale;
    vec4 nearest = roundEven(quotient);
    if (all(lessThan(abs(quotient - nearest) + 1e-6 * abs(quotient), vec4(0.5)))) return nearest;
    return roundEven(rounded_quotient(x, scale));
}

#define QUANTIZE(T, lowest, highest) \
    T quantize(vec4 x, vec4 scale, T zero) { \
        return T(ivec4(clamp(nearest_step(x, scale) + vec4(zero), lowest, highest))); \
    }
QUANTIZE(i8vec4, -128, 127)
QUANTIZE(u8vec4, 0, 255)
QUANTIZE(i16vec4, -32768, 32767)
QUANTIZE(u16vec4, 0, 65535)

i8vec4 quantize_symmetric(vec4 steps) {
    ivec4 halves = ivec4(2 * clamp(steps, -127, 127));
    return i8vec4((halves + sign(halves)) / 2);
}
