#version 460
// Loads, stores and queries of storage images, with a format and without.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

layout(binding = 5, r32f) uniform image1D line;
layout(binding = 6, rgba8) uniform writeonly image2D plane;
layout(binding = 7) uniform writeonly image3D volume;
layout(binding = 8, r32i) uniform iimage2D counts;
layout(binding = 9, rgba16f) uniform readonly image2D source;

void main() {
    ivec2 at = ivec2(id % 4u, id / 4u);
    SEE(imageSize(line)); SEE(imageSize(plane)); SEE(imageSize(volume)); SEE(imageLoad(source, at.yx));
    SEE(imageLoad(line, int(id))); SEE(imageLoad(counts, at));
    imageStore(line, int(id), x);
    imageStore(plane, at, floor(y * 2.0) * 0.2);
    imageStore(volume, ivec3(at, id & 1u), z);
    imageStore(counts, at, imageLoad(counts, at) + j);
    memoryBarrierImage(); barrier();
    SEE(imageLoad(line, int(id)).x);
}
