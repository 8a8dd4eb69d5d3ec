// Tells the size of a subgroup, which wgpu does not report. Each invocation writes the same word.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(binding = 0) writeonly buffer Result { uint size; };

void main() { size = gl_SubgroupSize; }
