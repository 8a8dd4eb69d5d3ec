#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uvec2 words; uint64_t key; int64_t count; };

void main() {
    key = packUint2x32(words) * 0x100000001b3ul + (1ul << 40);
    count = int64_t(words.x) + bitCount(key);
}
