#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    int i = data[0], b;
    data[i++] = b = 2;
    data[1] = (data[b] += 3) * --i;
}
