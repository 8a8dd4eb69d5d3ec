#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
const uint N = 4u;
const uint TWICE = N * 2u, WRAPPED = 0u - 3u;
const float ROOT = sqrt(16.0), THIRD = 1.0 / 3.0;
void main() {
    if (N == 0u) data[0] = 1;
    else data[TWICE] = int(WRAPPED) + int(ROOT * THIRD);
    switch (N) {
    case 4u: data[1] = 4; break;
    default: data[1] = 0;
    }
    return;
    data[2] = 2;
}
