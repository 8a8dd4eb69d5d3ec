// Local response normalisation along two axes of a tensor of any strides. The iterator's `other` and
// `extra` are the positions on those axes. One invocation computes four elements.
#version 450
#include "operands.glsl"

layout(push_constant) uniform Sizes {
    StridedIterator iterator;
    ivec2 sizes;
    ivec2 strides;
    ivec2 window;
    ivec2 back;  // the positions of a window that lie before its own
    float scale;
    float bias;
    float power;
} p;

void main() {
    Offsets at = own_offsets(p.iterator);
    if (at.lanes <= 0) return;
    vec4 squares = vec4(0);
    for (int i = 0; i < p.window.x; i++) {
        ivec4 y = at.other + i - p.back.x;
        ivec4 nearest_y = clamp(y, 0, p.sizes.x - 1);
        for (int j = 0; j < p.window.y; j++) {
            ivec4 x = at.extra + j - p.back.y;
            ivec4 nearest_x = clamp(x, 0, p.sizes.y - 1);
            ivec4 away =
                (nearest_y - at.other) * p.strides.x + (nearest_x - at.extra) * p.strides.y;
            vec4 value = load_source(at.source + away);
            bvec4 inside = equal(abs(y - nearest_y) + abs(x - nearest_x), ivec4(0));
            squares += mix(vec4(0), value * value, inside);
        }
    }
    store_result(at, load_source(at.source) * pow(p.bias + p.scale * squares, vec4(p.power)));
}
