// Zeroes two buffers of 256 words each, in one workgroup. One invocation clears a word of both.
#version 450

layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer First { uint first[]; };
layout(binding = 1) writeonly buffer Second { uint second[]; };

void main() {
    first[gl_GlobalInvocationID.x] = 0;
    second[gl_GlobalInvocationID.x] = 0;
}
