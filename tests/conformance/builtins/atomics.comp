#version 460
// Atomic functions on buffers and shared memory, and the barriers.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

struct Bin { float weight; int count; uvec2 pair; };
layout(binding = 5) coherent buffer Scratch { uint total; int least; Bin bins[4]; uvec4 quad; int own[]; };
shared uint tally[4];
shared int extreme;
shared Bin bin;

void bump(inout int value) { value += 3; }

void main() {
    if (id < 4u) tally[id] = id;
    if (id == 0u) { extreme = 0; bin = Bin(1.5, 7, uvec2(1, 2)); }
    memoryBarrierShared(); barrier();
    atomicAdd(tally[u.x & 3u], v.x); atomicMax(extreme, i.x); atomicAdd(bin.count, -1);
    atomicXor(bin.pair[id & 1u], u.y);
    atomicAdd(total, 3); atomicMin(least, j.x); atomicAdd(bins[id & 3u].count, 1);
    atomicOr(bins[id & 3u].pair.y, 1u << id); atomicMax(quad[id & 3u], v.y); atomicXor(own[16], j.z);
    memoryBarrier(); memoryBarrierBuffer(); memoryBarrierImage(); groupMemoryBarrier(); barrier();
    SEE(tally[id & 3u]); SEE(extreme); SEE(total); SEE(least); SEE(quad); SEE(quad.wy); SEE(own.length());
    Bin copy = bins[id & 3u], other = bin;
    uint all[4] = tally;
    SEE(copy.count); SEE(copy.pair); SEE(other.weight); SEE(other.count); SEE(other.pair); SEE(all[3]);

    own[id] = i.x;
    SEE(atomicAdd(own[id], j.x)); SEE(atomicAnd(own[id], j.y)); SEE(atomicOr(own[id], j.z));
    SEE(atomicXor(own[id], i.w)); SEE(atomicMin(own[id], 5)); SEE(atomicMax(own[id], -5));
    SEE(atomicExchange(own[id], i.y & 1)); SEE(atomicCompSwap(own[id], 1, 42)); SEE(own[id]++);
    bump(own[id]); own[id] *= 3; SEE(own[id]);
    SEE(p.x && atomicAdd(own[id], 1) > 5); SEE(q.x ? atomicAdd(own[id], 10) : 0); SEE(own[id]);
    int at = int(id);
    atomicCompSwap(own[at++], own[id], 77); SEE(at); SEE(own[id]);
}
