// The walk that the quantised convolutions take through implicit_gemm.glsl's matrices. Narrow
// operands are few enough to come straight from the cache, so no tile passes through shared memory.
//
// An invocation sums TM rows of one column over every SLICES-th element of the depth. The slices
// then add up in shared memory, and share out the rows to finish. One element of depth is QUADS
// runs of four channels. The kernel first defines SUM, the type of four sums.

#include "implicit_gemm.glsl"

layout(constant_id = 0) const uint THREADS = 128;
layout(constant_id = 1) const uint NX = 8;  // columns in a workgroup
layout(constant_id = 2) const uint TM = 2;
layout(constant_id = 3) const uint SLICES = 2;
layout(constant_id = 4) const uint UNROLL = 1;  // elements whose loads are in flight together

layout(local_size_x_id = 0) in;

uvec3 windows[TM];
SUM sums[TM];
uint weight_column;

shared SUM shares[SLICES > 1 ? TM * THREADS : 1];

// Called before the first element, so that what it loads costs no wait at the end.
void start(inout Column column);

// Adds element k of the depth to `sums`, or nothing unless it is `wanted`.
void accumulate(uint k, uvec3 cursor, bool wanted);

// What this slice adds to the sum of its i-th row.
SUM share(uint i);

// As Output, with a value of the sums' type.
struct Finished {
    SUM value;
    uint index;
    bool wanted;
};

Finished finished(uint row, Column column, SUM sum);

void store(Finished one);

void main() {
    uint id = gl_LocalInvocationID.x;
    uint slice = id / NX % SLICES;
    uint first_row = (gl_WorkGroupID.y * (THREADS / NX / SLICES) + id / NX / SLICES) * TM;
    uint strip = gl_WorkGroupID.x * NX + id % NX;
    weight_column = min(strip, p.weight_row - 1);
    uint block = weight_column / p.columns;
    [[unroll]] for (uint i = 0; i < TM; i++) {
        windows[i] = window(first_row + i, block);
        sums[i] = SUM(0);
    }
    Column column = column_at(0, block, strip - block * p.columns);
    start(column);

    uint channels = block_channels(block);
    uvec3 cursor = cursor_at(slice);
    uvec3 cursor_step = cursor_at(SLICES);
    for (uint first = slice; first < p.depth; first += UNROLL * SLICES) {
        [[unroll]] for (uint n = 0; n < UNROLL; n++) {
            uint k = first + n * SLICES;
            bool wanted = (n == 0 || k < p.depth) && (!SPARSE || cursor.z < channels);
            accumulate(min(k, p.depth - 1), cursor, wanted);
            cursor = advanced(cursor, cursor_step);
        }
    }

    if (SLICES == 1) {
        if (!column.wanted || first_row >= p.rows) return;
        Finished outputs[TM];
        [[unroll]] for (uint i = 0; i < TM; i++)
            outputs[i] = finished(first_row + i, column, share(i));
        [[unroll]] for (uint i = 0; i < TM; i++) store(outputs[i]);
    } else {
        [[unroll]] for (uint i = 0; i < TM; i++) shares[i * THREADS + id] = share(i);
        barrier();
        for (uint i = slice; i < TM; i += SLICES) {
            uint at = i * THREADS + id - slice * NX;
            SUM sum = shares[at];
            [[unroll]] for (uint s = 1; s < SLICES; s++) sum += shares[at + s * NX];
            if (column.wanted && first_row + i < p.rows)
                store(finished(first_row + i, column, sum));
        }
    }
}
