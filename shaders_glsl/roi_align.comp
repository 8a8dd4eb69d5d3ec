// RoiAlign: the mean of samples on a grid in each bin of a box. `source` holds the images and
// `other` the boxes, as (left, top, right, bottom). The extra offset counts the bins of all boxes.
// One invocation computes four channels of one bin.
#version 450
#define HAS_OTHER
#include "operands.glsl"
#include "sampling.glsl"
#include "float_functions.glsl"

layout(constant_id = 0) const bool MAXIMUM = false;
layout(constant_id = 1) const bool HALF_PIXEL = true;

layout(binding = 3) readonly buffer Images { int images[]; };  // which one each box is in
layout(binding = 4) buffer Status { uint failure; };

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    Image image;
    ivec2 bins;
    int batch;
    int batch_stride;
    int samples;  // along each side of a bin, or 0 for one in each pixel
    float scale;
    float most_visited;  // the driver abandons an invocation that loops for longer
    uint failure_code;
} p;

// ONNX's maximum is over the four terms of the bilinear interpolation, and not over their sum.
vec4 largest_term(ivec4 origin, vec3 position) {
    position = padded(p.image, position);
    vec4 largest = vec4(-3.4028234e38);
    [[unroll]] for (int tap = 0; tap < 4; tap++) {
        vec3 at = floor(position) + vec3(tap & 1, tap >> 1, 0);
        vec3 weights = weight_at(abs(at - position));
        largest = maximum(largest, weights.x * weights.y * pixel_at(p.image, origin, at));
    }
    return largest;
}

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    int row = at.extra.x / p.bins.x;
    int box = row / p.bins.y;
    vec2 bin = vec2(at.extra.x - row * p.bins.x, row - box * p.bins.y);
    ivec4 origin = at.source + clamp(images[box], 0, p.batch - 1) * p.batch_stride;

    vec4 given = load_other(at.other + ivec4(0, 1, 2, 3));
    precise vec4 edges = given * p.scale - (HALF_PIXEL ? 0.5 : 0);
    precise vec2 extent = HALF_PIXEL ? edges.zw - edges.xy : max(edges.zw - edges.xy, 1);
    vec2 bin_size = rounded_quotient(extent.xyxy, vec4(p.bins.xyxy)).xy;
    vec2 samples = p.samples > 0 ? vec2(p.samples) : max(ceil(bin_size), 0);
    vec2 spacing = bin_size / samples;
    vec2 first = edges.xy + bin * bin_size + 0.5 * spacing;

    // Samples more than a pixel outside count as zero. Leaving them out bounds the loops by the
    // image's size, whatever the box is.
    vec2 size = vec2(p.image.size.xy);
    vec2 skipped = vec2(0);
    ivec2 visited = ivec2(p.samples);
    if (p.samples == 0) {
        skipped = max(floor((-1 - first) / spacing), 0);
        vec2 end = min(ceil((size - first) / spacing) + 1, samples);
        visited = min(ivec2(max(end - skipped, 0)), 2 * p.image.size.xy + 4);
        visited = mix(visited, ivec2(0), equal(samples, vec2(0)));
    }
    if (float(visited.x) * float(visited.y) > p.most_visited) {
        atomicMax(failure, p.failure_code);
        return;
    }
    bool all_visited = vec2(visited) == samples && visited.x * visited.y > 0;
    vec4 total = vec4(MAXIMUM && all_visited ? -3.4028234e38 : 0);
    for (int y = 0; y < visited.y; y++) {
        for (int x = 0; x < visited.x; x++) {
            vec3 position = vec3(first + (skipped + vec2(x, y)) * spacing, 0);
            bool outside = min(position.x, position.y) < -1 || any(greaterThan(position.xy, size));
            if (MAXIMUM) total = maximum(total, outside ? vec4(0) : largest_term(origin, position));
            else if (!outside) total += interpolate(p.image, origin, position);
        }
    }
    vec4 count = vec4(max(samples.x * samples.y, 1));
    store_result(at, MAXIMUM ? total : rounded_quotient(total, count));
}
