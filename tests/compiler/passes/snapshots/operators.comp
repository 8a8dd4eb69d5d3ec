#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
struct Key { float weight; int tags[2]; };
void main() {
    int n = data[0];
    ivec2 v = ivec2(n, data[1]) >> n & 7;
    mat2 m = -mat2(v, v) + 1.0;
    Key key = Key(m[0].x, int[](n, n));
    data[2] = int(key == Key(1.0, int[](1, 2))) + int(v != v.yx ^^ key.weight != 0.0);
    data[3] = n % v.x + int(n % 2 == 0) + int(gl_LocalInvocationIndex) % 3;
}
