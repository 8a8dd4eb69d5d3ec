// The push block of the tiled matrix products. Strides have the components (result, a, b).

layout(push_constant) uniform Sizes {
    StridedIterator batches;
    ivec3 row_strides;
    ivec3 column_strides;
    ivec3 k_strides;
    StridedIterator operand_batches;  // this and the next two are of the epilogue's operands
    ivec3 operand_rows;
    ivec3 operand_columns;
    uvec4 immediates[5];
    int rows;
    int columns;
    int depth;
} p;

// Four positions from `first` on. Those past the end repeat the last, and are never stored.
ivec4 four(int first, int size) {
    return min(first + ivec4(0, 1, 2, 3), size - 1);
}

// Where the epilogue's operands have the four results from (row, column) on.
ivec4[3] operand_offsets(Offsets batch, int row, int column) {
    ivec3 down = row * p.operand_rows;
    ivec4 columns = four(column, p.columns);
    return ivec4[3](
        batch.result + down.x + columns * p.operand_columns.x,
        batch.source + down.y + columns * p.operand_columns.y,
        batch.other + down.z + columns * p.operand_columns.z);
}
