// A slow second way to a sum of the implicit GEMM, for where the first was not finite and may be
// at fault: paired products overflow, and a zero between groups times NaN is NaN.
//
// The includer defines `terms()`: one lane of a vec4 of the source, times the vec4 of weights for
// that lane at depth `k`.

vec4 terms(uint source_index, uint lane, uint block, uint k, uint column);

// A zero weight may stand for no weight at all.
vec4 weighted(float value, vec4 weight) {
    return SPARSE ? mix(value * weight, vec4(0), equal(weight, vec4(0))) : value * weight;
}

const bool MAY_RECOMPUTE = SPARSE || PAIRED == 1;

bool must_recompute() {
    return MAY_RECOMPUTE && !all_finite(checksum);
}

vec4 recomputed(uint split, uint block, uint row, uint column) {
    uvec3 first_tap = window(row, block);
    uint start = split * p.split_depth;
    uvec3 cursor = cursor_at(start);
    vec4 sum = vec4(0);
    [[dont_unroll]] for (uint k = start; k < min(start + p.split_depth, p.depth); k++) {
        uvec3 element = first_tap + displacement(cursor);
        if (cursor.z < block_channels(block) && inside(element)) {
            [[unroll]] for (uint lane = 0; lane < 4; lane++)
                sum += terms(element.z, lane, block, k, column);
        }
        cursor = advanced(cursor, uvec3(0, 0, 1));
    }
    return sum;
}

void recompute(uint split, uint block, uint row, uint column) {
    if (row < p.rows && column < p.columns)
        finish(row, column_at(split, block, column), recomputed(split, block, row, column));
}
