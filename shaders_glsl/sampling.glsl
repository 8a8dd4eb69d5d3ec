// Reading four channels of `source` between its pixels. Positions are (x, y, z) in pixels, with the
// centre of the first pixel at 0. The kernel first includes operands.glsl.

const int NEAREST = 0, LINEAR = 1, CUBIC = 2;
const int ZEROS = 0, BORDER = 1, REFLECTION = 2;
layout(constant_id = 10) const int RANK = 2;
layout(constant_id = 11) const int INTERPOLATION = 1;
layout(constant_id = 12) const int PADDING = 0;
// Whether an image ends at the centres of its outer pixels, and not at their edges.
layout(constant_id = 13) const bool ALIGN_CORNERS = false;

// The spatial axes of `source`. Those past RANK have a size of 1.
struct Image {
    ivec3 size;
    ivec3 strides;
};

vec3 reflected(vec3 position, vec3 size) {
    float margin = ALIGN_CORNERS ? 0.0 : 0.5;
    vec3 span = size - 1 + 2 * margin;
    vec3 period = max(2 * span, 1);
    return span - abs(mod(position + margin, period) - span) - margin;
}

// Where the padding takes a position from. Zeros lie around the image, however far away it is.
vec3 padded(Image image, vec3 position) {
    vec3 size = vec3(image.size);
    if (PADDING == ZEROS) return clamp(position, vec3(-4), size + 4);
    return clamp(PADDING == REFLECTION ? reflected(position, size) : position, vec3(0), size - 1);
}

vec4 pixel_at(Image image, ivec4 origin, vec3 position) {
    ivec3 wanted = ivec3(INTERPOLATION == CUBIC ? round(padded(image, position)) : position);
    ivec3 inside = clamp(wanted, ivec3(0), image.size - 1);
    ivec3 offset = inside * image.strides;
    vec4 value = load_source(origin + offset.x + offset.y + offset.z);
    return PADDING == ZEROS && wanted != inside ? vec4(0) : value;
}

// Keys' kernel with a = -0.75 for a cubic, at distances of up to 2.
vec3 weight_at(vec3 d) {
    if (INTERPOLATION == LINEAR) return 1 - d;
    vec3 near = (1.25 * d - 2.25) * d * d + 1;
    vec3 far = ((-0.75 * d + 3.75) * d - 6) * d + 3;
    return mix(far, near, lessThan(d, vec3(1)));
}

vec4 interpolate(Image image, ivec4 origin, vec3 position) {
    // A cubic's padding applies to each of its taps.
    if (INTERPOLATION != CUBIC || PADDING == ZEROS) position = padded(image, position);
    if (INTERPOLATION == NEAREST) return pixel_at(image, origin, roundEven(position));
    int bits = INTERPOLATION == CUBIC ? 2 : 1;
    bvec3 in_rank = lessThan(ivec3(0, 1, 2), ivec3(RANK));
    vec3 first = mix(vec3(0), floor(position) + 1 - bits, in_rank);
    vec4 total = vec4(0);
    for (int tap = 0; tap < 1 << bits * RANK; tap++) {
        vec3 at = first + vec3(ivec3(tap) >> bits * ivec3(0, 1, 2) & (1 << bits) - 1);
        vec3 weights = mix(vec3(1), weight_at(abs(at - position)), in_rank);
        total += weights.x * weights.y * weights.z * pixel_at(image, origin, at);
    }
    return total;
}
