// What MNN's build puts in front of its buffer shaders. Its image shaders define their own types.
// MNN has one type for storage and arithmetic, so half storage brings half arithmetic with it.

#if WGCONV_HALF_STORAGE
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define FLOAT float16_t
#define FLOAT2 f16vec2
#define FLOAT4 f16vec4
#else
#define FLOAT float
#define FLOAT2 vec2
#define FLOAT4 vec4
#endif
