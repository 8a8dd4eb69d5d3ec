#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
int next(inout int n) { return ++n; }
void main() {
    int n = data[0], other = data[1];
    data[2] = other + n + next(n);
    n += next(n);
    while (next(n) < 9) data[n] = 0;
    if (n == 1) data[3] = 1;
    else if (next(n) == 2) data[3] = 2;
}
