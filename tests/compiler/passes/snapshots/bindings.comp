#version 450
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Floats { float floats[]; };
layout(binding = 0) readonly buffer Quads { vec4 quads[]; };
layout(binding = 0) readonly buffer Spare { ivec2 spare[]; };
layout(set = 1, binding = 0) buffer Result { float result; };
layout(push_constant) uniform Push { int at; } p;
void main() { result = floats[p.at] + quads[p.at].w; }
