#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(constant_id = 0) const int STRIDE = 0;
layout(constant_id = 1) const float SCALE = 0.0;
const int STEPS = 64 / STRIDE;
void main() {
    float table[2] = float[](data[0].x, -1.0 / 0.0);
    if (STRIDE != 0) data[STEPS].x = table[STRIDE - 1] * (1.0 / SCALE) + int(data[1].x) / STRIDE;
}
