#version 450
#extension GL_EXT_control_flow_attributes : require
// Nothing but multiply-adds. An invocation does `rounds` × STEPS × CHAINS of them, on vec4s.

layout(local_size_x = 256) in;
layout(constant_id = 0) const int STEPS = 16;
layout(constant_id = 1) const int CHAINS = 4;
layout(binding = 0) buffer Values { vec4 values[]; };
layout(push_constant) uniform Parameters { int rounds; } p;

void main() {
    vec4 value = values[gl_GlobalInvocationID.x];
    vec4 sums[CHAINS];
    [[unroll]] for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = value + float(chain);
    for (int i = 0; i < p.rounds; i++)
        [[unroll]] for (int j = 0; j < STEPS; j++)
            [[unroll]] for (int chain = 0; chain < CHAINS; chain++)
                sums[chain] = fma(sums[chain], value, vec4(0.25));
    vec4 total = vec4(0);
    [[unroll]] for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    values[gl_GlobalInvocationID.x] = fract(total);
}
