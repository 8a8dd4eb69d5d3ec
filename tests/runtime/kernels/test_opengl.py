import numpy as np
import pytest

import wgconv
from wgconv.runtime import adapters
from wgconv.runtime.kernels.opengl import check_opengl

HEAD = "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer Y { float y; };\n"
PLAIN = """struct S { float a; };
layout(binding = 1) uniform U { float first; S s; vec3 v; float w[2]; mat2 m; float last; };
void main() { y = first + s.a + v.z + w[1] + m[1].x + last; }"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "layout(binding = 1) uniform U { float a; layout(offset = 32) float b; };"
            "void main() { y = b; }",
            "not laid out as plain std140",
        ),
        (
            "layout(push_constant) uniform P { layout(offset = 16) float b; };"
            "void main() { y = b; }",
            "not laid out as plain",
        ),
        (
            "layout(binding = 1, r32f) writeonly uniform image3D volume;"
            "void main() { imageStore(volume, ivec3(1), vec4(y)); }",
            "'volume' is a 3D storage image",
        ),
    ],
)
def test_what_opengl_would_get_wrong_is_refused(text, message):
    shader = wgconv.translate(HEAD + text)
    with pytest.raises(wgconv.DeviceError, match=message):
        check_opengl("shader", shader.wgsl, shader.interface)


def test_an_opengl_adapter_runs_plain_blocks_and_refuses_offsets():
    found = [one for one in adapters(opengl=True) if one.backend.startswith("OpenGL")]
    if not found:
        pytest.skip("there is no OpenGL adapter")
    device = wgconv.Device(found[0].index, engine="wgpu")
    y = wgconv.zeros(1, device=device)
    values = {"first": 1, "s": {"a": 2}, "v": [0, 0, 4], "w": [0, 8], "last": 32}
    values["m"] = np.array([[0, 0], [16, 0]])
    wgconv.Kernel(wgconv.translate(HEAD + PLAIN), device=device)(y, values, groups=1)
    assert y.numpy()[0] == 63
    moved = wgconv.translate(HEAD + PLAIN.replace("float last", "layout(offset = 256) float last"))
    with pytest.raises(wgconv.DeviceError, match="OpenGL"):
        wgconv.Kernel(moved, device=device)
