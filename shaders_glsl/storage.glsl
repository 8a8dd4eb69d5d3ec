// How tensors are stored: float32, or float16 when HALF is 1. Kernels that compute in float32
// load with float(...) or vec4(...), and store with stored(...) or stored4(...).

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

#ifndef HALF
#define HALF 0
#endif

#ifdef STORED4
// The kernel stores nothing but its result, whose elements are of any type.
#define stored4 STORED4
#elif HALF
#define stored float16_t
#define stored4 f16vec4
#else
#define stored float
#define stored4 vec4
#endif

// `first`, where it is sure that `first + reach` is below `length`. A browser clamps each index into
// shared memory that it cannot prove to be in range within its function. This one clamp is that
// proof for all of them, so they stay constant offsets, and neighbouring loads can merge.
#ifdef EXPORTED
#define in_range(first, reach, length) min(first, (length) - 1 - (reach))
#else
#define in_range(first, reach, length) (first)
#endif

// Zeroes the lanes of a pixel's vec4 number `c4` that lie past its last channel.
vec4 clear_padding(vec4 value, uint c4, uint channels) {
    return mix(vec4(0), value, lessThan(uvec4(0, 1, 2, 3) + 4 * c4, uvec4(channels)));
}

// By their bits, since a driver may take floats to be finite.
bool all_finite(vec4 values) {
    return all(lessThan(floatBitsToUint(values) << 1, uvec4(0xff000000u)));
}
