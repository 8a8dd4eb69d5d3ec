"""What WGSL lacks and gets in another form: kinds of image, memory and arithmetic."""

import json

import numpy as np
import pytest

import wgconv
from tools.pipelines import build_on_dawn
from wgconv.compiler.ir import formats

HEAD = """#version 460
layout(local_size_x = 16) in;
layout(binding = 0) buffer Seen { float seen[][16]; };
int id = int(gl_LocalInvocationIndex);
"""
BUFFER_TEXTURES = """
layout(binding = 1) uniform samplerBuffer table;
layout(binding = 2, r32i) uniform iimageBuffer marks;
float second(samplerBuffer from, int at) { return texelFetch(from, at).y; }
void main() {
    seen[0][id] = second(table, id);
    seen[1][id] = textureSize(table) * 100 + imageSize(marks);
    imageStore(marks, 2 * id, imageLoad(marks, 2 * id + 1) + 100);
}"""
LINES = """
layout(binding = 1) uniform sampler1DArray lines;
layout(binding = 2, r32f) uniform writeonly image1DArray copy;
void main() {
    ivec2 at = ivec2(id % 8, id / 8);
    vec2 between = vec2((at.x + 1.0) / 8.0, at.y);
    seen[0][id] = texelFetchOffset(lines, at - ivec2(2, 0), 0, 2).x;
    seen[1][id] = texture(lines, between).x;
    seen[2][id] = textureGradOffset(lines, between, 0.0, 0.0, -3).x;
    seen[3][id] = textureSize(lines, 0).x * 10 + imageSize(copy).y;
    imageStore(copy, at, vec4(id));
}"""
IMAGE_ATOMICS = """
layout(binding = 1, r32i) uniform iimage3D counts;
void mark(iimage3D image, ivec3 at) { imageAtomicMax(image, at, id); }
void main() {
    imageAtomicAdd(counts, ivec3(id % 4 - 1, 0, 0), 1);
    mark(counts, ivec3(id % 2, 1, 1));
    if (id == 0) {
        imageStore(counts, ivec3(0, 1, 0), ivec4(7));
        seen[1][0] = imageAtomicCompSwap(counts, ivec3(0, 1, 0), 7, -9);
        seen[1][1] = imageAtomicExchange(counts, ivec3(0, 2, 0), 5);
        seen[1][2] = dot(imageSize(counts), vec3(100, 10, 1));
    }
    memoryBarrierImage(); barrier();
    seen[0][id] = dot(imageLoad(counts, ivec3(1, 1, 1)), vec4(1, 7, 7, 100));
}"""
SHARED_BLOCKS = """
layout(scalar) shared;
shared Words { uint words[4]; };
shared Bytes { uint8_t first; u8vec3 rest[5]; } bytes;
layout(std140) shared Spaced { int one; } spaced[1];
void main() {
    if (id == 0) bytes.first = uint8_t(1);
    else bytes.rest[(id - 1) / 3][(id - 1) % 3] = uint8_t(id + 1);
    barrier();
    seen[0][id] = bitfieldExtract(words[id / 4], id % 4 * 8, 8);
    seen[1][id] = spaced[0].one & 0xffff;
}"""
HALF_ATOMICS = """
layout(binding = 1) buffer Halves { float16_t halves[6]; };
void main() {
    atomicAdd(halves[id % 2], float16_t(id));
    atomicMin(halves[2], float16_t(-id));
    atomicMax(halves[3], float16_t(id));
    if (id == 0) seen[0][0] = atomicExchange(halves[5], 0.5hf);
}"""
DOTS = """
void main() {
    i8vec4 a = i8vec4(-id);
    u8vec4 b = u8vec4(200);
    seen[0][id] = dotEXT(a, b) + dotEXT(uvec2(3), ivec2(-id));
    seen[1][id] = dotPacked4x8EXT(pack32(b), pack32(a)) + dotPacked4x8EXT(pack32(a), -1);
    seen[2][id] = dotAccSatEXT(a, a, 0x7fffffff - 100) - 0x7fffffff;
    seen[3][id] = ~dotPacked4x8AccSatEXT(uint(id), 1u, ~7u);
}"""


def run(device, text, *arguments):
    seen = wgconv.zeros((4, 16), device=device)
    wgconv.Kernel(wgconv.translate(HEAD + text), device=device)(seen, *arguments, groups=(1,))
    return seen.numpy()


def test_a_buffer_textures_texels_fill_rows_of_any_width(device):
    table, marks = np.arange(36, dtype="f4").reshape(6, 3, 2), np.arange(35, dtype="i4")
    image = wgconv.image(marks.reshape(5, 7, 1), device=device)
    seen = run(device, BUFFER_TEXTURES, wgconv.image(table, device=device), image)
    assert seen[:2].tolist() == [list(range(1, 32, 2)), [1835] * 16]
    marks[0:32:2] += 101
    np.testing.assert_array_equal(image.numpy().ravel(), marks)


def test_a_1d_array_is_layers_of_one_row(device):
    lines = np.arange(0, 32, 2, dtype="f2").reshape(2, 8)
    texture = wgconv.image(lines[:, None, :, None], None, "linear", "repeat", device)
    copy = wgconv.image(np.zeros((2, 1, 8, 1), "f4"), device=device)
    fetched, blended, moved, sizes = run(device, LINES, texture, copy).reshape(4, 2, 8)
    np.testing.assert_array_equal(fetched, lines)
    np.testing.assert_array_equal(blended, (lines + np.roll(lines, -1, 1)) / 2)
    np.testing.assert_array_equal(moved, np.roll(blended, 3, 1))
    assert (sizes == 82).all()
    assert copy.numpy().ravel().tolist() == list(range(16))


def test_an_image_with_atomics_is_a_buffer_with_padded_rows(device):
    buffer = wgconv.tensor(np.array([2, 2, 2, 3] + [1] * 12, "i4"), device=device)
    seen = run(device, IMAGE_ATOMICS, buffer)
    assert buffer.numpy()[4:].reshape(2, 2, 3).tolist() == [
        [[5, 5, 1], [-9, 1, 1]],
        [[1, 1, 1], [14, 15, 1]],
    ]
    assert (seen[0] == 115).all()
    assert seen[1, :3].tolist() == [7, 0, 222]


def test_a_kernel_copies_an_image_to_that_buffer_and_back(device):
    image = wgconv.image(np.ones((2, 2, 2, 1), "i4"), device=device)
    for _ in range(2):
        assert run(device, IMAGE_ATOMICS, image)[1, :3].tolist() == [7, 0, 222]
    assert image.numpy().ravel().tolist() == [9, 9, -9, 1, 1, 1, 14, 15]
    with pytest.raises(ValueError, match="declares r32sint, got rg32sint"):
        run(device, IMAGE_ATOMICS, wgconv.image(np.ones((2, 2, 2, 2), "i4"), device=device))


def test_the_interface_says_which_image_a_buffer_stands_for():
    shader = wgconv.translate(HEAD + IMAGE_ATOMICS)
    binding = json.loads(shader.interface.to_json())["bindings"][1]
    assert (binding["kind"], binding["size"]) == ("storage", 16)
    assert binding["image"] == {"dimension": "3d", "format": "r32sint"}
    assert "storageBarrier();" in shader.wgsl


def test_atomics_need_an_image_of_one_word():
    with pytest.raises(wgconv.TranslationError, match="counts needs the format r32i, r32ui or"):
        wgconv.translate(HEAD + IMAGE_ATOMICS.replace("r32i", "rgba8i"))


def test_blocks_in_shared_memory_lie_over_one_another(device):
    assert run(device, SHARED_BLOCKS)[:2].tolist() == [list(range(1, 17)), [0x0201] * 16]


def test_atomics_on_a_half_leave_its_neighbour_alone(device):
    halves = wgconv.tensor(np.full(6, 2, "f2"), device=device)
    assert run(device, HALF_ATOMICS, halves)[0, 0] == 2
    assert halves.numpy().tolist() == [58, 66, -15, 15, 2, 0.5]


def test_integer_dot_products_keep_their_signs_and_saturate(device):
    i = np.arange(16)
    expected = [-806 * i, -796 * i, np.minimum(4 * i * i - 100, 0), np.maximum(7 - i, 0)]
    np.testing.assert_array_equal(run(device, DOTS), expected)


@pytest.mark.parametrize(
    "text",
    [BUFFER_TEXTURES, LINES, IMAGE_ATOMICS, SHARED_BLOCKS, HALF_ATOMICS, DOTS],
    ids=["buffer textures", "1D arrays", "image atomics", "shared blocks", "half atomics", "dots"],
)
def test_they_build_on_dawn(text):
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate(HEAD + text, target="browser")
    build_on_dawn(shader.wgsl, shader.interface.to_json())


def test_a_coherent_image_is_ordered_by_every_barrier():
    text = """layout(binding = 1, r32f) coherent uniform image1D line;
    void main() { imageStore(line, id, vec4(1)); barrier(); seen[0][id] = imageLoad(line, 0).x; }"""
    assert "textureBarrier();" in wgconv.translate(HEAD + text).wgsl


def test_a_browser_gets_only_the_formats_that_it_can_read_and_write():
    pytest.importorskip("wgpudawn")
    refused = set()
    for qualifier, format in formats.WGSL_NAMES.items():
        prefix = {"sint": "i", "uint": "u"}.get(format[-4:], "")
        text = f"""layout(binding = 1, {qualifier}) uniform {prefix}image1D line;
        void main() {{ imageStore(line, id, imageLoad(line, 0)); }}"""
        try:
            shader = wgconv.translate(HEAD + text, target="browser")
        except wgconv.TranslationError:
            refused.add(format)
        else:
            build_on_dawn(shader.wgsl, shader.interface.to_json())
    assert refused >= {"rg32float", "rg11b10ufloat", "rgba8snorm"}
    assert not refused & {"r32float", "rgba16float", "rgba8unorm"}
