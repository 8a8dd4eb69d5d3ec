import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import DOUBLE, kernel, scale, sibling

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


def test_nearest_sampling_of_float32_needs_no_feature(wgpu_device):
    plain = wgconv.Device.from_wgpu(wgpu_device.wgpu.adapter.request_device_sync())
    apart = SAMPLE.replace(
        "uniform sampler2D source;",
        "uniform texture2D texels;\nlayout(binding = 2) uniform sampler state;\n"
        "#define source sampler2D(texels, state)",
    )
    array, result = np.float32([[[0], [8]]]), wgconv.zeros(2, device=plain)
    nearest = wgconv.image(array, address="repeat", device=plain)
    linear = wgconv.image(array, filter="linear", device=plain)
    together, apart = kernel(SAMPLE, plain), kernel(apart, plain)
    for sample in (
        lambda x: together(x, result, groups=1),
        lambda x: apart(x, result, x, groups=1),
    ):
        result.write([1, 1])
        sample(nearest)
        with pytest.raises(wgconv.DeviceError, match=r"(?i)filter"):
            sample(linear)
        assert result.numpy().tolist() == [8, 0]
        sample(wgconv.image(array, "r16float", "linear", device=plain))
        assert result.numpy().tolist() == [6, 8]


def test_one_image_for_two_written_bindings_never_costs_the_device(device):
    text = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0, r32f) writeonly uniform image2D a;
        layout(binding = 1, r32f) uniform image2D b;
        void main() {
            imageStore(a, ivec2(0), vec4(1));
            imageStore(b, ivec2(1), imageLoad(b, ivec2(1)) + 1);
        }"""
    device = sibling(device)
    image, x = wgconv.image(np.zeros((2, 2, 1)), device=device), wgconv.tensor([3.0], device)
    scale(device)(x, x, 2)
    try:
        kernel(text, device)(image, image, groups=1)
        expected = 2
    except ValueError:
        expected = 0
    assert (image.numpy().sum(), x.numpy()[0]) == (expected, 6)


@pytest.mark.parametrize("layered", [False, True])
def test_each_mip_level_has_its_own_texels(device, layered):
    image = wgconv.image(np.ones((4, 6, 5, 1)), device=device, levels=3, layered=layered)
    depths = (4, 4, 4) if layered else (4, 2, 1)
    shapes = [
        (depth, *sides, 1) for depth, sides in zip(depths, [(6, 5), (3, 2), (1, 1)], strict=True)
    ]
    assert [image.level(n).shape for n in range(image.levels)] == shapes
    image.level(1).write(np.full(shapes[1], 7))
    copy = wgconv.image(np.zeros(image.shape), device=device, levels=3, layered=layered)
    copy.write(image)
    assert [copy.level(n).numpy().mean() for n in range(3)] == [1, 7, 0]
    with pytest.raises(ValueError, match="less than 3"):
        image.level(3)


def test_a_kernel_fills_one_mip_level_from_another_and_samples_between_them(device):
    halve = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) uniform sampler2D source;
        layout(binding = 1) writeonly uniform image2D target;
        void main() { imageStore(target, ivec2(0), texture(source, vec2(0.5))); }"""
    array = np.float16([[0, 4], [8, 20]])[..., None].repeat(4, -1)
    image = wgconv.image(array, filter="linear", device=device, levels=2)
    kernel(halve, device)(image.level(0), image.level(1), groups=1)
    lods = SAMPLE.replace("texture(source, vec2(0.625, 0.5))", "textureLod(source, vec2(0), 0.5)")
    lods = lods.replace("texture(source, vec2(1.25, 0.5)).r", "textureQueryLevels(source)")
    result = wgconv.zeros(2, device=device)
    kernel(lods, device)(image, result, groups=1)
    assert result.numpy().tolist() == [4, 2]


@pytest.mark.parametrize(
    ("format", "texel", "red"),
    [
        ("rgba8unorm-srgb", np.uint8([188, 0, 0, 0]), 0.5029),
        ("bgra8unorm", np.uint8([0, 0, 51, 0]), 0.2),
        ("rgb10a2unorm", np.uint32([341 | 5 << 10]), 1 / 3),
        ("rg11b10ufloat", np.uint32([16 << 6 | 32]), 3),
        ("rgb9e5ufloat", np.uint32([24 << 27 | 300]), 300),
    ],
)
def test_srgb_and_packed_texels_are_decoded_by_the_sampler(device, format, texel, red):
    image, result = wgconv.image([[texel]], format, device=device), wgconv.zeros(2, device=device)
    kernel(SAMPLE, device)(image, result, groups=1)
    assert result.numpy()[0] == pytest.approx(red, abs=2e-3)
    np.testing.assert_array_equal(image.numpy()[0, 0], texel, strict=True)


@pytest.mark.parametrize(("border", "red"), [("transparent-black", 0), ("opaque-white", 1)])
def test_a_border_lies_outside_the_image_where_the_device_has_one(device, border, red):
    options = {"address": "clamp-to-border", "border": border, "device": device}
    if "address-mode-clamp-to-border" not in device.features:
        with pytest.raises(wgconv.DeviceError, match="address-mode-clamp-to-border"):
            wgconv.image(np.ones((1, 1, 1)), **options)
        return
    result = wgconv.zeros(2, device=device)
    kernel(SAMPLE, device)(wgconv.image(np.float32([[[5]]]), **options), result, groups=1)
    assert result.numpy().tolist() == [5, red]
