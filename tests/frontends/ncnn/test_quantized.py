"""ncnn's int8 layers, against ncnn."""

import itertools

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import plain, run_ncnn, save, tagged, with_random_weights
from tests.ops.test_quantized import integers

slow = pytest.mark.slow


def as_bytes(array):
    data = (0x000D4B38).to_bytes(4, "little") + array.astype(np.int8).tobytes()
    return data + bytes(-len(data) % 4)


def int8(*shape):
    return as_bytes(integers(shape, "int8", seed=sum(shape)).clip(-127))


def scales(*shape):
    return plain(300 + 100 * np.abs(noise(*shape)))


def bias(count):
    return plain(noise(count))


def run_both(device, folder, lines, weights, x):
    path = save(folder, ["Input x 0 1 x", *lines], b"".join(weights))
    return wgconv.load(path, device=device)(x), run_ncnn(path, x)["y"]


@pytest.mark.parametrize(
    ("lines", "weights"),
    [
        pytest.param(
            [
                "Convolution a 1 1 x a 0=8 1=3 4=1 5=1 6=432 8=102 9=1",
                "ConvolutionDepthWise y 1 1 a y 0=8 1=3 3=2 6=72 7=8 8=1",
            ],
            [int8(432), bias(8), scales(8), plain([40, 25]), int8(72), scales(8), plain([25])],
            id="bytes between two layers",
        ),
        pytest.param(
            ["ConvolutionDepthWise y 1 1 x y 0=4 1=2 6=48 7=2 8=1"],
            [tagged(noise(48) / 4), scales(2), plain([40])],
            id="groups, stored as floats",
            marks=slow,
        ),
        pytest.param(
            ["ConvolutionDepthWise y 1 1 x y 0=6 1=3 4=-233 6=54 7=6 8=2"],
            [int8(54), scales(1), plain([40])],
            id="one scale",
            marks=slow,
        ),
        pytest.param(
            ["Quantize q 1 1 x q 0=1", "InnerProduct y 1 1 q y 0=3 1=1 2=540 8=2"],
            [plain([40]), int8(540), bias(3), plain([300, 0, 200]), plain([40])],
            id="a dead output",
            marks=slow,
        ),
    ],
)
def test_layers_with_a_scale_for_their_input_agree_with_ncnn(device, tmp_path, lines, weights):
    # On x86, ncnn inverts a depthwise layer's scales with an instruction that gives 11 bits.
    tolerance = 2**-11 if "7=8" in lines[-1] else 1e-6
    assert_close(*run_both(device, tmp_path, lines, weights, noise(2, 6, 5, 6)), tolerance)


def test_a_tie_rounds_away_from_zero_and_minus_128_is_not_used(device, tmp_path):
    x = np.float32([[0.25, -0.25, 1.25, -0.75, 0.24999999, 900, -900, 0]])
    path = save(tmp_path, ["Input x 0 1 x", "Quantize y 1 1 x y"], plain([2]))
    assert_close(wgconv.load(path, device=device)(x), np.int8([[1, -1, 3, -2, 0, 127, -127, 0]]))


@slow
@pytest.mark.parametrize(
    ("line", "weights", "products"),
    [
        ("Gemm 3=1 5=1 6=1 8=5 9=40 10=4 18=2", [int8(200), tagged(noise(5)), scales(1)], 1),
        ("Gemm 2=1 4=1 6=1 7=5 9=3 10=-1 18=2", [int8(15), scales(5)], 1),
        (
            "MultiHeadAttention 0=40 1=2 2=1600 18=2",
            [int8(1600), bias(40)] * 4 + [plain([900] * 121)],
            4,
        ),
        ("LSTM 0=4 1=640 8=2", [int8(640), tagged(noise(16)), int8(64), scales(32)], 2),
        (
            "LSTM 0=4 1=960 3=6 8=2",
            [int8(960), tagged(noise(24)), int8(96), tagged(noise(24)), scales(48)],
            2,
        ),
    ],
    ids=["Gemm, B", "Gemm, A", "MultiHeadAttention", "LSTM", "LSTM with a projection"],
)
def test_other_layers_are_within_a_step_of_ncnn_for_each_product_in_a_row(
    device, tmp_path, line, weights, products
):
    lines = [line.replace(" ", " y 1 1 x y ", 1)]
    assert_close(*run_both(device, tmp_path, lines, weights, noise(2, 3, 40)), products / 127)


def in_blocks(term, rows, columns):
    """A matrix's packed integers, its scales, and the factors of its inputs."""
    bits, block = term // 100, 32 << term % 10
    most = (1 << bits - 1) - 1
    numbers = np.random.default_rng(rows).integers(-most, most + 1, (rows, columns, 1))
    planes = (numbers >> np.arange(bits) & 1).reshape(rows, -1)
    data = np.packbits(planes.astype(np.uint8), axis=1, bitorder="little").tobytes()
    by_block = plain(most * (4 + np.abs(noise(rows, -(-columns // block)))))
    factors = plain(1 + noise(columns) / 4) if term // 10 % 10 else b""
    return data + bytes(-len(data) % 4), by_block, factors


# With 8 bits, ncnn rounds the inputs too.
@pytest.mark.parametrize(
    ("term", "tolerance"), [(400, 1e-5), (611, 1e-5), pytest.param(812, 1 / 127, marks=slow)]
)
def test_a_gemm_with_weights_in_blocks_agrees_with_ncnn(term, tolerance, device, tmp_path):
    lines = [f"Gemm y 1 1 x y 3=1 5=1 6=1 8=5 9=141 10=4 18={term}"]
    data, *scaling = in_blocks(term, 5, 141)
    weights = [data, tagged(noise(5)), *scaling]
    assert_close(*run_both(device, tmp_path, lines, weights, noise(2, 3, 141)), tolerance)


@slow
def test_attention_with_weights_in_blocks_agrees_with_ncnn(device, tmp_path):
    lines = ["MultiHeadAttention y 1 1 x y 0=48 1=2 2=1920 3=40 4=40 18=410"]
    shapes = [(48, 40)] * 3 + [(40, 48)]
    data, by_block, factors = zip(*(in_blocks(410, *shape) for shape in shapes), strict=True)
    pairs = [matrix + bias(rows) for matrix, (rows, _) in zip(data, shapes, strict=True)]
    weights = [*pairs, *by_block, *factors]
    assert_close(*run_both(device, tmp_path, lines, weights, noise(2, 3, 40)))


@pytest.mark.parametrize(
    ("line", "weights"),
    [
        ("Dequantize 0=3 1=1", [0.5, 0.25, 2, -1]),
        ("Requantize 0=1 1=3 2=3 3=2 -23304=1,0.25", [0.31, 1.1, 0.7, 3, -1, 0, 1]),
    ],
)
def test_sums_are_scaled_as_in_ncnn(line, weights, device, tmp_path):
    lines, x = [line.replace(" ", " y 1 1 x y ", 1)], np.int32(noise(2, 3, 4, 4) * 100)
    path = save(tmp_path, ["Input x 0 1 x", *lines], plain(weights))
    y = wgconv.load(path, device=device)(x)
    assert y.dtype == (np.int8 if line.startswith("Re") else np.float32)
    assert_close(y.astype(np.float32), run_ncnn(path, x)["y"])


@slow
@pytest.mark.parametrize(
    ("line", "term", "weights"),
    [
        ("Gemm 3=1 5=1 8=256 9=128", "18=400", in_blocks(400, 256, 128)),
        ("Gemm 3=1 5=1 8=256 9=128", "18=601", in_blocks(601, 256, 128)),
        (
            "LSTM 0=64 1=131072 3=256",
            "8=2",
            [int8(131072), tagged(noise(1024)), int8(65536), tagged(noise(16384)), scales(2048)],
        ),
    ],
    ids=["4 bits", "6 bits", "LSTM with a projection"],
)
def test_weights_take_under_a_third_of_the_floats_bytes(line, term, weights, tmp_path):
    def exported_bytes(path, folder):
        wgconv.export(wgconv.load(path), folder, shapes={"x": (1, 3, 128)})
        return sum(file.stat().st_size for file in folder.glob("*.bin"))

    line = line.replace(" ", " y 1 1 x y ", 1)
    path = save(tmp_path, ["Input x 0 1 x", f"{line} {term}"], b"".join(weights))
    narrow = exported_bytes(path, tmp_path / "narrow")
    (tmp_path / "floats").mkdir()
    path = with_random_weights(save(tmp_path, ["Input x 0 1 x", line]), tmp_path / "floats")
    assert 0 < 3 * narrow < exported_bytes(path, tmp_path / "wide")


@slow
def test_each_layer_of_a_deep_network_is_within_a_step_of_ncnn(device, tmp_path):
    """ncnn runs each layer on the inputs that it has here, so that no difference adds up."""
    lines, weights, names = ["Input x 0 1 x"], [], ["x"]
    block = [
        ("Convolution", "0=16 1=3 4=1 5=1 6=2304 8=102 9=1", 2304, 3, [25, 30]),
        ("ConvolutionDepthWise", "0=16 1=3 4=1 5=1 6=144 7=16 8=101 9=1", 144, 0.5, [30, 20]),
        ("Convolution", "0=16 1=1 5=1 6=256 8=2", 256, 0.5, [20]),
    ]
    for index, (kind, settings, count, gain, blob_scales) in enumerate(block * 4):
        lines.append(f"{kind} b{index} 1 1 {names[-1]} b{index} {settings}")
        names.append(f"b{index}")
        by_channel = plain(gain * (300 + 100 * abs(noise(16, seed=index))))
        weights += [int8(count), bias(16), by_channel, plain(blob_scales)]
    path, x = save(tmp_path, lines, b"".join(weights)), noise(2, 16, 20, 20)
    ours = wgconv.load(path, device=device, outputs=names[1:])(x) | {"x": x}
    for source, name in itertools.pairwise(names):
        theirs = run_ncnn(path, ours[source], outputs=[name], into=[source])[name]
        assert len(np.unique(theirs)) > 20
        if ours[name].dtype == np.int8:
            assert abs(ours[name].astype(int) - theirs).max() <= 1
            assert (ours[name] != theirs).mean() < 1e-3
        else:
            assert_close(ours[name], theirs, 1e-5)
    assert_close(wgconv.load(path, device=device)(x), ours[names[-1]], 0)
