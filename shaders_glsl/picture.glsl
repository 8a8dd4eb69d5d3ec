// What the kernels between an exported model's tensors and pictures share. The player fills this
// block. A box of pixels lies in a row-major tensor of ELEMENT, with its axes in any order.

#include "storage.glsl"

#ifndef ELEMENT
#define ELEMENT float
#endif

layout(local_size_x = 16, local_size_y = 4) in;

layout(push_constant) uniform Picture {
    mat4 colours;  // from RGBA to the channels, or back
    vec4 offset;  // added after that
    vec2 corner;  // where the box starts in a texture
    vec2 step;  // texels for each of its pixels
    uvec2 size;
    uint channels;
    uint first;  // the box's first element
    uvec3 strides;  // across, down, and between channels
} p;

uint element(uvec2 pixel, uint channel) {
    return p.first + pixel.x * p.strides.x + pixel.y * p.strides.y + channel * p.strides.z;
}
