// A product of float32 numbers as two products of halves, which is good to about 17 bits.
//
// With a as the half nearest to x, and b as the one nearest to w * 63 / 64,
//
//     x * w = a * b + (a + 64 * (x - a)) * (w - b)
//
// but for the product of the two roundings. The second term is a 64th of the whole, so its factors
// can be halves too, and it makes up for what a and b have lost.
//
// Halves have little range, so both factors are first scaled by powers of two: x by one for the
// whole tensor, and w by one for each output.

// [column], in which an output's weights are at most 2^14. It is 0 if they are all zero.
layout(binding = 6) readonly buffer WeightUnits { vec4 weight_units[]; };

const float SHARE = 64;

// It may leave out a NaN.
float largest_size(float so_far, vec4 x) {
    return max(max(max(max(so_far, abs(x.x)), abs(x.y)), abs(x.z)), abs(x.w));
}

uvec2 packed_halves(vec4 x) {
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

// Four first factors, and then the four second ones.
uvec4 input_factors(vec4 x) {
    // A driver leaves out a conversion to halves and back, unless a zero it cannot see lies between.
    uint zero = gl_NumWorkGroups.z >> 31;
    uvec2 first = packed_halves(x) ^ zero;
    vec4 a = vec4(unpackHalf2x16(first.x), unpackHalf2x16(first.y));
    return uvec4(first, packed_halves(fma(x - a, vec4(SHARE), a)));
}

// To the eleven bits of a half.
vec4 shortened(vec4 x) {
    return uintBitsToFloat((floatBitsToUint(x) + 0x1000) & 0xffffe000u);
}

vec4 weight_factors(vec4 w, bool second) {
    vec4 b = shortened(w * (1 - 1 / SHARE));
    return second ? w - b : b;
}
