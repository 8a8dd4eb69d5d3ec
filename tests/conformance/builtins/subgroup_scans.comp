#version 460
// The subgroup scans and clusters that WGSL has no function for.
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#define NARROW_TYPES
#include "harness.glsl"

void main() {
    SEE(subgroupInclusiveMin(x)); SEE(subgroupInclusiveMax(i.x)); SEE(subgroupInclusiveAnd(u | v));
    SEE(subgroupInclusiveOr(i.xy & j.xy)); SEE(subgroupInclusiveXor(v.x)); SEE(subgroupInclusiveOr(p.x));
    SEE(subgroupExclusiveMin(i)); SEE(subgroupExclusiveMax(x.x)); SEE(subgroupExclusiveMin(u.x));
    SEE(subgroupExclusiveAnd(v)); SEE(subgroupExclusiveOr(j.x)); SEE(subgroupExclusiveXor(q));
    SEE(subgroupClusteredAdd(i, 4)); SEE(subgroupClusteredMul(u.x, 2)); SEE(subgroupClusteredMin(x, 4));
    SEE(subgroupClusteredMax(j.x, 1)); SEE(subgroupClusteredAnd(u | v, 2)); SEE(subgroupClusteredOr(p, 2));
    SEE(subgroupClusteredXor(v.xy, 4));
    if (p.x) SEE(subgroupInclusiveMax(j.x));
    if (p.y) SEE(subgroupClusteredAdd(1, 4));
    SEE(subgroupAdd(f16vec2(floor(x)))); SEE(subgroupAdd(i8vec2(j))); SEE(subgroupMax(uint8_t(v.x)));
}
