#version 460
// Barriers under conditions that are the same for the group, though not provably so.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

shared int tile[INVOCATIONS];
shared int rounds;

int exchange(int value) {
    barrier();
    tile[id] = value;
    barrier();
    return tile[(id + 1u) % INVOCATIONS];
}
int total(int value, bool skip) {
    if (skip) return 0;
    barrier();
    tile[id] = value;
    for (uint span = INVOCATIONS / 2; span > 0u; span /= 2u) {
        barrier();
        if (id < span) tile[id] += tile[id + span];
    }
    barrier();
    return tile[0];
}

void main() {
    int value = j.x + int(id), zero = int(gl_GlobalInvocationID.x / INVOCATIONS);
    if (id == 0u) rounds = 3;
    barrier();
    if (zero != 0) return;
    for (int k = 0; k < rounds; k++) { if (k == 1 + zero) continue; value = exchange(value) * 3; }
    SEE(value); SEE(total(value, zero > 0)); SEE(zero == 0 ? exchange(value) : 0);
    SEE(zero == 0 && exchange(value) > 0);
    int turns = zero;
    while (true) { value += exchange(value); if (++turns == rounds) break; }
    do value ^= exchange(value); while (--turns > 1);
    switch (rounds) { case 3: value = exchange(value); case 4: value -= exchange(value); break; default: return; }
    if (id % 2u == 0u) return;
    SEE(value);
}
