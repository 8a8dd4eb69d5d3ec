// ncnn's switches and floating-point types, from 2020 to today.
//
// A value has three forms: sfp in a buffer, afp in arithmetic and lfp in shared memory. Each comes
// in widths, and eight values are a matrix of two columns. Macros that start with `ncnn__` are ours.

#define ncnn_glsl_version 1

// On by default in ncnn too, and some of its shaders do not compile without it.
#define NCNN_shader_local_memory 1

// A shape is a specialization constant where the host knows it, and else pushed under that name.
#define psc(name) (name == 0 ? p.name : name)

#if WGCONV_HALF_STORAGE
#define NCNN_fp16_storage 1
#endif
#if WGCONV_HALF_ARITHMETIC
#define NCNN_fp16_arithmetic 1
#define NCNN_fp16_uniform 1
#endif

#if NCNN_fp16_packed && !NCNN_fp16_storage
#error NCNN_fp16_packed is not supported: leave it out and ask for the precision "fp16-storage"
#elif NCNN_bf16_storage
#error WGSL has no bfloat16_t for NCNN_bf16_storage: define NCNN_bf16_packed, which has the same bytes
#elif NCNN_bf16_packed && (NCNN_fp16_storage || NCNN_fp16_arithmetic)
#error NCNN_bf16_packed goes with the precision "fp32" only
#endif

#if NCNN_fp16_arithmetic
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define afp float16_t
#define afpvec2 f16vec2
#define afpvec4 f16vec4
#define afpvec8 f16mat2x4
#define afpmat4 f16mat4
#else
#define afp float
#define afpvec2 vec2
#define afpvec4 vec4
#define afpvec8 mat2x4
#define afpmat4 mat4
#endif

#if NCNN_bf16_packed
#define sfp uint16_t
#define sfpvec2 uint
#define sfpvec4 uvec2
#elif NCNN_fp16_storage
#extension GL_EXT_shader_16bit_storage : require
#define sfp float16_t
#define sfpvec2 f16vec2
#define sfpvec4 f16vec4
#define sfpmat4 f16mat4
#else
#define sfp float
#define sfpvec2 vec2
#define sfpvec4 vec4
#define sfpmat4 mat4
#endif

// The two halves of eight stored values. With half storage alone, shaders expect this struct.
#if NCNN_fp16_storage && !NCNN_fp16_arithmetic
struct sfpvec8 { f16vec4 abcd; f16vec4 efgh; };
#define ncnn__low(eight) eight.abcd
#define ncnn__high(eight) eight.efgh
#else
#if NCNN_fp16_storage
#define sfpvec8 f16mat2x4
#else
#define sfpvec8 mat2x4
#endif
#define ncnn__low(eight) eight[0]
#define ncnn__high(eight) eight[1]
#endif

// From the stored form to the arithmetic one and back; and one stored value out of four, and back.
#if NCNN_bf16_packed
// A bfloat16 is the upper half of a float. ncnn cuts off the rest without rounding.
vec2 unpackBFloat2x16(uint pair) {
    return uintBitsToFloat(uvec2(pair << 16, pair & 0xFFFF0000u));
}
uint packBFloat2x16(vec2 pair) {
    uvec2 bits = floatBitsToUint(pair);
    return (bits.y & 0xFFFF0000u) | (bits.x >> 16);
}
#define ncnn__read1(stored) uintBitsToFloat(uint(stored) << 16)
#define ncnn__read2(stored) unpackBFloat2x16(stored)
#define ncnn__read4(stored) vec4(unpackBFloat2x16(stored.x), unpackBFloat2x16(stored.y))
#define ncnn__write1(value) uint16_t(floatBitsToUint(value) >> 16)
#define ncnn__write2(value) packBFloat2x16(value)
#define ncnn__write4(value) uvec2(packBFloat2x16((value).xy), packBFloat2x16((value).zw))
#define ncnn__lane(four, lane) ncnn__write1(ncnn__read4(four).lane)
#define ncnn__join(a, b, c, d) uvec2(uint(a) | uint(b) << 16, uint(c) | uint(d) << 16)
#else
#if (NCNN_fp16_storage != 0) == (NCNN_fp16_arithmetic != 0)
#define ncnn__as(type, value) (value)
#else
#define ncnn__as(type, value) type(value)
#endif
#define ncnn__read1(stored) ncnn__as(afp, stored)
#define ncnn__read2(stored) ncnn__as(afpvec2, stored)
#define ncnn__read4(stored) ncnn__as(afpvec4, stored)
#if NCNN_fp16_storage
#define ncnn__write1(value) sfp(value)  // some shaders store a float, whatever afp is
#else
#define ncnn__write1(value) ncnn__as(sfp, value)
#endif
#define ncnn__write2(value) ncnn__as(sfpvec2, value)
#define ncnn__write4(value) ncnn__as(sfpvec4, value)
#define ncnn__lane(four, lane) four.lane
#define ncnn__join(a, b, c, d) sfpvec4(a, b, c, d)
#define sfp2afpmat4(stored) ncnn__as(afpmat4, stored)
#define afp2sfpmat4(value) ncnn__as(sfpmat4, value)
#endif

// In shared memory, a scalar keeps its arithmetic form and four values keep their stored one.
#define lfp afp
#define lfpvec4 sfpvec4
#define lfp2afp(value) (value)
#define afp2lfp(value) (value)
#define lfp2afpvec4(stored) ncnn__read4(stored)
#define afp2lfpvec4(value) ncnn__write4(value)
