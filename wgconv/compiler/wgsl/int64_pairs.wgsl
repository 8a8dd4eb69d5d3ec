// Arithmetic on 64-bit integers that are pairs of words: x is the low one and y the high one.
// The placeholders are those of helpers.wgsl. $high is i32 or u32, as the type has a sign or not.

fn add_$t(a: $T, b: $T) -> $T {
    let low = a.x + b.x;
    return $T(low, a.y + b.y + u32(low < a.x));
}

fn subtract_$t(a: $T, b: $T) -> $T {
    return $T(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn multiply_$t(a: $T, b: $T) -> $T {
    let first = (a.x >> 16u) * (b.x & 0xffffu) + (((a.x & 0xffffu) * (b.x & 0xffffu)) >> 16u);
    let second = (a.x & 0xffffu) * (b.x >> 16u) + (first & 0xffffu);
    let carry = (a.x >> 16u) * (b.x >> 16u) + (first >> 16u) + (second >> 16u);
    return $T(a.x * b.x, carry + a.x * b.y + a.y * b.x);
}

fn long_${part}_u64(a: u64, b: u64) -> u64 {
    if (a.y | b.y) == 0u || (b.x | b.y) == 0u {
        let quotient = u64(a.x / b.x, a.y);
        let remainder = u64(a.x % b.x, 0u);
        return $part;
    }
    // The dividend moves into the remainder a bit at a time, and the quotient follows it.
    var quotient = a;
    var remainder = u64();
    for (var bit = 0u; bit < 64u; bit++) {
        remainder = (remainder << vec2(1u)) | (vec2(quotient.y, remainder.x) >> vec2(31u));
        quotient = (quotient << vec2(1u)) | vec2(0u, quotient.x >> 31u);
        if remainder.y > b.y || (remainder.y == b.y && remainder.x >= b.x) {
            remainder = u64(remainder.x - b.x, remainder.y - b.y - u32(remainder.x < b.x));
            quotient.x |= 1u;
        }
    }
    return $part;
}

fn shift_left_$t(a: $T, count: u32) -> $T {
    let bits = count & 31u;
    let near = $T(a.x << bits, (a.y << bits) | ((a.x >> 1u) >> (31u - bits)));
    return select(near, $T(0u, near.x), (count & 32u) != 0u);
}

fn shift_right_$t(a: $T, count: u32) -> $T {
    let bits = count & 31u;
    let near = $T((a.x >> bits) | ((a.y << 1u) << (31u - bits)), u32($high(a.y) >> bits));
    return select(near, $T(near.y, u32(($high(a.y) >> 1u) >> 31u)), (count & 32u) != 0u);
}

fn less_$t(a: $T, b: $T) -> bool {
    return select($high(a.y) < $high(b.y), a.x < b.x, a.y == b.y);
}

fn equal_$t(a: $T, b: $T) -> bool {
    return all(a == b);
}

fn sign_extend_$r(word: i32) -> $R {
    return $R(u32(word), u32(word >> 31u));
}

fn zero_extend_$r(word: u32) -> $R {
    return $R(word, 0u);
}

fn f32_from_u64(a: u64) -> f32 {
    // The top 32 bits decide, if the lowest of them tells whether any bit below is set.
    let spare = countLeadingZeros(a.y) & 31u;
    let top = (a.y << spare) | ((a.x >> 1u) >> (31u - spare)) | u32((a.x << spare) != 0u);
    return select(ldexp(f32(top), 32 - i32(spare)), f32(a.x), a.y == 0u);
}

fn u64_from_f32(a: f32) -> u64 {
    let high = trunc(a * 0x1p-32f);
    return u64(u32(a - high * 0x1p32f), u32(high));
}
