// The elements of conv_tiled.comp's matrices: as they are loaded, as they lie in shared memory,
// and as they are summed over a run of the depth.
//
// With PAIRED, an element is a word that holds two halves, of neighbouring input channels, and one
// instruction multiplies both. Small weights are scaled up, so that the products of small inputs
// keep their digits. Sums that overflow are recomputed in float32.

#if PAIRED
#define loaded4 uvec4
#define staged4 uvec4
#define staged(words) words
#define staged_sum floatBitsToUint
#define unstaged_sum uintBitsToFloat

// For each of four columns, one sum over the even channels and one over the odd.
struct PairSums {
    f16vec4 xy;
    f16vec4 zw;
};

f16vec4 halves(uvec2 words) {
    return f16vec4(unpackFloat2x16(words.x), unpackFloat2x16(words.y));
}

PairSums multiply_add(uint a, uvec4 b, PairSums sums) {
    f16vec4 twice = unpackFloat2x16(a).xyxy;
    return PairSums(fma(twice, halves(b.xy), sums.xy), fma(twice, halves(b.zw), sums.zw));
}

vec4 total(PairSums sums) {
    return vec4(f16vec4(sums.xy.xz, sums.zw.xz) + f16vec4(sums.xy.yw, sums.zw.yw));
}
#else
#if HALF
// Halves stay packed in words until they are staged: splitting them would wait for their load.
#define loaded4 uvec2
#define staged(words) vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y))
#else
#define loaded4 vec4
#define staged(value) value
#endif
#define staged4 vec4
#define staged_sum
#define unstaged_sum
#define multiply_add(a, b, sums) fma(vec4(a), b, sums)
#endif
