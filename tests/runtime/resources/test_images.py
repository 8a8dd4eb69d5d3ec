import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import DOUBLE, kernel, sibling

SAMPLE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1) writeonly buffer Result { float result[]; };
void main() {
    result[0] = texture(source, vec2(0.625, 0.5)).r;
    result[1] = texture(source, vec2(1.25, 0.5)).r;
}
"""

ANY_DIMENSION = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler1D line;
layout(binding = 0) uniform sampler3D volume;
layout(binding = 1, r32f) writeonly uniform image1D line_out;
layout(binding = 1, r32f) writeonly uniform image3D volume_out;
layout(push_constant) uniform Push { int dims; } p;
void main() {
    if (p.dims == 1) imageStore(line_out, 0, texelFetch(line, 1, 0));
    else imageStore(volume_out, ivec3(0), texelFetch(volume, ivec3(1), 0));
}
"""

LAYERS = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32i) uniform iimage2DArray layers;
void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    imageStore(layers, at, imageLoad(layers, at) + at.z);
}
"""


@pytest.mark.parametrize("shape", [(5, 1), (3, 67, 2), (2, 3, 5, 4)])
@pytest.mark.parametrize(
    ("dtype", "encoding"),
    [("float32", "32float"), ("float16", "16float"), ("uint8", "8unorm"), ("int32", "32sint")],
)
def test_texels_come_back_in_the_format_of_their_dtype(device, shape, dtype, encoding):
    array = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    image = wgconv.image(array, device=device)
    assert image.format == {1: "r", 2: "rg", 4: "rgba"}[shape[-1]] + encoding
    np.testing.assert_array_equal(np.asarray(image), array, strict=True)
    copy = wgconv.image(0 * array, device=device)
    copy.write(image)
    image.write(array[::-1])
    np.testing.assert_array_equal(copy.numpy(), array)
    np.testing.assert_array_equal(image.numpy(), array[::-1])


def test_an_image_is_read_in_pieces_under_a_low_buffer_limit(device):
    array = np.random.default_rng(0).random((3, 7, 9, 4), "float32")
    image = wgconv.image(array, device=sibling(device, limits={"max-buffer-size": 1024}))
    np.testing.assert_array_equal(image.numpy(), array)


def test_values_are_converted_to_the_format_that_is_given(device):
    array = np.array([[-1.0], [0.2], [2.0]])
    assert wgconv.image(array, "r8unorm", device=device).numpy().tolist() == [[0], [51], [255]]
    halves = wgconv.image(array, "r16float", device=device).numpy()
    np.testing.assert_array_equal(halves, array.astype("float16"), strict=True)


def test_a_formatless_image_takes_the_format_that_is_bound(device):
    double = kernel(DOUBLE, device)
    array = np.random.default_rng(0).integers(0, 100, (2, 3, 4))
    for dtype in ("float32", "float16", "uint8"):
        source = wgconv.image(array.astype(dtype), device=device)
        target = wgconv.image(np.zeros(array.shape, dtype), device=device)
        double(source, target, groups=(3, 2))
        np.testing.assert_array_equal(target.numpy(), 2 * array[:, ::-1])


def test_one_image_may_be_both_sampled_and_stored(device):
    array = np.random.default_rng(0).random((2, 5, 4), "float32")
    image = wgconv.image(array, device=device)
    kernel(DOUBLE, device)(image, image, groups=(5, 2))
    np.testing.assert_array_equal(image.numpy(), 2 * array[:, ::-1])


def test_an_image_brings_its_filter_and_address_mode(device):
    sample, result = kernel(SAMPLE, device), wgconv.zeros(2, device=device)
    array = np.array([[[0], [8]]], "float32")
    for options, expected in [({}, [8, 8]), ({"filter": "linear", "address": "repeat"}, [6, 0])]:
        sample(wgconv.image(array, device=device, **options), result, groups=1)
        assert result.numpy().tolist() == expected


def test_an_image_of_integers_is_sampled_but_not_filtered(device):
    sample = kernel(SAMPLE.replace("sampler2D", "isampler2D"), device)
    array, result = np.array([[[0], [8]]], "int32"), wgconv.zeros(2, device=device)
    sample(wgconv.image(array, address="repeat", device=device), result, groups=1)
    assert result.numpy().tolist() == [8, 0]
    with pytest.raises(ValueError, match=r"'source'.*nearest"):
        sample(wgconv.image(array, filter="linear", device=device), result, groups=1)


def test_an_image_goes_to_the_alias_of_its_dimension(device):
    pick = kernel(ANY_DIMENSION, device)
    for shape in [(2, 1), (2, 2, 2, 1)]:
        array = np.arange(np.prod(shape), dtype="float32").reshape(shape)
        target = wgconv.image(0 * array, device=device)
        pick(wgconv.image(array, device=device), target, push={"dims": len(shape) - 1}, groups=1)
        assert target.numpy().flat[0] == array.flat[-1]


def test_the_depth_of_an_image_serves_as_layers(device):
    image = wgconv.image(np.full((3, 2, 2, 1), 10, "int32"), device=device)
    kernel(LAYERS, device)(image, groups=(2, 2, 3))
    assert image.numpy()[:, 1, 1, 0].tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4, 3), {}, r"c of 1, 2 or 4, got \(4, 4, 3\)"),
        ((4,), {}, "expected shape"),
        ((0, 4), {}, "not empty"),
        ((1 << 20, 1), {}, "max-texture-dimension-1d"),
        ((4, 4), {"format": "rgba32flot"}, "Did you mean 'rgba32float'"),
        ((4, 4), {"format": "r32float"}, "has 1 channels"),
        ((4, 4), {"filter": "cubic"}, "filter 'cubic'"),
        ((4, 4), {"address": "wrap"}, "address 'wrap'"),
    ],
)
def test_a_wrong_image_is_named(device, shape, options, message):
    with pytest.raises(ValueError, match=message):
        wgconv.image(np.zeros(shape, "float32"), device=device, **options)


def test_an_image_that_the_shader_cannot_take_is_named(device):
    def blank(shape, dtype="float32", on=device):
        return wgconv.image(np.zeros(shape, dtype), device=on)

    double, good = kernel(DOUBLE, device), blank((2, 2, 4))
    for source, error, message in [
        (blank((2, 4)), ValueError, "'source': expected a 2d image"),
        (blank((2, 2, 4), "int32"), ValueError, "'source': expected an image of float texels"),
        (blank((2, 2, 4), on=sibling(device)), ValueError, "'source' is an image of another"),
        (wgconv.zeros(4, device=device), TypeError, "'source' is an image.*got Tensor"),
    ]:
        with pytest.raises(error, match=message):
            double(source, good, groups=1)
    with pytest.raises(ValueError, match=r"'layers': the shader declares r32sint, got rgba32float"):
        kernel(LAYERS, device)(good, groups=1)
