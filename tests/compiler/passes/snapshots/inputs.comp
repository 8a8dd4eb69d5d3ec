#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0) buffer Data { int data[]; };
uint row() { return gl_WorkGroupID.y; }
void main() { data[row() + gl_LocalInvocationID.y] = int(gl_SubgroupID); }
