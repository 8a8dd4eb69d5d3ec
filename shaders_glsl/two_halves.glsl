// A product of float32 numbers as two products of halves, which is good to about 17 bits.
//
// With a as the half nearest to x, and b as the one nearest to w * 63 / 64,
//
//     x * w = a * b + (a + 64 * (x - a)) * (w - b)
//
// but for the product of the two roundings. The second term is a 64th of the whole, so its factors
// can be halves too, and it makes up for what a and b have lost.
//
// Halves have little range, so x is first multiplied by a power of two that suits its tensor.

const float SHARE = 64;

// The largest x of a row must lie between these. Below, it would lose bits as a subnormal half.
const float LEAST_REACH = 1.0 / 4096;
const float MOST_REACH = 32768;

// It may leave out a NaN, which spoils its sums alike as a half and as a float.
float largest_size(float so_far, vec4 x) {
    return max(max(max(max(so_far, abs(x.x)), abs(x.y)), abs(x.z)), abs(x.w));
}

// The exponent that takes a size to about 8. Sizes are compared as bits, for atomicMax().
int centring_exponent(uint size) {
    return size == 0 ? 0 : clamp(130 - int(size >> 23), -100, 100);
}

float power_of_two(int exponent) {
    return intBitsToFloat(127 + exponent << 23);
}

bool is_within_reach(uint size, float factor) {
    uvec2 limits = floatBitsToUint(vec2(LEAST_REACH, MOST_REACH) / factor);
    return size == 0 || size >= limits.x && size <= limits.y;
}

uvec2 packed_halves(vec4 x) {
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

// Four first factors, and then the four second ones.
uvec4 input_factors(vec4 x) {
    // A driver leaves out a conversion to halves and back, unless a zero it cannot see lies between.
    uvec2 first = packed_halves(x) ^ gl_NumWorkGroups.z >> 31;
    vec4 a = vec4(unpackHalf2x16(first.x), unpackHalf2x16(first.y));
    return uvec4(first, packed_halves(fma(x - a, vec4(SHARE), a)));
}

vec4 weight_factors(vec4 w, bool second) {
    vec4 b = uintBitsToFloat(floatBitsToUint(w * (1 - 1 / SHARE)) + 0x1000 >> 13 << 13);
    return second ? w - b : b;
}
