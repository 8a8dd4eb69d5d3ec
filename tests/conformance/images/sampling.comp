#version 460
// Fetches, queries and filtered samples of 1D, 2D and 3D textures.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

layout(binding = 5) uniform sampler1D line;
layout(binding = 6) uniform sampler2D plane;
layout(binding = 7) uniform sampler3D volume;
layout(binding = 8) uniform isampler2D counts;

vec4 corner(sampler2D source, vec2 at) { return texture(source, at) + texelFetch(source, ivec2(0), 0); }

void main() {
    // Clear of the edges between texels, where the nearest one is a matter of rounding.
    vec4 at = (floor(x * 4.0) + 0.25) / 8.0;
    SEE(textureSize(line, 0)); SEE(textureSize(plane, 0)); SEE(textureSize(volume, 0)); SEE(textureQueryLevels(plane));
    SEE(texelFetch(line, i.x & 7, 0)); SEE(texelFetch(plane, i.xy & 3, 0)); SEE(texelFetch(volume, j.xyz & 1, 0));
    SEE(texelFetch(counts, j.xy & 3, 0)); SEE(texelFetchOffset(plane, i.xy & 1, 0, ivec2(2, 1)));
    SEE(texture(line, at.x)); SEE(texture(plane, at.xy)); SEE(texture(volume, at.xyz)); SEE(corner(plane, at.zw));
    SEE(textureLod(line, at.y, 0.0)); SEE(textureLod(plane, at.yz, 0)); SEE(textureLod(volume, at.wzy, 0.0));
    SEE(textureOffset(plane, at.xy, ivec2(1, -1))); SEE(textureLodOffset(volume, at.xyz, 0.0, ivec3(1, 0, -1)));
    SEE(textureLodOffset(line, at.x, 0.0, 2));
    SEE(textureProj(plane, vec3(at.xy * 2.0, 2.0))); SEE(textureProjLod(plane, vec4(at.xy * 2.0, 9.0, 2.0), 0.0));
    SEE(textureGrad(plane, at.xy, vec2(0), vec2(0))); SEE(textureGradOffset(plane, at.xy, vec2(0), vec2(0), ivec2(1)));
    SEE(textureGather(plane, at.xy)); SEE(textureGather(plane, at.xy, 2)); SEE(textureGatherOffset(plane, at.xy, ivec2(1, 0), 1));
    const ivec2 around[4] = {{-1, 0}, {2, 1}, {0, -2}, {1, 1}};
    SEE(textureGatherOffsets(plane, at.xy, around, 3));
    SEE(textureGather(counts, at.xy, 1)); SEE(texture(counts, at.xy));
    SEE(textureLod(counts, at.yz, 0.0)); SEE(textureLodOffset(counts, at.zw, 0, ivec2(1, -2)));
}
