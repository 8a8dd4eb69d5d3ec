#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    int total = subgroupAdd(data[0]) + subgroupInclusiveMax(data[1]);
    if (subgroupElect() && subgroupShuffle(total > 0, 1u)) data[2] = total;
}
