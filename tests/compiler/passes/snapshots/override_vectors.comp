#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(constant_id = 0) const float GAIN = 1.0;
void main() {
    vec4 gains = vec4(GAIN), fixed_gains = vec4(1, 2, 3, 4);
    data[0] = data[1] * gains + gains.x * fixed_gains.y;
}
