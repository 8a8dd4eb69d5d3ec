// What the kernels that resample boxes share. `source` holds the images, and `other` the boxes as
// (left, top, right, bottom). The extra offset counts the bins of all boxes.

#define HAS_OTHER
#include "operands.glsl"
#include "sampling.glsl"
#include "float_functions.glsl"

layout(binding = 3) readonly buffer Images { int images[]; };  // which one each box is in
layout(binding = 4) buffer Status { uint failure; };

struct Boxes {
    Image image;
    ivec2 bins;
    int batch;
    int batch_stride;
    float scale;
    float most_samples;  // the driver abandons an invocation that loops for longer
    uint failure_code;
};

struct Bin {
    vec2 place;  // in its box
    vec4 edges;  // of that box, in pixels
    ivec4 origin;  // of the lanes' channels in `source`
};

Bin own_bin(Boxes boxes, Offsets at) {
    int row = at.extra.x / boxes.bins.x;
    int box = row / boxes.bins.y;
    precise vec4 edges = load_other(at.other + ivec4(0, 1, 2, 3)) * boxes.scale;
    int image = clamp(images[box], 0, boxes.batch - 1);
    vec2 place = vec2(at.extra.x - row * boxes.bins.x, row - box * boxes.bins.y);
    return Bin(place, edges, at.source + image * boxes.batch_stride);
}

vec2 size_of_bins(Boxes boxes, vec2 extent) {
    return rounded_quotient(extent.xyxy, vec4(boxes.bins.xyxy)).xy;
}

// Reports it if not.
bool can_visit(Boxes boxes, ivec2 samples) {
    bool few = float(samples.x) * float(samples.y) <= boxes.most_samples;
    if (!few) atomicMax(failure, boxes.failure_code);
    return few;
}
