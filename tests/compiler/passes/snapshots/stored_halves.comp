#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { float16_t x[]; };
layout(binding = 1) writeonly buffer Out { f16vec4 y[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = f16vec4(vec4(1, 2, 3, 4) * float(x[i]));
}
