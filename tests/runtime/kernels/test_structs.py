import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import kernel

PARTICLES = """#version 450
layout(local_size_x = 1) in;
struct Particle { vec3 position; vec3 velocity; int hits; };
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(binding = 1) readonly buffer Forces { vec3 forces[]; };
layout(binding = 2) uniform Scene { float steps[2]; mat3 turn; layout(row_major) mat2x3 wide; };
layout(binding = 3) buffer Log { uint count; Particle entries[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    particles[i].position += turn * particles[i].velocity * steps[1] + forces[i];
    particles[i].hits += int(wide[1][2]);
    entries[i] = particles[i];
    atomicAdd(count, 1);
}
"""


def arguments(compiled):
    particles = np.zeros(3, compiled.dtype("particles"))
    particles["velocity"] = np.arange(9).reshape(3, 3)
    forces = np.ones(3, compiled.dtype("Forces"))
    scene = np.zeros((), compiled.dtype("Scene"))
    scene["steps"][1, 0], scene["turn"][:, :3], scene["wide"][2, 1] = 2, np.eye(3), 7
    log = wgconv.zeros((), compiled.dtype("Log", 3), compiled.device)
    return [wgconv.tensor(particles, compiled.device), forces, scene, log]


def test_arrays_of_a_blocks_dtype_go_in_and_come_back(device):
    compiled = kernel(PARTICLES, device)
    particles, _, _, log = given = arguments(compiled)
    compiled(*given, groups=3)
    result, logged = particles.numpy(), log.numpy()
    np.testing.assert_array_equal(result["position"], 2 * np.arange(9).reshape(3, 3) + 1)
    assert result["hits"].tolist() == [7] * 3
    assert logged["count"] == 3
    np.testing.assert_array_equal(logged["entries"], result)


def fields(offsets, formats=("3f4", "3f4", "i4"), names=("position", "velocity", "hits")):
    return {"names": names, "formats": formats, "offsets": offsets, "itemsize": 32}


@pytest.mark.parametrize(
    ("at", "dtype", "message"),
    [
        (0, [("position", "3f4"), ("velocity", "3f4"), ("hits", "i4")], "28 bytes.*stride of 32"),
        (0, fields([0, 12, 24]), "'velocity' is at byte 12, and the shader's at 16"),
        (0, fields([0, 12, 24], names=("p", "v", "h")), "'v' is at byte 12"),
        (0, fields([0, 16, 28], ("3f4", "3f4", "f4")), "'hits' is float32.*i32"),
        (1, [("x", "f4"), ("y", "f4"), ("z", "f4")], "12 bytes.*stride of 16"),
        (2, [("steps", "2f4"), ("rest", "40f4")], "'steps' has a stride of 4.*16"),
        (3, fields([0, 16, 28]), "only elements of 'entries', which begin at byte 16"),
    ],
)
def test_a_layout_that_does_not_match_is_named(wgpu_device, at, dtype, message):
    compiled = kernel(PARTICLES, wgpu_device)
    given = arguments(compiled)
    given[at] = wgconv.tensor(np.zeros(3, dtype), wgpu_device)
    with pytest.raises(ValueError, match=message):
        compiled(*given, groups=3)


def test_records_of_an_odd_size_and_byte_order_cross_whole(device):
    records = np.array([(n, -n) for n in range(7)], [("a", "u1"), ("b", ">i2")])
    x = wgconv.tensor(records[::-1], device)
    assert x.numpy().tolist() == records[::-1].tolist()
    x.view(2, offset=3).write(records[:2])
    assert x.numpy()["b"].tolist() == [-6, 0, -1, -3, -2, -1, 0]
    with pytest.raises(TypeError, match="expected an array of"):
        x.write(np.zeros(7))
