#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8) in;
struct Block { float16_t scale; uint8_t codes[6]; };
layout(std140, binding = 0) uniform Settings { float weights[3]; bool on; layout(offset = 64) int n; } s;
layout(binding = 1) readonly buffer Blocks { Block blocks[]; };
layout(binding = 2) buffer Floats { float floats[]; };
layout(binding = 2) buffer Pairs { vec2 pairs[]; };
layout(binding = 3) buffer Counts { uint total; int8_t signs[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (s.on) floats[i] += s.weights[s.n] * blocks[i].scale;
    pairs[i] = vec2(blocks[i].codes[s.n]);
    signs[atomicAdd(total, 1u)] = int8_t(-1);
}
