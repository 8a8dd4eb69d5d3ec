#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    switch (data[0]) {
    case 0:
        const int FIRST = 1, SECOND = FIRST + 1;
        int n = data[1], own = 3;
        data[2] = n * own;
        break;
    case 1:
        n = data[SECOND];
        data[3] = n;
    }
}
