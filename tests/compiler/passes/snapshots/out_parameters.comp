#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void swap(inout int a, inout int b) { int kept = a; a = b; b = kept; }
bool halve(int n, out int part) { part = n / 2; return part > 0; }
void main() {
    int a = data[0], b = data[1];
    swap(a, b);
    swap(a, data[b]);
    if (halve(a, data[2])) data[3] = b;
}
