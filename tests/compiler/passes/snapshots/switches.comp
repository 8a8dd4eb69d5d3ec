#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    switch (data[0]) {
    case 0: // Goes on.
        int shared_by_cases = data[1];
    case 1:
    case 2:
        shared_by_cases = 5;
        data[2] = shared_by_cases;
        break;
    case 3:
        data[3] = 3;
    }
}
