// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/iterator.py.

// A kernel with a workgroup of its own declares that first, and THREADS.
#ifndef HAS_LOCAL_SIZE
#define THREADS 256
layout(local_size_x = THREADS) in;
#endif

// Strides and origins count elements, and their components are (result, source, other, extra).
struct StridedIterator {
    ivec4 origin;
    ivec4 lane_strides;
    ivec4 strides[6];  // of the axes that are in `sizes`, the fastest first
    ivec4 outer_strides;  // of the slowest axis, whose size follows from `count`
    uvec3 sizes[2];
    uint rank;  // how many of `sizes` are in use
    int lanes;  // the length of the lane axis
    uint band;  // quads of lanes that neighbouring invocations take, before any other axis moves
    uint bands;
    uint count;  // invocations in one band
};

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Offsets {
    ivec4 result;
    ivec4 source;
    ivec4 other;
    ivec4 extra;
    int lanes;
};

// Integer division is slow enough to limit a copy, and most iterators have a band or bands of 1.
uint divide(uint value, uint divisor) {
    if (divisor == 1) return value;
    return value / divisor;
}

Offsets locate(StridedIterator iterator, uint index, uint band) {
    uint rest = divide(index, iterator.band);
    int first_lane = 4 * int(band * iterator.band + index - rest * iterator.band);
    ivec4 at = iterator.origin + first_lane * iterator.lane_strides;
    [[unroll]] for (uint axis = 0; axis < 6; axis++) {
        if (axis < iterator.rank) {
            uint size = iterator.sizes[axis / 3][axis % 3];
            uint above = rest / size;
            at += int(rest - above * size) * iterator.strides[axis];
            rest = above;
        }
    }
    at += int(rest) * iterator.outer_strides;

    int lanes = min(iterator.lanes - first_lane, 4);
    ivec4 lane = ivec4(0, min(ivec3(1, 2, 3), lanes - 1));
    ivec4 apart = iterator.lane_strides;
    return Offsets(
        at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w,
        lanes);
}

// This invocation's place in a launch by launch_strided(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
Offsets own_offsets(StridedIterator iterator) {
    uint group = gl_WorkGroupID.x;
    uint block = divide(group, iterator.bands);
    uint index = block * THREADS + gl_LocalInvocationID.x;
    Offsets at = locate(iterator, index, group - block * iterator.bands);
    if (index >= iterator.count) at.lanes = 0;
    return at;
}

bvec4 in_use(int lanes) {
    return lessThan(ivec4(0, 1, 2, 3), ivec4(lanes));
}
