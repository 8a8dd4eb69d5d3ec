// ncnn's access to images. One value is the red channel of a texel, four are a texel, and eight
// are two texels side by side.

#if NCNN_fp16_storage
#define imfmtc1 r16f
#define imfmtc4 rgba16f
#define unfp mediump
#else
#define imfmtc1 r32f
#define imfmtc4 rgba32f
#define unfp highp
#endif

// Texels are floats, whatever the format.
#if NCNN_fp16_arithmetic
#define ncnn__texel(type, value) type(value)
#else
#define ncnn__texel(type, value) (value)
#endif

#define image1d_ld1(from, at) ncnn__texel(afp, texelFetch(from, at, 0).x)
#define image1d_ld4(from, at) ncnn__texel(afpvec4, texelFetch(from, at, 0))
#define image1d_st1(to, at, value) { imageStore(to, at, vec4(value, 0.0, 0.0, 0.0)); }
#define image1d_st4(to, at, value) { imageStore(to, at, ncnn__texel(vec4, value)); }
#define image1d_cp1(to, at, from, source) { imageStore(to, at, texelFetch(from, source, 0)); }
#define image1d_cp4 image1d_cp1

#define image2d_ld1 image1d_ld1
#define image2d_ld4 image1d_ld4
#define image2d_st1 image1d_st1
#define image2d_st4 image1d_st4
#define image2d_cp1 image1d_cp1
#define image2d_cp4 image1d_cp1

#define image3d_ld1 image1d_ld1
#define image3d_ld4 image1d_ld4
#define image3d_st1 image1d_st1
#define image3d_st4 image1d_st4
#define image3d_cp1 image1d_cp1
#define image3d_cp4 image1d_cp1

// `wide` doubles the x of a place, and `right` steps to the second texel.
#define ncnn__ld8(from, at, wide, right) \
    afpvec8(image1d_ld4(from, (at) * wide), image1d_ld4(from, (at) * wide + right))
#define ncnn__st8(to, at, value, wide, right) { \
    image1d_st4(to, (at) * wide, (value)[0]) \
    image1d_st4(to, (at) * wide + right, (value)[1]) \
}
#define ncnn__cp8(to, at, from, source, wide, right) { \
    image1d_cp4(to, (at) * wide, from, (source) * wide) \
    image1d_cp4(to, (at) * wide + right, from, (source) * wide + right) \
}

#define image1d_ld8(from, at) ncnn__ld8(from, at, 2, 1)
#define image2d_ld8(from, at) ncnn__ld8(from, at, ivec2(2, 1), ivec2(1, 0))
#define image3d_ld8(from, at) ncnn__ld8(from, at, ivec3(2, 1, 1), ivec3(1, 0, 0))

#define image1d_st8(to, at, value) ncnn__st8(to, at, value, 2, 1)
#define image2d_st8(to, at, value) ncnn__st8(to, at, value, ivec2(2, 1), ivec2(1, 0))
#define image3d_st8(to, at, value) ncnn__st8(to, at, value, ivec3(2, 1, 1), ivec3(1, 0, 0))

#define image1d_cp8(to, at, from, source) ncnn__cp8(to, at, from, source, 2, 1)
#define image2d_cp8(to, at, from, source) ncnn__cp8(to, at, from, source, ivec2(2, 1), ivec2(1, 0))
#define image3d_cp8(to, at, from, source) \
    ncnn__cp8(to, at, from, source, ivec3(2, 1, 1), ivec3(1, 0, 0))
