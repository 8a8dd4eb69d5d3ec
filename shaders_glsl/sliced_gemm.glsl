// How the quantised convolutions share out implicit_gemm.glsl's matrices. Narrow weights are few
// enough to come straight from the cache, and do not pass through shared memory.
//
// An invocation sums TM rows of one column over every SLICES-th element of the depth. The slices
// then add up in shared memory, and share out the rows to finish. One element of depth is QUADS
// runs of four channels. The kernel first includes that file, and defines SUM, the type of four
// sums. TM and SLICES are powers of two.

layout(constant_id = 0) const uint THREADS = 128;
layout(constant_id = 1) const uint NX = 8;  // columns in a workgroup
layout(constant_id = 2) const uint TM = 2;
layout(constant_id = 3) const uint SLICES = 2;

layout(local_size_x_id = 0) in;

uint slice;
uint first_row;
uint block;
uint weight_column;
Column own_column;
SUM sums[TM];

shared SUM shares[SLICES > 1 ? TM * THREADS : 1];

// The kernel's: what a whole sum becomes, and how that is stored.
Output finished(uint row, SUM sum);
void store_finished(Output one);

// Sets all of the above. The bias, loaded this early, costs no wait at the end.
void start_sums() {
    uint id = gl_LocalInvocationID.x;
    slice = id / NX % SLICES;
    first_row = (gl_WorkGroupID.y * (THREADS / NX / SLICES) + id / NX / SLICES) * TM;
    uint strip = gl_WorkGroupID.x * NX + id % NX;
    weight_column = min(strip, p.weight_row - 1);
    block = weight_column / p.columns;
    own_column = column_at(0, block, strip - block * p.columns);
    [[unroll]] for (uint i = 0; i < TM; i++) sums[i] = SUM(0);
}

void finish_sums() {
    if (SLICES == 1) {
        if (!own_column.wanted || first_row >= p.rows) return;
        Output outputs[TM];
        [[unroll]] for (uint i = 0; i < TM; i++) outputs[i] = finished(first_row + i, sums[i]);
        [[unroll]] for (uint i = 0; i < TM; i++) store_finished(outputs[i]);
    } else {
        uint id = gl_LocalInvocationID.x;
        [[unroll]] for (uint i = 0; i < TM; i++) shares[i * THREADS + id] = sums[i];
        barrier();
        if (!own_column.wanted || slice >= TM) return;
        Output outputs[(TM + SLICES - 1) / SLICES];
        [[unroll]] for (uint i = 0; i < TM; i += SLICES) {
            uint at = (i + slice) * THREADS + id - slice * NX;
            SUM sum = shares[at];
            [[unroll]] for (uint s = 1; s < SLICES; s++) sum += shares[at + s * NX];
            outputs[i / SLICES] = finished(first_row + i + slice, sum);
        }
        [[unroll]] for (uint i = 0; i < TM; i += SLICES) store_finished(outputs[i / SLICES]);
    }
}
