// Attention's result: a row for each (batch, query, head). Where the keys are split among
// workgroups, they write TO_PARTIALS instead: for each split and row one vector with the highest
// score and the total of the weights, and then the vectors of the weighted sum.

#include "storage.glsl"
#include "value_range.glsl"

#ifndef TO_PARTIALS
#define TO_PARTIALS 0
#define RESULT_WIDE 1
#endif

const float LOWEST = -3.4028234e38;

const int NEVER = 0, MASKED = 1, UNDEFINED = 2;

struct ResultSizes {
    int rows;
    int columns;
    int zeroed;  // the rows that are 0 and not NaN
};

int partial_row(ResultSizes sizes, int split, int row) {
    return (split * sizes.rows + row) * (1 + (sizes.columns + 3) / 4);
}

#if TO_PARTIALS
layout(binding = 0) writeonly buffer Partials { vec4 partials[]; };
#else
#if RESULT_WIDE
layout(binding = 0) writeonly buffer Result { stored4 result[]; };
#else
layout(binding = 0) writeonly buffer Result { stored result[]; };
#endif

void store_result(ResultSizes sizes, int row, int quad, vec4 sum, float total) {
    bool zero = total == 0 ? sizes.zeroed != NEVER : isnan(total) && sizes.zeroed == UNDEFINED;
    vec4 value = zero ? vec4(0) : sum / total;
    add_to_range(clear_padding(value, quad, sizes.columns));
    int first = row * sizes.columns + 4 * quad;
#if RESULT_WIDE
    result[first / 4] = stored4(value);
#else
    [[unroll]] for (int lane = 0; lane < 4; lane++) {
        if (4 * quad + lane < sizes.columns) result[first + lane] = stored(value[lane]);
    }
#endif
}
#endif
