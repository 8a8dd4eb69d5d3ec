#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32ui) uniform uimage2D counts;

void main() {
    imageAtomicAdd(counts, ivec2(gl_GlobalInvocationID.xy) % imageSize(counts), 1u);
}
