// RoI pooling: the largest pixel in each bin of a box whose corners are rounded to pixels.
// One invocation computes four channels of one bin.
#version 450
#include "boxes.glsl"

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    Boxes boxes;
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    Bin bin = own_bin(p.boxes, at);
    Image image = p.boxes.image;
    vec4 edges = sign(bin.edges) * floor(abs(bin.edges) + 0.5);
    vec2 bin_size = size_of_bins(p.boxes, max(edges.zw - edges.xy + 1, 1));
    ivec2 first = clamp(ivec2(edges.xy + floor(bin.place * bin_size)), ivec2(0), image.size.xy);
    ivec2 end = clamp(ivec2(edges.xy + ceil((bin.place + 1) * bin_size)), first, image.size.xy);
    if (!can_visit(p.boxes, end - first)) return;

    vec4 largest = vec4(any(equal(first, end)) ? 0 : -3.4028234e38);
    for (int y = first.y; y < end.y; y++) {
        for (int x = first.x; x < end.x; x++) {
            largest = maximum(largest, pixel_at(image, bin.origin, vec3(x, y, 0)));
        }
    }
    store_result(at, largest);
}
