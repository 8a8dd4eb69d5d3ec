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

// The slices add up this many rows at a time, one each, so as to take little shared memory.
const uint ROUND = TM < SLICES ? TM : SLICES;

shared SUM shares[SLICES > 1 ? ROUND * THREADS : 1];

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

// Leaves the total of row `i * SLICES + slice` in sums[i].
void add_slices() {
    uint id = gl_LocalInvocationID.x;
    uint at = slice % ROUND * THREADS + id - slice * NX;
    [[unroll]] for (uint i = 0; i < TM / ROUND; i++) {
        if (i > 0) barrier();
        [[unroll]] for (uint r = 0; r < ROUND; r++) shares[r * THREADS + id] = sums[i * ROUND + r];
        barrier();
        if (ROUND == SLICES || slice < ROUND) {
            sums[i] = shares[at];
            [[unroll]] for (uint s = 1; s < SLICES; s++) sums[i] += shares[at + s * NX];
        }
    }
}

void finish_sums() {
    if (SLICES > 1) add_slices();
    if (!own_column.wanted || slice >= TM || first_row >= p.rows) return;
    Output outputs[TM / ROUND];
    [[unroll]] for (uint i = 0; i < TM / ROUND; i++)
        outputs[i] = finished(first_row + i * SLICES + slice, sums[i]);
    [[unroll]] for (uint i = 0; i < TM / ROUND; i++) store_finished(outputs[i]);
}
