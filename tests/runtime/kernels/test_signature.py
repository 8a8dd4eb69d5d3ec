import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import kernel

ONE_NUMBER = """#version 430
layout(local_size_x = 1) in;
layout(std140, binding = 0) uniform Gain { float gain; };
layout(binding = 0) uniform sampler2D source;
layout(std430, binding = 0) buffer Out { float result; };
layout(binding = 0, r32f) writeonly uniform image2D target;
layout(binding = 1, r32ui) uniform uimage2D counts;
layout(std430, binding = 1) buffer Before { uint before; };
void main() {
    result = gain * texture(source, vec2(0.5)).x;
    imageStore(target, ivec2(0), vec4(gain));
    before = imageAtomicAdd(counts, ivec2(0), 1u);
}
"""

ARRAYS = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Part { int n; } parts[3];
layout(binding = 1) readonly buffer Spare { int spare; };
layout(binding = 2) uniform isampler2D photos[2];
layout(binding = 3) buffer Out { int result; };
void main() { result = parts[0].n + 10 * parts[2].n + 100 * texelFetch(photos[1], ivec2(0), 0).x; }
"""


@pytest.mark.parametrize("by_name", [False, True])
def test_each_kind_of_opengl_resource_has_its_own_numbers(device, by_name):
    arguments = {
        "Gain": {"gain": 3},
        "source": wgconv.image(np.float32([[[5]]]), device=device),
        "Out": wgconv.zeros(1, device=device),
        "target": wgconv.image(np.float32([[[0]]]), device=device),
        "counts": wgconv.image(np.uint32([[[8]]]), device=device),
        "Before": wgconv.zeros(1, "uint32", device),
    }
    positional, named = ((), arguments) if by_name else (arguments.values(), {})
    kernel(ONE_NUMBER, device)(*positional, **named, groups=1)
    results = [arguments[name].numpy().item() for name in ("Out", "target", "counts", "Before")]
    assert results == [15, 3, 9, 8]


def test_an_array_of_bindings_takes_a_list(device):
    compiled = kernel(ARRAYS, device)
    parts = [np.int32([n]) for n in (1, 2, 3)]
    photos = [wgconv.image(np.int32([[[n]]]), device=device) for n in (4, 5)]
    for call in [
        lambda out: compiled(parts, photos, out, groups=1),
        lambda out: compiled(parts, None, (None, photos[1]), out, groups=1),
        lambda out: compiled(out, photos=photos, parts=parts, groups=1),
        lambda out: compiled(parts[0], parts[2], photos[1], out, groups=1),
    ]:
        out = wgconv.zeros(1, "int32", device)
        call(out)
        assert out.numpy()[0] == 531
    with pytest.raises(TypeError, match="'parts' takes a list of 3, got 2"):
        compiled(parts[:2], photos, out, groups=1)
    with pytest.raises(TypeError, match="'photos' takes a list of 2, got Image"):
        compiled(parts, out, photos=photos[0], groups=1)
