#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
int below(int n) {
    while (true) {
        n -= 3;
        if (n < 0) return n;
    }
}
void main() { data[0] = below(data[1]); }
