#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Light { float light; };
layout(binding = 1) uniform texture2D map;
layout(binding = 2) uniform samplerShadow less;

void main() {
    light = texture(sampler2DShadow(map, less), vec3(0.5, 0.5, light));
}
