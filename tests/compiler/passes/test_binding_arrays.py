"""Arrays of bindings, and cubes as storage images: forms that WGSL binds in another shape."""

import json

import numpy as np

import wgconv

HEAD = "#version 460\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer D { int d[]; };\n"
BLOCKS = """
layout(binding = 1) buffer Part { int n; uint8_t bytes[4]; int rest[]; } parts[3];
void twice(inout int x) { x *= 2; }
void main() {
    int i = d[0];
    parts[i++].n += 10;
    twice(parts[i].n);
    parts[i].bytes[1] = uint8_t(parts[0].n++);
    d[0] = atomicAdd(parts[i - 1].rest[0], parts[i].n) + parts[i - 2].n--;
    for (int k = 0; parts[k].n < 11; k++) d[1] += parts[k].rest.length();
    d[2] = parts.length() + parts[parts[i - 2].n].n;
}"""


def run(device, text, *arguments, **named):
    wgconv.Kernel(wgconv.translate(HEAD + text), device=device)(*arguments, **named, groups=(1,))


def test_blocks_are_read_and_written_through_indices_of_run_time(device):
    d = wgconv.tensor(np.int32([1, 0, 0]), device)
    given = [1, 0, 5, 5], [2, 0, 6], [3, 0, 7]
    parts = [wgconv.tensor(np.int32(each), device) for each in given]
    run(device, BLOCKS, d, *parts)
    assert [each.numpy().tolist() for each in parts] == [[1, 0, 5, 5], [12, 0, 12], [6, 256, 7]]
    assert d.numpy().tolist() == [8, 2, 15]


def test_one_element_may_be_atomic_while_another_is_not(device):
    text = """
    layout(binding = 1) buffer Part { layout(offset = 4) int n; uint8_t bytes[4]; } parts[2];
    layout(binding = 2) buffer Count { int n; bool on; } counts[2];
    void main() {
        d[0] = atomicAdd(parts[0].n, parts[1].n) + atomicMax(counts[0].n, counts[1].n);
        parts[0].bytes[1] = parts[1].bytes[0];
    }"""
    given = [0], [0, 1, 2], [0, 3, 4], [5, 0], [6, 0]
    tensors = [wgconv.tensor(np.int32(each), device) for each in given]
    run(device, text, *tensors)
    assert [tensors[i].numpy().tolist() for i in (0, 1, 3)] == [[6], [0, 4, 0x402], [6, 0]]


def test_images_and_samplers_are_chosen_at_run_time(device):
    text = """
    layout(binding = 1) uniform sampler2D photos[2];
    layout(binding = 2) uniform writeonly image2D results[2];
    vec4 middle(sampler2D photo) { return texture(photo, vec2(0.5)); }
    void main() {
        for (int i = d[0]; i < 2; i++) imageStore(results[1 - i], ivec2(0), middle(photos[i]));
    }"""
    images = [wgconv.image(np.full((1, 1, 4), n, "f2"), device=device) for n in range(4)]
    named = {"results[0]": images[2], "results_1": images[3]}
    run(device, text, wgconv.zeros(1, "int32", device), *images[:2], **named)
    assert [image.numpy()[0, 0, 0] for image in images] == [0, 1, 1, 0]


def test_an_array_of_samplers_is_passed_whole_and_marked_nonuniform(device):
    text = """
    layout(binding = 1) uniform isampler2D photos[2];
    int first(isampler2D photo) { return texelFetch(photo, ivec2(0), 0).x; }
    int pick(isampler2D all[2], int i) { return first(nonuniformEXT(all[i])) * all.length(); }
    int both(isampler2D one, isampler2D all[2]) { return first(one) + pick(all, d[0]); }
    void main() { d[0] = both(photos[nonuniformEXT(1 - d[0])], photos); }"""
    images = [wgconv.image(np.full((1, 1, 1), n, "i4"), device=device) for n in (3, 50)]
    d = wgconv.tensor(np.int32([1]), device)
    run(device, text, d, *images)
    assert d.numpy().tolist() == [103]


def test_the_interface_tells_the_elements_apart():
    bindings = json.loads(wgconv.translate(HEAD + BLOCKS).interface.to_json())["bindings"]
    assert [(each["name"], each["binding"], each["source"]) for each in bindings[1:]] == [
        ("parts_0", 1, {"set": 0, "binding": 1}),
        ("parts_1", 2, {"set": 0, "binding": 1, "element": 1}),
        ("parts_2", 3, {"set": 0, "binding": 1, "element": 2}),
    ]


def test_the_faces_of_a_cube_are_stored_to_as_layers(device):
    text = """
    layout(binding = 1, r32i) uniform iimageCube cube;
    layout(binding = 2, r32i) uniform iimageCubeArray cubes;
    void main() {
        ivec3 size = imageSize(cubes);
        imageStore(cube, ivec3(1, 0, 4), imageLoad(cubes, ivec3(0, 1, 7)));
        d[0] = imageSize(cube).y * 100 + size.x * 10 + size.z;
    }"""
    d = wgconv.zeros(1, "int32", device)
    cube = wgconv.image(np.zeros((6, 2, 2, 1), "i4"), device=device)
    texels = np.arange(18 * 16, dtype="i4").reshape(18, 4, 4, 1)
    run(device, text, d, cube, wgconv.image(texels, device=device))
    assert (d.numpy()[0], cube.numpy()[4, 0, 1, 0]) == (243, texels[7, 1, 0, 0])
