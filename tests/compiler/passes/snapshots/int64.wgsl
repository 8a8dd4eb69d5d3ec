struct DataBlock {
    words: vec2<u32>,
    key: u64,
    count: i64,
}

@group(0) @binding(0) var<storage, read_write> Data: DataBlock;

@compute @workgroup_size(1)
fn main() {
    Data.key = join_words(Data.words) * 0x100000001b3lu + 1099511627776lu;
    Data.count = i64(u64(Data.words.x)) + bitCount_uint64(Data.key);
}

fn bitCount_uint64(number: u64) -> i64 {
    let counts = vec2<i32>(countOneBits(split_words(number)));
    return i64(counts.x + counts.y);
}

fn join_words(words: vec2<u32>) -> u64 {
    return u64(words.x) | (u64(words.y) << 32u);
}

fn split_words(value: u64) -> vec2<u32> {
    return vec2(u32(value), u32(value >> 32u));
}
