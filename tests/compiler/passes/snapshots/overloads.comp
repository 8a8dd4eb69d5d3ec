#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float data[]; };
void put(int at, float x) { data[at] = x; }
void put(int at, vec2 v) { put(at, v.x + v.y); }
void put(int at, float xs[2], bool first) { put(at, xs[int(!first)]); }
void main() {
    put(0, vec2(data[1]));
    put(1, float[](data[2], 1), data[0] > 0);
}
