#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(binding = 1) uniform sampler2D first;
layout(binding = 2) uniform sampler2D second;
vec4 corner(sampler2D picture, int x) { return texelFetch(picture, ivec2(x, 0), 0); }
void main() { data[0] = corner(first, 0) + corner(second, 1) + corner(first, 2); }
