#version 460
// Subgroup votes, arithmetic, ballots, shuffles and quads.
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#include "harness.glsl"

void main() {
    SEE(subgroupRotate(p.x, 3u)); SEE(subgroupClusteredRotate(x, 3u, 4u));
    uint lane = gl_SubgroupInvocationID, size = min(gl_SubgroupSize, INVOCATIONS);
    SEE(lane); SEE(gl_SubgroupSize); SEE(gl_SubgroupID); SEE(gl_NumSubgroups); SEE(subgroupElect());
    if (lane > 1u) SEE(subgroupElect());
    subgroupBarrier(); subgroupMemoryBarrier(); subgroupMemoryBarrierShared(); subgroupMemoryBarrierBuffer();
    SEE(subgroupAll(p.x)); SEE(subgroupAny(p.x)); SEE(subgroupAllEqual(p.x)); SEE(subgroupAllEqual(uvec2(size, 1)));
    SEE(subgroupAdd(x)); SEE(subgroupAdd(i.x)); SEE(subgroupMul(u)); SEE(subgroupMin(x.xy)); SEE(subgroupMax(j));
    SEE(subgroupAnd(u | v)); SEE(subgroupOr(i & j)); SEE(subgroupXor(u.x));
    SEE(subgroupAnd(p)); SEE(subgroupOr(p.x)); SEE(subgroupXor(q.xy));
    SEE(subgroupInclusiveAdd(i)); SEE(subgroupExclusiveAdd(x.x)); SEE(subgroupInclusiveMul(v.x)); SEE(subgroupExclusiveMul(j));
    if (p.y) SEE(subgroupAdd(1));
    SEE(p.z ? subgroupAdd(1u) : 0u);

    uvec4 ballot = subgroupBallot(p.x || lane == 2u);
    SEE(ballot); SEE(subgroupBallotBitCount(ballot)); SEE(subgroupInverseBallot(ballot));
    SEE(subgroupBallotInclusiveBitCount(ballot)); SEE(subgroupBallotExclusiveBitCount(ballot));
    SEE(subgroupBallotFindLSB(ballot)); SEE(subgroupBallotFindMSB(ballot)); SEE(subgroupBallotBitExtract(ballot, 3));
    SEE(gl_SubgroupEqMask); SEE(gl_SubgroupLtMask); SEE(gl_SubgroupLeMask); SEE(gl_SubgroupGeMask); SEE(gl_SubgroupGtMask);
    SEE(subgroupBroadcast(x, 2)); SEE(subgroupBroadcast(p, 1)); SEE(subgroupBroadcastFirst(i.xy));
    SEE(subgroupShuffle(x, u.x % size)); SEE(subgroupShuffle(q.x, 3)); SEE(subgroupShuffleXor(j, 1));
    int up = subgroupShuffleUp(i.x, 1), down = subgroupShuffleDown(i.x, 2);
    SEE(lane >= 1u ? up : 0); SEE(lane + 2u < size ? down : 0);
    SEE(subgroupQuadBroadcast(x, 1)); SEE(subgroupQuadSwapHorizontal(i));
    SEE(subgroupQuadSwapVertical(u.x)); SEE(subgroupQuadSwapDiagonal(y.xy));
}
