#version 460
// Neighbours write parts of one word or vector, and blocks share a binding.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

struct Small { uint8_t tag; int16_t delta; u8vec3 colour; float16_t weight; };
layout(binding = 5) buffer Scratch { int8_t bytes[INVOCATIONS + 3]; Small items[INVOCATIONS]; uvec4 quads[4]; uint16_t tail[]; };
layout(binding = 6) buffer AsWords { uint as_words[]; };
layout(binding = 6) buffer AsVectors { vec4 as_vectors[]; };
layout(binding = 6) buffer AsHalves { float16_t as_halves[]; };
layout(binding = 6) buffer AsBytes { u8vec2 as_bytes[]; };
shared uint8_t marks[INVOCATIONS];
shared i16vec4 shorts[4];
shared vec4 lanes[4];
shared bool flags[INVOCATIONS];

void main() {
    uint other = INVOCATIONS - 1 - id;
    bytes[id + 1u] = int8_t(j.x + int(id)); bytes[id + 1u] += int8_t(100); tail[id] = uint16_t(v.y); tail[id]++;
    items[id] = Small(uint8_t(id), int16_t(j.y), u8vec3(u), float16_t(x.x)); items[id].colour.zx = u8vec2(v);
    marks[id] = uint8_t(v.z + id); shorts[id / 4u][id % 4u] = int16_t(j.w); flags[id] = p.x;
    lanes[id / 4u][id % 4u] = x.x + id;
    if (id % 2u == 0u) quads[id / 4u].xz = uvec2(id / 4u); else quads[id / 4u].wy = uvec2(7);
    as_vectors[id] = x; as_halves[8u * id + 3u] = 1.5hf; as_bytes[8u * id + 4u].y = uint8_t(id);
    memoryBarrier(); barrier();
    Small item = items[other];
    SEE(bytes[other]); SEE(item.tag); SEE(item.delta); SEE(item.colour); SEE(item.weight); SEE(tail.length());
    SEE(marks[other]); SEE(shorts[id % 4u]); SEE(lanes[id % 4u]); SEE(flags[other]); SEE(quads[id % 4u]);
    SEE(as_words[4u * other + 1u]); SEE(as_vectors[other]); SEE(as_bytes[8u * other]);
    SEE(ivec4(as_words.length(), as_vectors.length(), as_halves.length(), as_bytes.length()));
}
