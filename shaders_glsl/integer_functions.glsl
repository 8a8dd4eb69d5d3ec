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

// Added to 1.5 * 2^23, a number below 2^22 rounds into the low bits, with no slow conversion.
const float ROUNDER = 12582912.0;
const int ROUNDER_BITS = 0x4b400000;

ivec4 nearest_integers(vec4 x) {
    return floatBitsToInt(x + ROUNDER) - ROUNDER_BITS;
}

// The other way.
vec4 small_floats(ivec4 x) {
    return intBitsToFloat(x + ROUNDER_BITS) - ROUNDER;
}

// The correctly rounded x / scale as the nearest whole number, the even one at a tie, plus `zero`,
// within the range of a type of `bits` bits.
//
// One step of Newton's method mends the estimate, since fma() gives its remainder exactly. The
// clamps keep a driver from simplifying that away. A branch would make loads wait in turn.
ivec4 saturated_steps(vec4 x, vec4 scale, ivec4 zero, int lowest, int bits) {
    vec4 low = vec4(lowest - zero);
    vec4 high = low + ((1 << bits) - 1);
    vec4 inverse = 1 / scale;
    vec4 estimate = clamp(x * inverse, low, high);
    vec4 quotient = clamp(fma(fma(-estimate, scale, x), inverse, estimate), low, high);
    return nearest_integers(quotient) + zero;
}

#define QUANTIZE(T, lowest, bits) \
    T quantize(vec4 x, vec4 scale, T zero) { \
        return T(saturated_steps(x, scale, ivec4(zero), lowest, bits)); \
    }
QUANTIZE(i8vec4, -128, 8)
QUANTIZE(u8vec4, 0, 8)
QUANTIZE(i16vec4, -32768, 16)
QUANTIZE(u16vec4, 0, 16)

// The scale and the zero point with which uint8 covers a range, as value_range.glsl holds one.
vec4 range_scale(uvec4 below, uvec4 above) {
    vec4 width = uintBitsToFloat(below) + uintBitsToFloat(above);
    vec4 estimate = min(width * (1.0 / 255), 3e38);  // It is mended as in saturated_steps().
    vec4 scale = fma(fma(-estimate, vec4(255), width), vec4(1.0 / 255), estimate);
    return choose(equal(below | above, uvec4(0)), vec4(1), scale);
}

u8vec4 range_zero(uvec4 below, uvec4 above) {
    return quantize(uintBitsToFloat(below), range_scale(below, above), u8vec4(0));
}

// A tie's last bit is clear. Setting it takes the tie away from zero, and no other number past one.
i8vec4 quantize_symmetric(vec4 steps) {
    uvec4 bits = floatBitsToUint(clamp(steps, -127, 127));
    return i8vec4(nearest_integers(uintBitsToFloat(bits | 1)));
}
