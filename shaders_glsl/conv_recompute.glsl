// A slow second way to a sum of the implicit GEMM, for where the first was not finite and may be
// at fault: paired products overflow, and a zero between groups times NaN is NaN.
//
// The includer defines `terms()`: one lane of a vec4 of the source, times a vec4 of the weights.

vec4 terms(uint source_index, uint lane, uint weight_index);

// A zero weight may stand for no weight at all.
vec4 weighted(float value, vec4 weight) {
    return SPARSE ? mix(value * weight, vec4(0), equal(weight, vec4(0))) : value * weight;
}

bool must_recompute() {
    return (SPARSE || PAIRED == 1) && !all_finite(checksum);
}

void recompute(uint split, uint block, uint row, uint column) {
    if (row >= p.rows || column >= p.columns) return;
    uvec3 first_tap = window(row, block);
    uint start = split * p.split_depth;
    uvec3 cursor = cursor_at(start);
    vec4 sum = vec4(0);
    [[dont_unroll]] for (uint k = start; k < min(start + p.split_depth, p.depth); k++) {
        uvec3 element = first_tap + displacement(cursor);
        if (cursor.z < block_channels(block) && inside(element)) {
            uint weight = block * p.weight_block + 4 * k * p.weight_row + column;
            [[unroll]] for (uint lane = 0; lane < 4; lane++)
                sum += terms(element.z, lane, weight + lane * p.weight_row);
        }
        cursor = advanced(cursor, uvec3(0, 0, 1));
    }
    finish(row, column_at(split, block, column), sum);
}
