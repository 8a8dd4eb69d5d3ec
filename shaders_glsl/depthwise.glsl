// What the depthwise kernels share. Tensors are NHWC vec4s, and weights are [tap][channel vec4].
// Along x, invocations run through a pixel's vec4s of channels, and then through strips of pixels.
//
// A QUANTIZED source is read as whole numbers, and so are the weights. Floats sum those exactly.

#include "storage.glsl"
#include "value_range.glsl"

#if !QUANTIZED
#define SOURCE4 stored4
#endif
#if HALF
#define WEIGHT4 f16vec4
#else
#define WEIGHT4 vec4
#endif

layout(binding = 0) writeonly buffer Result { stored4 result[]; };
layout(binding = 3) readonly buffer Source { SOURCE4 source[]; };
layout(binding = 4) readonly buffer Weights { WEIGHT4 weights[]; };

// Pairs are (x, y).
layout(push_constant) uniform Sizes {
    uvec4 immediates[5];
    uvec2 placement;
    uvec2 size;
    uvec2 out_size;
    uvec2 taps;
    uvec2 stride;
    uvec2 dilation;
    ivec2 pad;
    uint channels;
#if QUANTIZED
    uvec2 quantizer;  // this and the next are quantized_layer.glsl's
    uint range_at;
    RANGE_FIELD
#endif
} p;

#include "conv_epilogue.glsl"

// The kernel's own part.
void convolve();

#if QUANTIZED
#include "quantized_layer.glsl"

void main() {
    start_layer();
    convolve();
    finish_range(p.measured_at);
}
#else
#define steps(x) vec4(x)
#define store_result(index, value) result[index] = stored4(value)
const float source_scale = 1;

void main() {
    convolve();
}
#endif

uint pixel_size;
uint c4;

// Sets the two above.
uint own_strip() {
    pixel_size = (p.channels + 3) / 4;
    uint strip = gl_GlobalInvocationID.x / pixel_size;
    c4 = gl_GlobalInvocationID.x - strip * pixel_size;
    return strip;
}

// Coordinates in the padding wrap around, so one unsigned comparison tests both edges.
// With no branch around them, the driver can start all of an invocation's loads together.
vec4 load(uvec2 at) {
    bool inside = all(lessThan(at, p.size));
    uint pixel = (gl_WorkGroupID.z * p.size.y + at.y) * p.size.x + at.x;
    vec4 value = steps(source[(inside ? pixel : 0) * pixel_size + c4]);
    return inside ? value : vec4(0);
}

// `value` has its scale and bias.
void finish(uvec2 at, vec4 value) {
    if (any(greaterThanEqual(at, p.out_size))) return;
    uint pixel = (gl_WorkGroupID.z * p.out_size.y + at.y) * p.out_size.x + at.x;
    uint index = pixel * pixel_size + c4;
    value = clear_padding(epilogue(value, c4, index), c4, p.channels);
    store_result(index + displaced(pixel), value);
}
