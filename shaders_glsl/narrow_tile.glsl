// conv_tiled.comp's right tile from narrow weights, which are decoded as they are staged.
//
// An invocation takes runs of neighbouring rows, which lie together and share their scales. So
// do BLOCK vec4s of a tap, or all if it is 0.

#define CODES uint
#include "narrow_weights.glsl"

const uint RUN_ROWS = RIGHT_LOADS % 4 == 0 ? 4 : 2 - RIGHT_LOADS % 2;
const uint RUN_WORDS = (RUN_ROWS * BITS + 7) / 8;
const uint RUNS = RIGHT_LOADS / RUN_ROWS;

uint next_codes[RUNS * RUN_WORDS];
Scaling next_scalings[RUNS];

uint first_row_of(uint run) {
    return (gl_LocalInvocationID.x / COLUMNS + run * (THREADS / COLUMNS)) * RUN_ROWS;
}

void fetch_right(uint k, uint weight_column) {
    [[unroll]] for (uint run = 0; run < RUNS; run++) {
        uint quad = min(k + first_row_of(run) / 4, p.depth - 1);
        uint first = (quad * p.weight_row + weight_column) * (BITS / 2);
        first += first_row_of(run) % 4 * BITS / 8;
        [[unroll]] for (uint i = 0; i < RUN_WORDS; i++)
            next_codes[run * RUN_WORDS + i] = codes[first + i];
        uint scales = BLOCK == 0 ? 0 : cursor_at(quad).z / max(BLOCK, 1) * p.weight_row;
        next_scalings[run] = scaling_at(scales + weight_column);
    }
}

void stash_right(uint right) {
    [[unroll]] for (uint i = 0; i < RIGHT_LOADS; i++) {
        const uint run = i / RUN_ROWS;
        uint row = first_row_of(run) + i % RUN_ROWS;
        uint word = next_codes[run * RUN_WORDS + i % RUN_ROWS * BITS / 8];
        vec4 values = decode(word, RUN_ROWS > 1 ? i : row, next_scalings[run]);
        if (RIGHT_LOADS * THREADS == RIGHT_SIZE || row < 4 * STEP)
            tile[right + row * COLUMNS + gl_LocalInvocationID.x % COLUMNS] = values;
    }
}
