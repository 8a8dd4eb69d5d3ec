#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float data[]; };

void main() {
    float product = data[0] * data[1];
    precise float sum = product + data[2];
    data[3] = sum * 2.0;
}
