#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    for (int i = 0, j = 9; i < j; i++, j--) data[i] = j;
    for (int i = 0, j = 9; i < j; i++, j--) {
        if (data[i] == 0) continue;
        data[j] = i;
    }
    do data[0]--; while (data[0] > 0);
}
