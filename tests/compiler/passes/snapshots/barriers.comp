#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    if (gl_LocalInvocationIndex == 0u) {
        data[0] = 1;
        memoryBarrierBuffer();
    }
    barrier();
    data[1] = data[0];
}
