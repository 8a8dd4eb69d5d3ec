import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import half, plain, run_ncnn, save, tagged
from tests.frontends.onnx.test_bad_models import LFS_POINTER, refusal

LINES = [
    "Input data 0 1 data",
    "Convolution conv 1 1 data a 0=5 1=3 4=1 5=1 6=135 9=2 -23310=1,1.000000e-01",
    "PReLU last 1 1 a out 0=5 -23330=4,3,8,8,5 31=1",
]
AFTER_FILTERS = plain(noise(2, 5))
WEIGHTS = tagged(noise(135)) + AFTER_FILTERS
BFLOAT16 = (0x01348B83).to_bytes(4, "little") + noise(136).view("<u2")[1::2].tobytes()
PALETTE = b"\1\0\0\0" + plain(noise(256)) + bytes(range(136))


@pytest.mark.parametrize(
    "filters",
    [tagged(noise(135)), half(noise(135)), BFLOAT16, PALETTE],
    ids=["fp32", "fp16", "bf16", "palette"],
)
def test_each_encoding_of_weights_is_read(filters, tmp_path, device):
    path, x = save(tmp_path, LINES, filters + AFTER_FILTERS), noise(1, 3, 6, 7)
    assert_close(wgconv.load(path, device=device)(x), run_ncnn(path, x)["out"])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", " \t "),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        str.rstrip,
    ],
    ids=["crlf", "byte-order mark", "tabs", "blank lines", "no last line end"],
)
def test_a_param_file_means_the_same_however_it_is_saved(resave, tmp_path, device):
    path, x = save(tmp_path, LINES, WEIGHTS), noise(1, 3, 6, 7)
    expected = run_ncnn(path, x)["out"]
    path.write_bytes(resave(path.read_text()).encode())
    assert_close(wgconv.load(path, device=device)(x), expected)


def test_ports_are_worked_out_from_the_layers(tmp_path):
    model = wgconv.load(save(tmp_path, LINES, WEIGHTS))
    assert model.inputs[0].shape == ("batch", 3, "height", "width")
    assert model.outputs[0].shape == ("batch", 5, None, None)
    assert "Convolution conv: data -> a" in str(model)


def test_a_declared_size_binds_only_if_the_layers_need_it(tmp_path):
    lines = ["Input data 0 1 data 0=4 1=2 2=3", *LINES[1:]]
    assert wgconv.load(save(tmp_path, lines, WEIGHTS)).inputs[0].shape[2:] == ("height", "width")
    lines.append("InnerProduct head 1 1 out class 0=1 2=40")
    model = wgconv.load(save(tmp_path, lines, WEIGHTS + tagged(noise(40))))
    assert model.inputs[0].shape == ("batch", 3, 2, 4)


def test_everything_unsupported_is_named_at_once_with_its_layer(tmp_path):
    lines = [
        *LINES,
        "Sharpen warp 2 1 out out b",
        "UnaryOp angle 1 1 b c 0=99",
        "Tensor.reshape left 1 1 c d",
        "ReLU novel 1 1 d e 7=1",
        "Softmax old 1 1 e f 0=1",
        "BinaryOp lonely 1 1 f g",
        "Sigmoid lost 1 1 nowhere h",
    ]
    message = refusal(save(tmp_path, lines, WEIGHTS + bytes(64)))
    for expected in (
        "Sharpen layer 'warp' (line 6): this type of layer is not supported",
        "'angle' (line 7): the operation 99",
        "'left' (line 8): pnnx could not convert this operator of PyTorch's and wrote it without",
        "'novel' (line 9): parameter 7 is not supported",
        "'old' (line 10): it was converted when",
        "'lonely' (line 11): it cannot take 1 inputs",
        "'lost' (line 12): nothing before it gives its input 'nowhere'",
    ):
        assert expected in message
    assert "model.bin" not in message


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (None, "is missing"),
        (b"", "is truncated"),
        (WEIGHTS[:100], "for Convolution layer 'conv'"),
        (WEIGHTS[:-1], "for PReLU layer 'last'"),
        (WEIGHTS + bytes(12), "12 bytes are left"),
        (LFS_POINTER.encode(), "Git LFS pointer"),
    ],
    ids=["missing", "empty", "short", "one byte short", "long", "pointer"],
)
def test_a_wrong_bin_is_named(weights, expected, tmp_path):
    path = save(tmp_path, LINES, weights or b"")
    if weights is None:
        path.with_suffix(".bin").unlink()
    assert str(path.with_suffix(".bin")) in refusal(path)
    assert expected in refusal(path)


WITH_UNKNOWN = [*LINES[:2], 'Sharpen odd 1 1 a b 0=2 1=0.5 2=1,2.5 3="soft"', LINES[2]]


def test_outputs_ignore_an_unknown_layer_that_they_do_not_need(tmp_path, device):
    x = noise(1, 3, 6, 7)
    expected = run_ncnn(save(tmp_path, LINES, WEIGHTS), x)["out"]
    path = save(tmp_path, WITH_UNKNOWN, WEIGHTS)
    assert_close(wgconv.load(path, device=device, outputs=["out"])(x), expected)


def test_weights_after_those_of_an_unknown_layer_are_not_trusted(tmp_path):
    path = save(tmp_path, WITH_UNKNOWN, WEIGHTS + bytes(8))
    assert wgconv.load(path, outputs=["a"]).outputs[0].name == "a"
    for options in ({"outputs": ["out"]}, {"operators": {"Sharpen": print}}):
        with pytest.raises(wgconv.ModelError, match="The first such is Sharpen layer 'odd'"):
            wgconv.load(path, **options)


def test_a_users_function_stands_in_for_a_layer(tmp_path, device):
    def sharpen(x, p0, p1, p2, p3):
        assert (p0, p1, p2.tolist(), p3) == (2, 0.5, [1, 2.5], "soft")
        return wgconv.tensor(x.numpy() * p0, x.device)

    x = noise(1, 3, 6, 7)
    expected = run_ncnn(save(tmp_path, LINES, WEIGHTS), x)["out"]
    lines = [*WITH_UNKNOWN[:3], LINES[2].replace(" a ", " b ")]
    model = wgconv.load(
        save(tmp_path, lines, WEIGHTS), device=device, operators={"Sharpen": sharpen}
    )
    assert_close(model(x), 2 * expected)


def test_a_users_function_gets_whole_floats_as_floats(tmp_path, device):
    def mine(x, p0, p1, p2, p3):
        assert (type(p0), type(p1), p2.dtype.kind, p3.dtype.kind) == (int, float, "i", "f")
        return x

    path = save(tmp_path, ["Input x 0 1 x", "Mine y 1 1 x y 0=-2 1=2.0 2=1,2 -23303=2,1e0,2e0"])
    assert_close(
        wgconv.load(path, device=device, operators={"Mine": mine})(noise(1, 3)), noise(1, 3)
    )


def test_a_model_without_weights_needs_no_bin(tmp_path):
    path = save(tmp_path, ["Input x 0 1 x", "ReLU y 1 1 x y"])
    path.with_suffix(".bin").unlink()
    assert wgconv.load(path).outputs[0].name == "y"


def test_declared_sizes_are_checked_before_memory_is_taken(tmp_path):
    lines = ["Input x 0 1 x", f"InnerProduct y 1 1 x y 0={1 << 30} 1=1 2={1 << 50}"]
    assert "is truncated" in refusal(save(tmp_path, lines, WEIGHTS))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "should begin with 7767517"),
        ("7767517\n1 1\n".encode("utf-16"), "in UTF-8"),
        ((7767517).to_bytes(4, "little"), "binary form"),
        (LFS_POINTER.encode(), "Git LFS pointer"),
        (b"7767517\n2 2\nInput x 0 1 x\n", "is truncated"),
        (b"7767517\n2 2\nInput x 0 1 x\nReLU y 1 1 x", ":4: expected 2 blob names"),
        (b"7767517\n1 1\nInput x 0 1 x 0=1..5", ":3: expected id=value and found '0=1..5'"),
        (b"7767517\n1 1\nInput x 0 1 x -23303=3,1", "declares 3 items and holds 1"),
        (b"7767517\n1 1\npnnx.Input in 0 1 0 #0=(1,3)f32", "pnnx's own format"),
        (b"7767517\n0 0\n", "no Input layer"),
    ],
)
def test_a_wrong_param_is_named(content, expected, tmp_path):
    (tmp_path / "model.param").write_bytes(content)
    assert expected in refusal(tmp_path / "model.param")


def test_a_damaged_param_only_ever_raises_model_error(tmp_path):
    lines = [
        *LINES,
        "Pooling pool 1 1 out b 1=2 2=2 3=1",
        'Interp larger 1 1 b c 0=1 1=2.0 2=2.0 9="*(0w,2),0h"',
        "Slice halves 1 2 c d e 0=2,-233 1=0",
        "Concat joined 2 1 d e f 0=0",
        "Reshape flat 1 1 f g 0=-1 1=5",
    ]
    path = save(tmp_path, lines, WEIGHTS)
    clean, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(400):
        data = bytearray(clean)
        data[random.integers(len(data))] = random.choice(list(b'0129-.,=e" \n\xff'))
        path.write_bytes(data)
        try:
            wgconv.load(path)
        except wgconv.ModelError:
            refused += 1
    assert refused > 200


def test_layers_beyond_the_declared_count_are_ignored_as_in_ncnn(tmp_path):
    path = save(tmp_path, ["Input x 0 1 x", "ReLU y 1 1 x y"])
    path.write_text(path.read_text() + "Noop z 1 1 y z\n")
    assert [port.name for port in wgconv.load(path).outputs] == ["y"]
