#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform samplerBuffer table;
layout(binding = 1, rgba8) uniform writeonly image1DArray lines;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (at.y < imageSize(lines).y) imageStore(lines, at, texelFetch(table, at.x));
}
