// RoiAlign: the mean of samples on a grid in each bin of a box.
// One invocation computes four channels of one bin.
#version 450
#include "boxes.glsl"

layout(constant_id = 0) const bool MAXIMUM = false;
layout(constant_id = 1) const bool HALF_PIXEL = true;

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    Boxes boxes;
    int samples;  // along each side of a bin, or 0 for one in each pixel
} p;

// ONNX's maximum is over the four terms of the bilinear interpolation, and not over their sum.
vec4 largest_term(Image image, ivec4 origin, vec3 position) {
    position = padded(image, position);
    vec4 largest = vec4(-3.4028234e38);
    [[unroll]] for (int tap = 0; tap < 4; tap++) {
        vec3 at = floor(position) + vec3(tap & 1, tap >> 1, 0);
        vec3 weights = weight_at(abs(at - position));
        largest = maximum(largest, weights.x * weights.y * pixel_at(image, origin, at));
    }
    return largest;
}

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    Bin bin = own_bin(p.boxes, at);
    Image image = p.boxes.image;
    precise vec4 edges = bin.edges - (HALF_PIXEL ? 0.5 : 0);
    precise vec2 extent = HALF_PIXEL ? edges.zw - edges.xy : max(edges.zw - edges.xy, 1);
    vec2 bin_size = size_of_bins(p.boxes, extent);
    vec2 samples = p.samples > 0 ? vec2(p.samples) : max(ceil(bin_size), 0);
    // A box on whole pixels has samples exactly on the image's border, where its value jumps.
    vec2 spacing = rounded_quotient(bin_size.xyxy, samples.xyxy).xy;
    vec2 first = edges.xy + bin.place * bin_size + 0.5 * spacing;

    // Samples more than a pixel outside count as zero. Leaving them out bounds the loops by the
    // image's size, whatever the box is.
    vec2 size = vec2(image.size.xy);
    vec2 skipped = vec2(0);
    ivec2 visited = ivec2(p.samples);
    if (p.samples == 0) {
        skipped = max(floor((-1 - first) / spacing), 0);
        vec2 end = min(ceil((size - first) / spacing) + 1, samples);
        visited = min(ivec2(max(end - skipped, 0)), 2 * image.size.xy + 4);
        visited = mix(visited, ivec2(0), equal(samples, vec2(0)));
    }
    if (!can_visit(p.boxes, visited)) return;

    bool all_visited = vec2(visited) == samples && visited.x * visited.y > 0;
    vec4 total = vec4(MAXIMUM && all_visited ? -3.4028234e38 : 0);
    for (int y = 0; y < visited.y; y++) {
        for (int x = 0; x < visited.x; x++) {
            vec3 position = vec3(first + (skipped + vec2(x, y)) * spacing, 0);
            bool outside = min(position.x, position.y) < -1 || any(greaterThan(position.xy, size));
            vec4 value = vec4(0);
            if (!outside && MAXIMUM) value = largest_term(image, bin.origin, position);
            else if (!outside) value = interpolate(image, bin.origin, position);
            total = MAXIMUM ? maximum(total, value) : total + value;
        }
    }
    vec4 count = vec4(max(samples.x * samples.y, 1));
    store_result(at, MAXIMUM ? total : rounded_quotient(total, count));
}
