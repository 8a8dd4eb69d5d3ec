#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2, r32f) uniform image1D line;
layout(binding = 3) writeonly uniform image3D volume;
void main() {
    imageStore(volume, imageSize(volume) - 1, texture(layers, data[0].xyz));
    data[1] = imageLoad(line, 3) + texelFetch(layers, ivec3(data[2]), 0);
}
