#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
const bool WIDE = false;
const uint64_t BIG = 1ul << 40;
shared float spare[4096];
int start = 3;
double unused(double x) { return x * 2.0lf; }
void main() {
    uint64_t never;
    if (WIDE) data[0] = int(BIG);
    data[1] = start++;
}
