// ncnn's 8- and 16-bit integers. Unless a switch gives them types of their own, narrow values share
// an int, the first in its lowest bits.

ivec4 unpackInt4x8(int word) {
    return (ivec4(word) << uvec4(24, 16, 8, 0)) >> uvec4(24);
}
int packInt4x8(ivec4 values) {
    ivec4 bytes = (values & 0xFF) << uvec4(0, 8, 16, 24);
    return bytes.x | bytes.y | bytes.z | bytes.w;
}
ivec2 unpackInt2x16(int word) {
    return ivec2(bitfieldExtract(word, 0, 16), word >> 16);
}
int packInt2x16(ivec2 values) {
    return bitfieldInsert(values.x, values.y, 16, 16);
}

// Quantises to -127..127, with halves rounded away from zero.
int float2int8(float value) {
    return int(clamp(value + 0.5 * sign(value), -127.0, 127.0));
}
ivec4 float2int8vec4(vec4 values) {
    return ivec4(clamp(values + 0.5 * sign(values), -127.0, 127.0));
}

// Element `at` of a buffer of ints that each hold `count` values of so many bits.
#define ncnn__extract(from, at, count, bits) \
    bitfieldExtract(from[(at) / count], int((at) % count) * bits, bits)
// Other invocations write the rest of the word meanwhile: clear our bits, then set them.
#define ncnn__insert(to, at, value, count, bits, mask) { \
    uint packed_index = uint(at); \
    uint packed_shift = packed_index % count * bits; \
    int packed_bits = (int(value) & mask) << packed_shift; \
    atomicAnd(to[packed_index / count], ~(mask << packed_shift)); \
    atomicOr(to[packed_index / count], packed_bits); \
}

#define aint8 int
#define aint8vec4 ivec4
#define sint8vec4 int

#if NCNN_int8_storage
#extension GL_EXT_shader_8bit_storage : require
#define sint8 int8_t
#define i8buffer_ld1(from, at) int(from[at])
#define i8buffer_st1(to, at, value) { to[at] = int8_t(value); }
#else
#define sint8 int
#define i8buffer_ld1(from, at) ncnn__extract(from, at, 4, 8)
#define i8buffer_st1(to, at, value) ncnn__insert(to, at, value, 4, 8, 0xFF)
#endif

#define i8buffer_ld4(from, at) unpackInt4x8(from[at])
#define i8buffer_sm4(from, at) from[at]
#define i8buffer_st4(to, at, values) { to[at] = packInt4x8(values); }
#define i8buffer_cp1(to, at, from, source) i8buffer_st1(to, at, i8buffer_ld1(from, source))
#define i8buffer_cp4 buffer_cp1
#define i8buffer_cp1to4(to, at, from, sources) i8buffer_st4(to, at, ivec4( \
    i8buffer_ld1(from, (sources).x), i8buffer_ld1(from, (sources).y), \
    i8buffer_ld1(from, (sources).z), i8buffer_ld1(from, (sources).w)))
#define i8buffer_cp4to1(to, places, from, source) { \
    ivec4 copied_four = i8buffer_ld4(from, source); \
    i8buffer_st1(to, (places).x, copied_four.x) \
    i8buffer_st1(to, (places).y, copied_four.y) \
    i8buffer_st1(to, (places).z, copied_four.z) \
    i8buffer_st1(to, (places).w, copied_four.w) \
}

// With neither switch, each 16-bit value takes a whole int.
#if NCNN_int16_storage
#extension GL_EXT_shader_16bit_storage : require
#define sint16 int16_t
#define sint16vec4 i16vec4
#elif NCNN_int16_packed
#define sint16 int
#define sint16vec4 ivec2
#else
#define sint16 int
#define sint16vec4 ivec4
#endif
#define lint16 sint16
#define lint16vec4 sint16vec4

#if ncnn_shaderInt16 && (NCNN_int16_storage || NCNN_int16_packed)
#define aint16 int16_t
#define aint16vec4 i16vec4
#else
#define aint16 int
#define aint16vec4 ivec4
#endif

#if NCNN_int16_packed && !NCNN_int16_storage
#define lint162aint16vec4(stored) aint16vec4(unpackInt2x16((stored).x), unpackInt2x16((stored).y))
#define i16buffer_ld1(from, at) ncnn__extract(from, at, 2, 16)
#define i16buffer_st1(to, at, value) ncnn__insert(to, at, value, 2, 16, 0xFFFF)
#define i16buffer_st4(to, at, values) { \
    ivec4 stored_four = ivec4(values); \
    to[at] = ivec2(packInt2x16(stored_four.xy), packInt2x16(stored_four.zw)); \
}
#else
#define lint162aint16vec4(stored) aint16vec4(stored)
#define i16buffer_ld1(from, at) int(from[at])
#define i16buffer_st1(to, at, value) { to[at] = sint16(value); }
#define i16buffer_st4(to, at, values) { to[at] = sint16vec4(values); }
#endif

#define lint162aint16(stored) aint16(stored)
#define i16buffer_ld2(from, at) ivec2(i16buffer_ld1(from, at), i16buffer_ld1(from, (at) + 1))
#define i16buffer_ld4(from, at) lint162aint16vec4(from[at])
#define i16buffer_sm4(from, at) from[at]
#define i16buffer_st2(to, at, values) { \
    ivec2 stored_two = ivec2(values); \
    i16buffer_st1(to, at, stored_two.x) \
    i16buffer_st1(to, (at) + 1, stored_two.y) \
}
