// The functions that WGSL lacks. Only those that a shader uses are written, without this comment.
// $T is the first parameter's type, $R the result's and $S the scalar of $T. $F, $I, $U and $L have
// the size of $T and are made of f32 (or f64, if $T is), i32, u32 and u64. $t is $T in a name.

fn at_run_time_$t(value: $T) -> $T {
    return value;
}

fn float_from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn mod_$t(x: $T, y: $T) -> $T {
    return x - y * floor(x / y);
}

fn mod_int_$t(x: $T, y: $T) -> $T {
    let rest = x - y * (x / y);  // Vulkan leaves % of a negative number open.
    return select(rest, rest + y, (rest != $zero) & ((rest ^ y) < $zero));
}

fn magnitude_$t(x: $T) -> $T {
    let sign = x >> $U(31u);
    return (x ^ sign) - sign;
}

fn quotient_$t(x: $T, y: $T) -> $T {
    let magnitude = $T($U(abs(x)) / $U(abs(y)));
    return select(magnitude, -magnitude, (x ^ y) < $zero);
}

fn modulus_$t(x: $T, y: $T) -> $T {
    let magnitude = $T($U(abs(x)) % $U(abs(y)));
    let rest = select(magnitude, -magnitude, x < $zero);
    return select(rest, rest + y, (rest != $zero) & ((x ^ y) < $zero));
}

fn min3_$t(x: $T, y: $T, z: $T) -> $T {
    return min(min(x, y), z);
}

fn max3_$t(x: $T, y: $T, z: $T) -> $T {
    return max(max(x, y), z);
}

fn mid3_$t(x: $T, y: $T, z: $T) -> $T {
    return max(min(x, y), min(max(x, y), z));
}

fn is_nan_$t(x: $T) -> $R {
    return (bitcast<$U>(x) & $U(0x7fffffffu)) > $U(0x7f800000u);
}

fn is_inf_$t(x: $T) -> $R {
    return (bitcast<$U>(x) & $U(0x7fffffffu)) == $U(0x7f800000u);
}

fn double_is_nan_$t(x: $T) -> $R {
    return (bitcast<$L>(x) & $L(0x7ffffffffffffffflu)) > $L(0x7ff0000000000000lu);
}

fn double_is_inf_$t(x: $T) -> $R {
    return (bitcast<$L>(x) & $L(0x7ffffffffffffffflu)) == $L(0x7ff0000000000000lu);
}

fn join_words(words: vec2<u32>) -> u64 {
    return u64(words.x) | (u64(words.y) << 32u);
}

fn split_words(value: u64) -> vec2<u32> {
    return vec2(u32(value), u32(value >> 32u));
}

fn modf_$t(x: $T, whole: ptr<function, $T>) -> $T {
    let parts = modf($F(x));
    *whole = $T(parts.whole);
    return $T(parts.fract);
}

fn frexp_$t(x: $T, exponent: ptr<function, $I>) -> $T {
    let parts = frexp($F(x));
    *exponent = $I(parts.exp);
    return $T(parts.fract);
}

fn uaddCarry_$t(x: $T, y: $T, carry: ptr<function, $T>) -> $T {
    *carry = $T(x + y < x);
    return x + y;
}

fn usubBorrow_$t(x: $T, y: $T, borrow: ptr<function, $T>) -> $T {
    *borrow = $T(x < y);
    return x - y;
}

fn umulExtended_$t(x: $T, y: $T, high: ptr<function, $T>, low: ptr<function, $T>) {
    let half = $T(0x10000u);
    let first = (x / half) * (y % half) + (x % half) * (y % half) / half;
    let second = (x % half) * (y / half) + first % half;
    *high = (x / half) * (y / half) + first / half + second / half;
    *low = x * y;
}

fn imulExtended_$t(x: $T, y: $T, high: ptr<function, $T>, low: ptr<function, $T>) {
    let half = $U(0x10000u);
    let a = $U(x);
    let b = $U(y);
    let first = (a / half) * (b % half) + (a % half) * (b % half) / half;
    let second = (a % half) * (b / half) + first % half;
    let product = (a / half) * (b / half) + first / half + second / half;
    *high = $T(product - select($U(), b, x < $zero) - select($U(), a, y < $zero));
    *low = $T(a * b);
}

fn saturating_add_i32(x: i32, y: i32) -> i32 {
    let sum = x + y;
    return select(sum, 0x7fffffff ^ (x >> 31u), ((x ^ sum) & (y ^ sum)) < 0);
}

fn saturating_add_u32(x: u32, y: u32) -> u32 {
    return x + min(y, ~x);
}

fn faceforward_$t(normal: $T, incident: $T, reference: $T) -> $T {
    return select(-normal, normal, reference * incident < 0.0);
}

fn reflect_$t(incident: $T, normal: $T) -> $T {
    return incident - 2.0 * normal * incident * normal;
}

fn refract_$t(incident: $T, normal: $T, eta: $T) -> $T {
    return refract(vec2(incident, 0.0), vec2(normal, 0.0), eta).x;
}

fn place_in_rows(index: i32, size: vec2<i32>) -> vec2<i32> {
    return vec2<i32>(vec2(u32(index) % u32(size.x), u32(index) / u32(size.x)));
}

fn half_to_bits(x: f16) -> u32 {
    return pack2x16float(vec2(f32(x), 0.0));
}

fn half_from_bits(bits: u32) -> f16 {
    return f16(unpack2x16float(bits).x);
}

fn signed_bits_$t(x: $T, offset: u32, count: u32) -> $T {
    let field = (x << $U(32u - offset - count)) >> $U(32u - count);
    return select(field, $T(), count == 0u);
}

fn pack_2(fields: vec2<u32>, bits: u32) -> u32 {
    return insertBits(extractBits(fields.x, 0u, bits), fields.y, bits, bits);
}

fn pack_4(fields: vec4<u32>, bits: u32) -> u32 {
    let placed = extractBits(fields, 0u, bits) << (vec4(0u, 1u, 2u, 3u) * bits);
    return placed.x | placed.y | placed.z | placed.w;
}

fn columnwise_${operation}_$r(a: $T, b: $second) -> $R {
    return $R($columns);
}

fn outer_product_$r(a: $T, b: $second) -> $R {
    return $R($columns);
}

fn inverse2_$s(m: $T) -> $T {
    return $T(m[1].y, -m[0].y, -m[1].x, m[0].x) * (1.0 / determinant(m));
}

fn inverse3_$s(m: $T) -> $T {
    let rows = $T(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return transpose(rows) * (1.0 / determinant(m));
}

fn inverse4_$s(m: $T) -> $T {
    let s = cross(m[0].xyz, m[1].xyz);
    let t = cross(m[2].xyz, m[3].xyz);
    let u = m[0].xyz * m[1].w - m[1].xyz * m[0].w;
    let v = m[2].xyz * m[3].w - m[3].xyz * m[2].w;
    let rows = $T(
        vec4(cross(m[1].xyz, v) + t * m[1].w, -dot(m[1].xyz, t)),
        vec4(cross(v, m[0].xyz) - t * m[0].w, dot(m[0].xyz, t)),
        vec4(cross(m[3].xyz, u) + s * m[3].w, -dot(m[3].xyz, s)),
        vec4(cross(u, m[2].xyz) - s * m[2].w, dot(m[2].xyz, s)),
    );
    return transpose(rows) * (1.0 / (dot(s, v) + dot(t, u)));
}

fn lane_mask(first: u32, end: u32) -> vec4<u32> {
    var mask: vec4<u32>;
    for (var word = 0u; word < 4u; word++) {
        let low = clamp(first, 32u * word, 32u * word + 32u);
        let high = clamp(end, low, 32u * word + 32u);
        mask[word] = insertBits(0u, 0xffffffffu, low - 32u * word, high - low);
    }
    return mask;
}

fn ballot_bit(ballot: vec4<u32>, lane: u32) -> bool {
    return extractBits(ballot[lane / 32u % 4u], lane % 32u, 1u) != 0u;
}

fn ballot_count(ballot: vec4<u32>) -> u32 {
    return dot(countOneBits(ballot), vec4(1u));
}

fn ballot_first(ballot: vec4<u32>) -> u32 {
    let lanes = firstTrailingBit(ballot) | vec4(0u, 32u, 64u, 96u);
    return min(min(lanes.x, lanes.y), min(lanes.z, lanes.w));
}

fn ballot_last(ballot: vec4<u32>) -> u32 {
    let lanes = vec4<i32>(firstLeadingBit(ballot) | vec4(0u, 32u, 64u, 96u));
    return u32(max(max(lanes.x, lanes.y), max(lanes.z, lanes.w)));
}
