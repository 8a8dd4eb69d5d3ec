// integer_gemm.glsl's convolution, where the source passes through shared memory.
//
// The NX invocations of a team have the same rows and the same slice, in one block of channels.
// Each loads some of those rows, and quantises them if they are floats. Meanwhile the next step is
// on its way from global memory.
#version 450
#include "integer_gemm.glsl"

#if FLOAT_SOURCE
#define Loaded SOURCE4
const uint LOADS = QUADS;  // for one element
#else
#define Loaded Words
const uint LOADS = 1;
#endif

layout(binding = 3) readonly buffer Source { Loaded source[]; };

const uint OWN_ROWS = (TM + NX - 1) / NX;
// Shared memory is [stage][team][element][row], skewed so that teams fall in different banks.
const uint PITCH = UNROLL * TM + 1;
const uint STAGE_SIZE = THREADS / NX * PITCH;

shared Words staged[2 * STAGE_SIZE];

uvec3 windows[OWN_ROWS];
uvec3 cursor;
uvec3 cursor_step;
Loaded next_source[UNROLL * OWN_ROWS * LOADS];
bool next_inside[UNROLL * OWN_ROWS];
bool next_wanted[UNROLL];
ivec4 next_weights[UNROLL][QUADS];

// Starts loading the step that begins at depth `first`.
void fetch(uint first) {
    [[unroll]] for (uint n = 0; n < UNROLL; n++) {
        uint k = first + n * SLICES + slice;
        next_wanted[n] = is_wanted(k, cursor);
        [[unroll]] for (uint i = 0; i < OWN_ROWS; i++) {
            const uint item = n * OWN_ROWS + i;
            uvec3 element = windows[i] + displacement(cursor);
            next_inside[item] = inside(element);
            uint at = next_wanted[n] && next_inside[item] ? element.z : 0;
            [[unroll]] for (uint q = 0; q < LOADS; q++)
                next_source[item * LOADS + q] = source[at * LOADS + q];
        }
        [[unroll]] for (uint q = 0; q < QUADS; q++)
            next_weights[n][q] = weight_row(min(k, p.depth - 1) * QUADS + q);
        cursor = advanced(cursor, cursor_step);
    }
}

void stash(uint team) {
    uint member = gl_LocalInvocationID.x % NX;
    [[unroll]] for (uint item = 0; item < UNROLL * OWN_ROWS; item++) {
        const uint n = item / OWN_ROWS;
#if FLOAT_SOURCE
        Words words;
        [[unroll]] for (uint q = 0; q < QUADS; q++) {
            uvec4 bytes = uvec4(integers(next_source[item * LOADS + q]));
            if (!UNSIGNED) bytes &= 0xff;
            WORD_OF(words, q) = bytes.x + (bytes.y << 8) + (bytes.z << 16) + (bytes.w << 24);
        }
#else
        Words words = next_source[item];
#endif
        words = (next_inside[item] ? words : Words(zero_word())) ^ TO_SIGNED;
        uint row = member + item % OWN_ROWS * NX;
        if (TM >= NX || row < TM) staged[team + n * TM + row] = next_wanted[n] ? words : Words(0);
    }
}

void main() {
    start_products();
    uint id = gl_LocalInvocationID.x;
    [[unroll]] for (uint i = 0; i < OWN_ROWS; i++)
        windows[i] = window(first_row + (id % NX + i * NX) % TM, block);
    cursor = cursor_at(slice);
    cursor_step = cursor_at(SLICES);
    fetch(0);
    start_layer();

    uint stage = 0;
    for (uint first = 0; first < p.depth; first += UNROLL * SLICES) {
        uint team = stage + id / NX * PITCH;
        stash(team);
        ivec4 w[UNROLL][QUADS];
        [[unroll]] for (uint n = 0; n < UNROLL; n++) w[n] = next_weights[n];
        barrier();
        // With no branch, a driver mixes the windows' arithmetic in with the products.
        if (!POINTWISE || first + UNROLL * SLICES < p.depth) fetch(first + UNROLL * SLICES);
        [[unroll]] for (uint at = 0; at < UNROLL * TM; at++)
            multiply(at % TM, staged[team + at], w[at / TM]);
        stage = STAGE_SIZE - stage;
    }
    finish_products();
}
