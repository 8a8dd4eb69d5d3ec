// Visiting up to four strided tensors at once, four neighbours along one axis (the lanes) to an
// invocation. The host's half, which chooses and merges the axes, is ops/walk.py.

#define THREADS 256

layout(local_size_x = THREADS) in;

// Strides and origins count elements, and their components are (result, source, other, extra).
struct Walk {
    ivec4 origin;
    ivec4 lane_strides;
    ivec4 strides[4];  // of the axes that are in `sizes`, the fastest first
    ivec4 outer_strides;  // of the slowest axis, whose size follows from `count`
    uvec4 sizes;
    uint rank;  // how many of `sizes` are in use
    int lanes;  // the length of the lane axis
    uint band;  // quads of lanes that neighbouring invocations take, before any other axis moves
    uint bands;
    uint count;  // invocations in one band
};

// The offsets of four lanes in each tensor. Those past `lanes` repeat the last, so all can be read.
struct Place {
    ivec4 result;
    ivec4 source;
    ivec4 other;
    ivec4 extra;
    int lanes;
};

// Integer division is slow enough to limit a copy, and most walks have a band or bands of 1.
uint divide(uint value, uint divisor) {
    if (divisor == 1) return value;
    return value / divisor;
}

Place locate(Walk walk, uint index, uint band) {
    uint rest = divide(index, walk.band);
    int first_lane = 4 * int(band * walk.band + index - rest * walk.band);
    ivec4 at = walk.origin + first_lane * walk.lane_strides;
    [[unroll]] for (uint axis = 0; axis < 4; axis++) {
        if (axis < walk.rank) {
            uint above = rest / walk.sizes[axis];
            at += int(rest - above * walk.sizes[axis]) * walk.strides[axis];
            rest = above;
        }
    }
    at += int(rest) * walk.outer_strides;

    int lanes = min(walk.lanes - first_lane, 4);
    ivec4 lane = ivec4(0, min(ivec3(1, 2, 3), lanes - 1));
    ivec4 apart = walk.lane_strides;
    return Place(
        at.x + lane * apart.x, at.y + lane * apart.y, at.z + lane * apart.z, at.w + lane * apart.w,
        lanes);
}

// This invocation's place in a launch by launch_walk(). It has no lanes if it is past the end.
// Bands go round fastest, so that the cache still holds what the neighbouring band has touched.
Place own_place(Walk walk) {
    uint group = gl_WorkGroupID.x;
    uint block = divide(group, walk.bands);
    uint index = block * THREADS + gl_LocalInvocationID.x;
    Place place = locate(walk, index, group - block * walk.bands);
    if (index >= walk.count) place.lanes = 0;
    return place;
}

bvec4 in_use(int lanes) {
    return lessThan(ivec4(0, 1, 2, 3), ivec4(lanes));
}
