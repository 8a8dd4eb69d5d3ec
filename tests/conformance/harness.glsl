// What the programs here share: inputs that differ between invocations, and SEE, which records a
// value with its line. FIXED_INPUTS, as `const` or as nothing, makes the inputs literals.
#extension GL_EXT_control_flow_attributes : require
#ifdef NARROW_TYPES  // only on request, since they change which overload is the best
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define HALVES f16vec4
#else
#define HALVES uvec2
#endif

#define INVOCATIONS 16
layout(local_size_x = INVOCATIONS) in;
layout(binding = 0) buffer Lines { int lines[][INVOCATIONS]; };
layout(binding = 1) buffer Words { uvec4 words[][INVOCATIONS]; };
layout(binding = 2) buffer Floats { vec4 floats[][INVOCATIONS]; };
layout(binding = 3) buffer Halves { HALVES halves[][INVOCATIONS]; };
layout(binding = 4) readonly buffer Inputs { vec4 reals[64]; ivec4 integers[64]; };

uint id = gl_LocalInvocationIndex;
#ifdef FIXED_INPUTS
#define INPUT FIXED_INPUTS
INPUT vec4 x = vec4(-2.625, 0.375, 3.25, -0.875), y = vec4(1.75, -3.125, 0.625, -1.375);
INPUT vec4 z = vec4(0.25, 2.875, -1.125, 3.75);
INPUT ivec4 i = ivec4(-7, 2147483647, 0x80000000, 0), j = ivec4(12345678, -1, 3, -987654321);
#else
vec4 x = reals[id], y = reals[id + 16u], z = reals[id + 32u];
ivec4 i = integers[id], j = integers[id + 16u];
#define INPUT
#endif
INPUT uvec4 u = uvec4(i), v = uvec4(j);
INPUT vec4 positive = abs(x) + 0.125, unit = y * 0.2;
INPUT bvec4 p = lessThan(x, y), q = lessThan(i, j);

int seen = 0;
void see(int line, uvec4 value) { lines[seen][id] = line; words[seen++][id] = value; }
void see(int line, vec4 value) { lines[seen][id] = line; floats[seen++][id] = value; }

// One overload for each exact type, so that a result of the wrong type changes what is recorded.
#define SHORTER(scalar, vector, wide, mark) \
    void see(int line, scalar value) { see(line, wide(value, 0, 0, mark)); } \
    void see(int line, vector##2 value) { see(line, wide(value, 0, mark)); } \
    void see(int line, vector##3 value) { see(line, wide(value, mark)); }
#define EVERY_SIZE(scalar, vector, mark) \
    SHORTER(scalar, vector, uvec4, mark) \
    void see(int line, vector##4 value) { see(line, uvec4(value) + mark); }
SHORTER(float, vec, vec4, 0)
SHORTER(uint, uvec, uvec4, 0)
EVERY_SIZE(int, ivec, 1)
EVERY_SIZE(bool, bvec, 2)
#ifdef NARROW_TYPES
void see(int line, f16vec4 value) { lines[seen][id] = line; halves[seen++][id] = value; }
SHORTER(float16_t, f16vec, f16vec4, 0)
EVERY_SIZE(int16_t, i16vec, 3)
EVERY_SIZE(uint16_t, u16vec, 4)
EVERY_SIZE(int8_t, i8vec, 5)
EVERY_SIZE(uint8_t, u8vec, 6)
#endif

#define SEE(value) see(__LINE__, value)
#define SEE_COLUMNS(m) for (int column = 0; column < (m).length(); column++) SEE((m)[column])
