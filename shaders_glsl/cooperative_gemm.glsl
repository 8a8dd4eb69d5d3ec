// One tile of a matrix product on tensor cores: halves are multiplied, and summed in float32.
//
// A workgroup computes ROWS x COLUMNS results with DOWN x ACROSS subgroups, each of which holds
// TM x TN cooperative matrices of sums. Both factors pass through shared memory, STEP of the depth
// at a time, while the next AHEAD steps are on their way into registers. Where a product has too
// few results to fill the GPU, SLICES such sets of subgroups each take a part of every step.
//
// There is one stage of shared memory. NVIDIA's Vulkan driver gives a compute unit about 50 KiB,
// and a second workgroup makes better use of it than a second stage.
//
// A factor is staged as lines of packs, which are eight halves. A line runs along the depth, or
// across it if that factor is *_ACROSS. The host's half is ops/cooperative/tiles.py.
//
// With BYTES, signed bytes are summed in int32. The depth is still counted in the room that halves
// take, but for MATRIX_K.
//
// With several TAPS, the result is a sum of that many products: each has a right factor of its own,
// and the left factor one row further down. So a convolution stages its input once for a whole row
// of its window.

layout(constant_id = 0) const uint THREADS = 128;
layout(constant_id = 1) const uint M = 16;  // this and the next two are the adapter's matrix shape
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;
layout(constant_id = 4) const uint ROWS = 32;
layout(constant_id = 5) const uint COLUMNS = 32;
layout(constant_id = 6) const uint STEP = 32;
layout(constant_id = 7) const uint DOWN = 2;
layout(constant_id = 8) const uint ACROSS = 2;
layout(constant_id = 9) const uint SLICES = 1;
layout(constant_id = 10) const uint AHEAD = 1;
layout(constant_id = 11) const uint ROUNDS = 1;  // in which the sums pass through shared memory
layout(constant_id = 12) const bool LEFT_ACROSS = false;
layout(constant_id = 13) const bool RIGHT_ACROSS = false;
// 1 loads matrices a turn before they are multiplied, which takes registers and even TURNS.
layout(constant_id = 14) const uint LEAD = 0;
layout(constant_id = 15) const uint TAPS = 1;

#ifdef BYTES
layout(constant_id = 16) const uint MATRIX_K = 32;
#define Factor int8_t
#define Sum int
#define Sum4 ivec4
#define sums_of_bits ivec4
#else
#define MATRIX_K K
#define Factor float16_t
#define Sum float
#define Sum4 vec4
#define sums_of_bits uintBitsToFloat
#endif

layout(local_size_x_id = 0) in;

const uint TM = ROWS / DOWN / M;
const uint TN = COLUMNS / ACROSS / N;
const uint TK = STEP / SLICES / K;
const uint TURNS = TK * TAPS;  // of a step

const uint LEFT_LINES = LEFT_ACROSS ? STEP : ROWS + TAPS - 1;
const uint LEFT_PACKS = (LEFT_ACROSS ? ROWS : STEP) / 8;
const uint LEFT_LOADS = (LEFT_LINES * LEFT_PACKS + THREADS - 1) / THREADS;
const uint RIGHT_LINES = RIGHT_ACROSS ? STEP : COLUMNS;
const uint RIGHT_PACKS = (RIGHT_ACROSS ? COLUMNS : STEP) / 8;
const uint RIGHT_LOADS = (TAPS * RIGHT_LINES * RIGHT_PACKS + THREADS - 1) / THREADS;
// An odd pitch puts the same pack of eight neighbouring lines into different banks.
const uint LEFT_PITCH = LEFT_PACKS + 1;
const uint RIGHT_PITCH = TAPS * RIGHT_PACKS + 1;  // the taps lie side by side
const uint LEFT_SIZE = LEFT_LINES * LEFT_PITCH;
const uint FACTORS_SIZE = LEFT_SIZE + RIGHT_LINES * RIGHT_PITCH;

// Sums leave through the same memory, as [slice][row][quad] vec4s. An invocation finishes one quad
// of columns in FINISHES rows of each round, AT_ONCE of them together.
const uint ROW_QUADS = COLUMNS / 4;
const uint ROUND_TM = TM / ROUNDS;
const uint ROUND_ROWS = ROWS / ROUNDS;
const uint SUMS_PITCH = ROW_QUADS + 2;
const uint SLICE_SIZE = ROUND_ROWS * SUMS_PITCH;
const uint ROWS_APART = THREADS / ROW_QUADS;
const uint FINISHES = (ROUND_ROWS + ROWS_APART - 1) / ROWS_APART;
const uint BATCHES = (FINISHES + 7) / 8;
const uint AT_ONCE = (FINISHES + BATCHES - 1) / BATCHES;

shared uvec4 tile[FACTORS_SIZE > SLICES * SLICE_SIZE ? FACTORS_SIZE : SLICES * SLICE_SIZE];

// The kernel defines these. The loads give this invocation's packs of the present step, which are
// zero past the end of the depth. The sums are those of own_quad() in some rows of the tile.
uvec4 load_left(uint i);
uvec4 load_right(uint i);
void next_step();
void finish_sums(uint rows[AT_ONCE], Sum4 sums[AT_ONCE]);
#if defined(BYTES) || defined(TWO_HALVES)
uvec4 staged_left(uint i, uvec4 pack);
void after_products();
#else
#define staged_left(i, pack) pack
#define after_products()
#endif

// The (pack, line) of this invocation's load number `i`, in a factor with `packs` to a line.
uvec2 own_pack(uint i, uint packs) {
    uint line = gl_LocalInvocationID.x / packs;
    // Eight invocations store at once. Two short lines share no bank if they are four apart.
    if (packs == 4 && THREADS % 32 == 0) line = line / 8 * 8 + line % 2 * 4 + line % 8 / 2;
    return uvec2(gl_LocalInvocationID.x % packs, line + i * (THREADS / packs));
}

// The (pack, line, tap) of its load number `i` of the right factors.
uvec3 own_right_pack(uint i) {
#ifdef BYTES
    // Neighbours take lines that are four apart, as those lie together in the weights.
    uint id = gl_LocalInvocationID.x;
    uint n = id / RIGHT_PACKS + i * (THREADS / RIGHT_PACKS);
    return uvec3(id % RIGHT_PACKS, n % ROW_QUADS * 4 + n / ROW_QUADS % 4, n / COLUMNS);
#else
    uvec2 at = own_pack(i, RIGHT_PACKS);
    return TAPS == 1 ? uvec3(at, 0) : uvec3(at.x, at.y % RIGHT_LINES, at.y / RIGHT_LINES);
#endif
}

uint own_quad() {
    return gl_LocalInvocationID.x % ROW_QUADS;
}

#define LeftMatrix coopmat<Factor, gl_ScopeSubgroup, M, MATRIX_K, gl_MatrixUseA>
#define RightMatrix coopmat<Factor, gl_ScopeSubgroup, MATRIX_K, N, gl_MatrixUseB>
#define SumMatrix coopmat<Sum, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;
const int BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

uvec4 next_left[AHEAD * LEFT_LOADS];
uvec4 next_right[AHEAD * RIGHT_LOADS];

void fetch(uint slot) {
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++)
        next_left[slot * LEFT_LOADS + i] = load_left(i);
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++)
        next_right[slot * RIGHT_LOADS + i] = load_right(i);
    next_step();
}

// Replaces the step in shared memory by the one in a slot, and starts to fill that again.
void stage(uint slot) {
    barrier();
    [[unroll]] for (uint i = 0; i < LEFT_LOADS; i++) {
        uvec2 at = own_pack(i, LEFT_PACKS);
        if ((i + 1) * THREADS <= LEFT_LINES * LEFT_PACKS || at.y < LEFT_LINES)
            tile[at.y * LEFT_PITCH + at.x] = staged_left(i, next_left[slot * LEFT_LOADS + i]);
    }
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        uvec3 at = own_right_pack(i);
        uint place = LEFT_SIZE + at.y * RIGHT_PITCH + at.z * RIGHT_PACKS + at.x;
        bool all_inside = (i + 1) * THREADS <= TAPS * RIGHT_LINES * RIGHT_PACKS;
        if (all_inside || (at.y < RIGHT_LINES && at.z < TAPS))
            tile[place] = next_right[slot * RIGHT_LOADS + i];
    }
    barrier();
    fetch(slot);
}

// This subgroup's (x, y, slice). Its matrices lie ACROSS and DOWN matrices apart. A driver that
// picks smaller subgroups than its largest makes more of them, which repeat the work of others.
uvec3 own_subgroup() {
    return gl_SubgroupID / uvec3(1, ACROSS, ACROSS * DOWN) % uvec3(ACROSS, DOWN, SLICES);
}

LeftMatrix left_matrix(uint i, uint turn) {
    uint row = (i * DOWN + own_subgroup().y) * M + turn / TK;
    uint depth = (own_subgroup().z * TK + turn % TK) * K;
    uint at = LEFT_ACROSS ? depth * LEFT_PITCH + row / 8 : row * LEFT_PITCH + depth / 8;
    LeftMatrix matrix;
    coopMatLoad(matrix, tile, at, LEFT_PITCH, LEFT_ACROSS ? BY_COLUMNS : BY_ROWS);
    return matrix;
}

RightMatrix right_matrix(uint j, uint turn) {
    uint column = (j * ACROSS + own_subgroup().x) * N;
    uint depth = turn / TK * STEP + (own_subgroup().z * TK + turn % TK) * K;
    uint at = RIGHT_ACROSS ? depth * RIGHT_PITCH + column / 8 : column * RIGHT_PITCH + depth / 8;
    RightMatrix matrix;
    coopMatLoad(matrix, tile, LEFT_SIZE + at, RIGHT_PITCH, RIGHT_ACROSS ? BY_ROWS : BY_COLUMNS);
    return matrix;
}

void stash_sums(SumMatrix sums, uint i, uint j) {
    uint row = (i * DOWN + own_subgroup().y) * M;
    uint column = (j * ACROSS + own_subgroup().x) * N;
    uint at = own_subgroup().z * SLICE_SIZE + row * SUMS_PITCH + column / 4;
    coopMatStore(sums, tile, at, SUMS_PITCH, BY_ROWS);
}

// Adds up the slices of the rows that are in shared memory, and hands them to the kernel.
void finish_round(uint first_row) {
    uint own_row = gl_LocalInvocationID.x / ROW_QUADS;
    if (own_row >= min(ROWS_APART, ROUND_ROWS)) return;
    [[dont_unroll]] for (uint batch = 0; batch < BATCHES; batch++) {
        uint rows[AT_ONCE];
        Sum4 sums[AT_ONCE];
        [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
            uint row = min(own_row + (batch * AT_ONCE + i) * ROWS_APART, ROUND_ROWS - 1);
            uint at = row * SUMS_PITCH + own_quad();
            rows[i] = first_row + row;
            sums[i] = sums_of_bits(tile[at]);
            [[unroll]] for (uint s = 1; s < SLICES; s++)
                sums[i] += sums_of_bits(tile[at + s * SLICE_SIZE]);
        }
        finish_sums(rows, sums);
    }
}

// A kernel calls this, then does what else must wait for memory, and then calls multiply_tile().
void start_fetching() {
    [[unroll]] for (uint slot = 0; slot < AHEAD; slot++) fetch(slot);
}

void multiply_tile(uint steps) {
    LeftMatrix a[2][TM];
    RightMatrix b[2][TN];
    SumMatrix sums[TM * TN];
    [[unroll]] for (uint i = 0; i < TM * TN; i++) sums[i] = SumMatrix(0);
    if (LEAD == 1) {
        stage(0);
        [[unroll]] for (uint i = 0; i < TM; i++) a[0][i] = left_matrix(i, 0);
        [[unroll]] for (uint j = 0; j < TN; j++) b[0][j] = right_matrix(j, 0);
    }

    // NVIDIA's driver unrolls this loop. If it could count the iterations, it would add a second
    // loop for the remainder, and spill registers between the two.
    uint done = 0;
    do {
        [[unroll]] for (uint turn = 0; turn < AHEAD * TURNS; turn++) {
            const uint next = turn + LEAD;
            const uint in_step = next % TURNS;
            if (in_step == 0) stage(next / TURNS % AHEAD);
            [[unroll]] for (uint i = 0; i < TM; i++) a[next % 2][i] = left_matrix(i, in_step);
            [[unroll]] for (uint j = 0; j < TN; j++) b[next % 2][j] = right_matrix(j, in_step);
            [[unroll]] for (uint i = 0; i < TM * TN; i++)
                sums[i] = coopMatMulAdd(a[turn % 2][i / TN], b[turn % 2][i % TN], sums[i]);
        }
        done = min(done + AHEAD, steps);
    } while (done != steps);
    after_products();

    // This loop stays rolled, so that the driver compiles the epilogue only a few times.
    [[dont_unroll]] for (uint turn = 0; turn < ROUNDS; turn++) {
        barrier();
        [[unroll]] for (uint r = 0; r < ROUNDS; r++) {
            if (r == turn) {
                [[unroll]] for (uint i = 0; i < ROUND_TM * TN; i++)
                    stash_sums(sums[r * ROUND_TM * TN + i], i / TN, i % TN);
            }
        }
        barrier();
        finish_round(turn * ROUND_ROWS);
    }
}
