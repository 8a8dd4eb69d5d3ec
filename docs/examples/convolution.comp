// A 3x3 convolution of one plane, with zero padding. Each workgroup stages its tile in shared memory.
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const bool RELU = false;

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) readonly buffer Weights { float weights[9]; };
layout(binding = 2) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Parameters { ivec2 size; float bias; } p;

shared float tile[10][10];

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * 8 - 1;
    for (int i = int(gl_LocalInvocationIndex); i < 100; i += 64) {
        ivec2 at = corner + ivec2(i % 10, i / 10);
        bool inside = all(greaterThanEqual(at, ivec2(0))) && all(lessThan(at, p.size));
        tile[i / 10][i % 10] = inside ? source[at.y * p.size.x + at.x] : 0.0;
    }
    barrier();

    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), local = ivec2(gl_LocalInvocationID.xy);
    if (any(greaterThanEqual(pixel, p.size))) return;
    float sum = p.bias;
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            sum += weights[y * 3 + x] * tile[local.y + y][local.x + x];
    result[pixel.y * p.size.x + pixel.x] = RELU ? max(sum, 0.0) : sum;
}
