// ncnn's access to buffers of floats: ld loads, st stores, cp copies between buffers, and sm loads
// for shared memory. The number is the width of an element. A store is a block, as in ncnn, so
// that the semicolon after it may be left out.

#define buffer_ld1(from, at) ncnn__read1(from[at])
#define buffer_ld2(from, at) ncnn__read2(from[at])
#define buffer_ld4(from, at) ncnn__read4(from[at])

#define buffer_st1(to, at, value) { to[at] = ncnn__write1(value); }
#define buffer_st2(to, at, value) { to[at] = ncnn__write2(value); }
#define buffer_st4(to, at, value) { to[at] = ncnn__write4(value); }

#if (NCNN_fp16_storage != 0) == (NCNN_fp16_arithmetic != 0)
#define buffer_ld8(from, at) from[at]
#define buffer_st8(to, at, value) { to[at] = value; }
#else
#define buffer_ld8(from, at) afpvec8(afpvec4(ncnn__low(from[at])), afpvec4(ncnn__high(from[at])))
#define buffer_st8(to, at, value) { to[at] = sfpvec8(sfpvec4((value)[0]), sfpvec4((value)[1])); }
#endif

#define buffer_sm1(from, at) buffer_ld1(from, at)
#define buffer_sm4(from, at) from[at]

#define buffer_cp1(to, at, from, source) { to[at] = from[source]; }
#define buffer_cp2 buffer_cp1
#define buffer_cp4 buffer_cp1
#define buffer_cp8 buffer_cp1

// Copies between widths. The narrow side takes vectors of indices.
#define ncnn__gather(from, at) ncnn__join(from[(at).x], from[(at).y], from[(at).z], from[(at).w])
#define ncnn__scatter(to, at, four) \
    to[(at).x] = ncnn__lane(four, x); \
    to[(at).y] = ncnn__lane(four, y); \
    to[(at).z] = ncnn__lane(four, z); \
    to[(at).w] = ncnn__lane(four, w);

#define buffer_cp1to4(to, at, from, sources) { to[at] = ncnn__gather(from, sources); }
#define buffer_cp1to8(to, at, from, low, high) \
    { to[at] = sfpvec8(ncnn__gather(from, low), ncnn__gather(from, high)); }
#define buffer_cp4to8(to, at, from, sources) \
    { to[at] = sfpvec8(from[(sources).x], from[(sources).y]); }

#define buffer_cp4to1(to, places, from, source) { \
    sfpvec4 copied_four = from[source]; \
    ncnn__scatter(to, places, copied_four) \
}
#define buffer_cp8to1(to, low, high, from, source) { \
    sfpvec8 copied_eight = from[source]; \
    ncnn__scatter(to, low, ncnn__low(copied_eight)) \
    ncnn__scatter(to, high, ncnn__high(copied_eight)) \
}
#define buffer_cp8to4(to, places, from, source) { \
    sfpvec8 copied_eight = from[source]; \
    to[(places).x] = ncnn__low(copied_eight); \
    to[(places).y] = ncnn__high(copied_eight); \
}
