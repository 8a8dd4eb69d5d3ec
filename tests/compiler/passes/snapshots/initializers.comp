#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float data[]; };
vec2 corners[2] = {vec2(0), vec2(1)};
void main() {
    int at = int(data[0]);
    mat2 turn = mat2(1), fixed_turn = mat2(2);
    vec2 plain = vec2(3);
    data[1] = turn[at].x + corners[at].y;
    turn[0].x = -1.0;
    corners[1].y = 7.0;
    plain.x = 4.0;
    for (mat2 m = mat2(0); m[0].x < 2.0; m[0].x++) data[2] += (turn * fixed_turn * plain).x;
}
