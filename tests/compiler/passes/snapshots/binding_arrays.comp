#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Part { int count; float values[]; } parts[2];
layout(binding = 1) uniform sampler2D photos[2];

void main() {
    int i = parts[1].count;
    parts[i].values[0] = texelFetch(photos[i], ivec2(0), 0).x;
}
