"""Small shaders that the runtime's tests share, each translated once."""

import functools

import wgconv

SCALE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Push { uint n; float factor; } p;
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < p.n) target[i] = source[i] * p.factor;
}
"""

# Each invocation adds 1 to its cell's first word, and notes there what it was told of the grid.
WITNESS = """#version 450
layout(local_size_x = 2, local_size_y = 1, local_size_z = 2) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(push_constant) uniform Push { uvec3 threads; } p;
void main() {
    uvec3 id = gl_GlobalInvocationID;
    uint at = 7 * (id.x + p.threads.x * (id.y + p.threads.y * id.z));
    cells[at] += 1;
    for (int axis = 0; axis < 3; axis++) {
        cells[at + 1 + axis] = gl_WorkGroupID[axis];
        cells[at + 4 + axis] = gl_NumWorkGroups[axis];
    }
}
"""

SPIN = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Counts { uint counts[]; };
layout(push_constant) uniform Push { uint rounds; } p;
void main() {
    uint total = 0;
    for (uint i = 0; i < p.rounds; i++) total += i % 2;
    counts[gl_GlobalInvocationID.x] += total;
}
"""

DOUBLE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1) writeonly uniform image2D target;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    ivec2 mirrored = ivec2(textureSize(source, 0).x - 1 - at.x, at.y);
    imageStore(target, at, 2 * texelFetch(source, mirrored, 0));
}
"""

shader = functools.cache(wgconv.translate)


def kernel(text, device, **options):
    return wgconv.Kernel(shader(text), device=device, **options)


@functools.cache
def scale(device):
    """`scale(device)(x, y, factor)` queues y = x * factor."""
    compiled = kernel(SCALE, device)

    def call(x, y, factor):
        compiled(x, y, push={"n": y.size, "factor": factor}, threads=y.size)

    return call


def sibling(device, **options):
    """Another `Device` like it, with its own limits and counters, and made in the cheapest way."""
    if device.engine != "wgpu":
        return wgconv.Device(engine=device.engine, **options)
    return wgconv.Device.from_wgpu(device.wgpu, **options)
