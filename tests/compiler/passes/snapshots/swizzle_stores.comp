#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
void main() {
    vec4 v = data[0];
    v.xy = v.yx;
    v.bgr += vec3(1.0);
    data[int(v.x)].zw = v.xx;
}
