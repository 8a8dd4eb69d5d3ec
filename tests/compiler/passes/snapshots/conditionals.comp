#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    int a = data[0], b = data[1];
    data[2] = a > b ? a : b;
    int guarded = a < b ? data[a] : a < 0 ? data[b] : 0;
    data[3] = 1 + (a < 4 ? data[a] : guarded);
    if (a > 0 && b++ > 0) data[4] = b;
}
