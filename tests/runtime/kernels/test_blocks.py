import struct

import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import SCALE, kernel

BLOCKS = """#version 450
layout(local_size_x = 1) in;
struct Light { vec3 colour; int power; };
layout(binding = 0) writeonly buffer Result { float r[]; };
layout(binding = 1) uniform Scene {
    bool on;
    float weights[3];
    mat2x3 turn;
    Light lights[2];
} scene;
layout(push_constant) uniform Push { layout(offset = 8) ivec2 pair; uint count; } p;
void main() {
    r[0] = float(scene.on);
    r[1] = scene.weights[2];
    r[2] = scene.turn[1][0];
    r[3] = scene.lights[1].colour.z;
    r[4] = scene.lights[1].power;
    r[5] = p.pair.y;
    r[6] = p.count;
}
"""

SCENE = {
    "on": True,
    "weights": [1, 2, 3],
    "turn": np.arange(10, 16).reshape(2, 3),
    "lights": [{"colour": (0, 0, 0), "power": 0}, {"colour": (4, 5, 6), "power": -7}],
}
PUSH = {"pair": (8, -9), "count": np.uint8(200)}


@pytest.fixture(scope="module")
def blocks(device):
    return kernel(BLOCKS, device)


def test_every_kind_of_member_reaches_the_shader(device, blocks):
    result = wgconv.zeros(7, device=device)
    for turn in (SCENE["turn"], range(10, 16)):
        blocks(result, {**SCENE, "turn": turn}, push=PUSH, groups=1)
        assert result.numpy().tolist() == [1, 3, 13, 6, -7, -9, 200]


def test_a_uniform_block_takes_a_tensor_of_raw_bytes_even_from_the_written_buffer(device, blocks):
    words = np.zeros(64 + 32, "float32")
    words[64 + 12] = 2.5
    memory = wgconv.tensor(words, device)
    blocks(memory.view(7), memory.view(32, offset=256), push=PUSH, groups=1)
    assert memory.numpy()[:7].tolist() == [0, 2.5, 0, 0, 0, -9, 200]
    with pytest.raises(ValueError, match=r"'scene'.*declares 128 bytes, and the tensor has 16"):
        blocks(memory, wgconv.zeros(4, device=device), push=PUSH, groups=1)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"on": 2}, ValueError, r"'scene'\['on'\]: 2 does not fit bool"),
        ({"weights": [1, 2]}, ValueError, r"\['weights'\]: expected shape \(3,\)"),
        ({"weights": [1, 2, 1e99]}, ValueError, r"\['weights'\].*does not fit"),
        ({"lights": [{"power": 0}] * 2}, ValueError, r"\['lights'\]\[0\]: missing member 'colour'"),
        ({"lights": [1, 2]}, TypeError, r"\['lights'\]\[0\] must be a dict"),
    ],
)
def test_a_wrong_member_of_a_uniform_block_is_named(device, blocks, change, error, message):
    with pytest.raises(error, match=message):
        blocks(wgconv.zeros(7, device=device), {**SCENE, **change}, push=PUSH, groups=1)


@pytest.mark.parametrize(
    ("push", "error", "message"),
    [
        (None, ValueError, "push: missing member 'n', 'factor'"),
        ({"n": 1}, ValueError, "push: missing member 'factor'"),
        ({"n": 1, "facter": 2}, ValueError, "'facter'. Did you mean 'factor'"),
        ({"n": 1, "factor": 2, "more": 3}, ValueError, "unknown member 'more'"),
        ({"n": 1.5, "factor": 2}, TypeError, r"push\['n'\]"),
        ({"n": -1, "factor": 2}, ValueError, r"push\['n'\]: -1 does not fit u32"),
        ({"n": 1 << 32, "factor": 2}, ValueError, r"push\['n'\]"),
        ({"n": 1 << 80, "factor": 2}, ValueError, r"push\['n'\]"),
        ({"n": 1, "factor": "2"}, TypeError, r"push\['factor'\]"),
        ({"n": 1, "factor": None}, TypeError, r"push\['factor'\]"),
        ({"n": 1, "factor": (1, 2)}, TypeError, r"push\['factor'\]: expected one value"),
        ([1, 2], TypeError, "push must be a dict of n, factor"),
    ],
)
def test_a_wrong_push_member_is_named(device, push, error, message):
    x = wgconv.zeros(4, device=device)
    with pytest.raises(error, match=message):
        kernel(SCALE, device)(x, x, push=push, groups=1)


def test_raw_bytes_serve_for_a_push_block_and_a_uniform_block(device):
    text = SCALE.replace(
        "void main", "layout(binding = 2) uniform Bias { float bias; };\nvoid main"
    )
    compiled = kernel(text.replace("p.factor;", "p.factor + bias;"), device)
    y = wgconv.zeros(2, device=device)
    compiled(np.ones(2), y, bytearray(struct.pack("f", 5)), push=struct.pack("If", 1, 3), groups=1)
    assert y.numpy().tolist() == [8, 0]
    for size in (4, 20):
        with pytest.raises(ValueError, match=f"push: expected 8 to 16 bytes, got {size}"):
            compiled(np.ones(2), y, {"bias": 0}, push=bytes(size), groups=1)


def test_a_uniform_outside_a_block_has_its_default_and_goes_by_location(device):
    text = """#version 430
        layout(local_size_x = 1) in;
        struct Light { vec2 at; float gain; };
        uniform Light lights[2] = Light[](Light(vec2(0), 0), Light(vec2(0, 100), 20));
        layout(location = 4) uniform float bias = 3;
        layout(binding = 0) buffer Y { float y; };
        void main() { y = lights[1].at.y + lights[1].gain + bias; }"""
    compiled, y = kernel(text, device), wgconv.zeros(1, device=device)
    for push, expected in [(None, 123), ({"bias": 5}, 125), ({4: 7}, 127)]:
        compiled(y, push=push, groups=1)
        assert y.numpy()[0] == expected
    with pytest.raises(ValueError, match="'bias' is given twice"):
        compiled(y, push={4: 1, "bias": 1}, groups=1)
