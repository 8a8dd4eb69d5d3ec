#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
void main() {
    vec4 v = data[0];
    data[1] = clamp(v, 0.0, 6.0) + mod(v, 2.0) + mix(v, -v, isnan(v));
    data[2] = vec4(atan(v.y, v.x), inversesqrt(v.z), bitCount(packHalf2x16(v.xy)), dot(v.x, v.y));
    data[1].x = uint(bitCount(uint(data[1].y))) / float(0x7fffffff);
}
