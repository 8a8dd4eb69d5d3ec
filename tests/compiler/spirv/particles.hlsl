// Valid as HLSL and as Slang: structured and byte-addressed buffers, matrices, shared memory,
// atomics, out parameters, a switch and each kind of loop.
struct Particle { float3 position; float mass; int4 cell; };

[[vk::binding(0)]] RWStructuredBuffer<Particle> particles;
[[vk::binding(1)]] ByteAddressBuffer table;
[[vk::binding(2)]] RWStructuredBuffer<uint> counts;

groupshared float masses[16];

bool split(uint word, out uint low, inout uint total) {
    low = word & 7;
    total += word >> 3;
    return low > 3;
}

[numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    Particle particle = particles[id.x];
    masses[lane] = particle.mass;
    GroupMemoryBarrierWithGroupSync();

    float3x3 turn = float3x3(0, 1, 0, -1, 0, 0, 0, 2, 1);
    particle.position = mul(turn, particle.position) + turn[2];
    uint total = 0, low;
    for (uint i = 0; i < 16; i++) {
        if (split(table.Load(4 * ((i + lane) % 16)), low, total)) continue;
        particle.mass += saturate(masses[i] / 64);
        if (total > 60) break;
    }
    switch (low) {
        case 0: particle.cell.xy = int2(table.Load2(8)); break;
        case 1: case 2: particle.cell.z = countbits(total); break;
        default: particle.cell.w = -int(total) / 3; break;
    }
    uint previous = 1, current = 1;
    do {
        uint next = previous + current;
        previous = current;
        current = next;
    } while (current < total);
    InterlockedAdd(counts[low], previous);
    InterlockedMax(counts[8], asuint(particle.mass));
    particles[id.x] = particle;
}
