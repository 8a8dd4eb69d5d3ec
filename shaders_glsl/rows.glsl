// Rows along the lanes that are short enough to stay in registers, so that each is read once.
// SHARERS invocations divide a row, and each holds QUADS vectors of it. The host's half is
// Reduction.launch_rows. The kernel first includes operands.glsl.

// Without subgroups, each invocation counts as one of its own.
#ifndef SUBGROUPS
#define SUBGROUPS 0
#endif

#if SUBGROUPS
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

#ifndef SHARERS
#define SHARERS 32  // a power of two
#define QUADS 2
#define FULL 0  // whether a row fills them all, so that no load has to wait behind a branch
#endif

struct Rows {
    StridedIterator starts;
    ivec4 lane_strides;
    int size;
};

// Each `turn` of merge_row() has memory of its own.
shared float shares[3][THREADS];

uint subgroup_size() {
#if SUBGROUPS
    return THREADS / gl_NumSubgroups;  // gl_SubgroupSize may be more than a pipeline uses.
#else
    return 1;
#endif
}

// This invocation's number in its workgroup, such that neighbours share a subgroup.
uint local_index() {
#if SUBGROUPS
    return gl_SubgroupID * subgroup_size() + gl_SubgroupInvocationID;
#else
    return gl_LocalInvocationID.x;
#endif
}

// The sum or the largest of the parts that the sharers of a row have.
float merge_row(int turn, bool largest, float part) {
    uint local = local_index();
    uint together = min(SHARERS, subgroup_size());
#if SUBGROUPS
    [[unroll]] for (uint reach = 1; reach < SHARERS; reach *= 2) {
        if (reach < together) {
            float other = subgroupShuffleXor(part, reach);
            part = largest ? max(part, other) : part + other;
        }
    }
    if (together == SHARERS) return part;
#endif
    shares[turn][local] = part;
    barrier();
    uint first = local / SHARERS * SHARERS;
    float total = shares[turn][first];
    for (uint i = together; i < SHARERS; i += together) {
        float other = shares[turn][first + i];
        total = largest ? max(total, other) : total + other;
    }
    return total;
}

float row_sum(int turn, vec4 parts) {
    return merge_row(turn, false, dot(parts, vec4(1)));
}

// The start of this invocation's row. One past the last reads that again, and has no lanes.
Offsets own_row(Rows rows) {
    uint index = (gl_WorkGroupID.x * THREADS + local_index()) / SHARERS;
    Offsets row = locate(rows.starts, min(index, rows.starts.count - 1), 0);
    row.lanes = index < rows.starts.count ? rows.size : 0;
    return row;
}

// This invocation's vector number `i` of a row. Past the row's end it has no lanes.
// The kernel must store nothing for a row without lanes.
Offsets own_quad(Rows rows, Offsets row, int i) {
    int first = 4 * (int(local_index() % SHARERS) + i * SHARERS);
    ivec4 lanes = min(first + ivec4(0, 1, 2, 3), rows.size - 1);
    return Offsets(
        row.result + lanes * rows.lane_strides.x, row.source + lanes * rows.lane_strides.y,
        row.other + lanes * rows.lane_strides.z, ivec4(0),
        FULL == 1 ? 4 : row.lanes - first);
}
