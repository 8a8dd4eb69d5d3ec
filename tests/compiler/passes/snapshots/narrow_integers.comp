#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    uint8_t a = uint8_t(data[0]);
    int16_t b = int16_t(data[1]);
    a++;
    b = b * b + int16_t(a);
    data[2] = int(a >> 1) + b + unpack8(data[3]).y;
}
