"""Each layer beside ncnn on the CPU, on a batch of two."""

from dataclasses import dataclass

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import half, plain, run_ncnn, save, tagged
from tests.frontends.ncnn.test_pnnx import LEFT_BY_PNNX
from wgconv.frontends.ncnn.table import LAYERS

W, HW, CHW, CDHW = (6,), (6, 7), (6, 7, 9), (6, 3, 4, 5)
BLOBS = (W, HW, CHW, CDHW)


@dataclass
class Case:
    layer: str
    shapes: tuple = (CHW,)
    weights: bytes = b""
    outputs: int = 1
    positive: bool = False
    least: float = 0.25  # of positive inputs


def case(layer, *shapes, **options):
    return Case(layer, shapes or (CHW,), **options)


def filters(count, outputs=0):
    return tagged(noise(count)) + (plain(noise(outputs)) if outputs else b"")


def matrices(*counts):
    return b"".join(map(filters, counts))


def vectors(size, count):
    return plain(abs(noise(count, size)) + 0.1)


CONVOLUTIONS = [
    case("Convolution 0=5 1=3 4=1 5=1 6=270", weights=filters(270, 5)),
    case("Convolution 0=5 1=3 4=1 6=45", (1, 7, 9), weights=half(noise(45))),
    case(
        "Convolution 0=5 1=3 11=2 2=2 12=1 3=2 13=1 4=2 14=0 15=1 16=1 6=180", weights=filters(180)
    ),
    case("Convolution 0=5 1=3 4=1 7=1 18=-1.5 6=270", weights=filters(270)),
    *(case(f"Convolution 0=4 1=2 3=2 4={same} 6=96", weights=filters(96)) for same in (-233, -234)),
    *(
        case(f"Convolution 0=5 1=3 4=1 6=270 9={fused}", weights=filters(270))
        for fused in ("1", "2 -23310=1,0.2", "3 10=-1.0,2.0", "4", "5", "6 -23310=2,0.17,0.5")
    ),
    case("ConvolutionDepthWise 0=6 1=3 4=1 5=1 6=54 7=6 9=1", weights=filters(54, 6)),
    case("ConvolutionDepthWise 0=4 1=3 6=108 7=2", weights=filters(108)),
    case("Convolution1D 0=4 1=3 3=2 4=1 15=2 5=1 6=72", HW, weights=filters(72, 4)),
    case("ConvolutionDepthWise1D 0=6 1=3 4=-233 6=18 7=6", HW, weights=filters(18)),
    case("Deconvolution 0=5 1=4 3=2 4=1 5=1 6=480 9=2 10=0.1,", weights=filters(480, 5)),
    case("Deconvolution 0=5 1=3 11=2 2=2 3=2 18=1 19=0 6=180", weights=filters(180)),
    *(
        case(f"Deconvolution 0=4 1=3 3=2 4={same} 20=18 21=14 6=216", weights=filters(216))
        for same in (-233, -234)
    ),
    case("DeconvolutionDepthWise 0=4 1=2 3=2 5=1 6=48 7=2", weights=filters(48, 4)),
    case("Deconvolution1D 0=4 1=3 3=2 4=1 18=1 6=72", HW, weights=filters(72)),
    case("DeconvolutionDepthWise1D 0=6 1=2 3=2 6=12 7=6", HW, weights=filters(12)),
    case(
        "Convolution3D 0=4 1=3 21=2 3=2 23=1 4=1 24=0 17=1 5=1 6=432", CDHW, weights=filters(432, 4)
    ),
    case("ConvolutionDepthWise3D 0=6 1=2 4=-233 6=48 7=6 9=1", CDHW, weights=filters(48)),
    case("ConvolutionDepthWise3D 0=6 1=2 4=-234 6=48 7=6", CDHW, weights=filters(48)),
    case("Pooling3D 0=1 1=2 5=3", CDHW),
    case("Deconvolution3D 0=2 1=3 3=2 4=1 18=1 20=0 5=1 6=324", CDHW, weights=filters(324, 2)),
    case("DeconvolutionDepthWise3D 0=4 1=2 3=2 6=96 7=2", CDHW, weights=filters(96)),
]
POOLS = [
    *(case(f"Pooling 0={kind} 1=3 2=2", (4, 2, 2)) for kind in (0, 1)),
    *(case(f"Pooling 0=1 1=3 2=2 3=1 15=0 5={same}") for same in (2, 3)),
    case("Pooling 0=1 1=3 2=2 5=1", (4, 2, 5)),
    case("Pooling 0=0 1=2 2=2", HW),
    *(case(f"Pooling3D 0={kind} 1=3 21=2 2=2 3=1 23=0", CDHW) for kind in (0, 1)),
    case("Pooling3D 0=1 7=1 8=2 28=-233", CDHW),
    *(
        case(f"Pooling 0={kind} 1=3 2=2 {rest}", (6, 8, 9))
        for kind in (0, 1)
        for rest in ("3=0", "3=1", "3=1 6=1", "3=1 13=0 14=0 15=1 5=1", "5=2", "5=3", "4=1")
    ),
    *(case(f"Pooling 0={kind} 7=1 8=4 18=-233") for kind in (0, 1)),
    case("Pooling1D 0=1 1=2 2=2", HW),
    case("Pooling1D 0=0 4=1", HW),
    *(
        case(f"Interp 0={mode} {size}")
        for mode in (1, 2, 3)
        for size in (
            "1=2.0 2=2.0",
            "1=0.75 2=1.3",
            "3=5 4=20",
            "3=10 4=4 6=1",
            "1=1.1 2=1.5",
            "1=1.1 2=1.05",
            "1=1.5 2=1.5 6=1",
        )
    ),
    case("Interp 0=1 3=82 4=94", (2, 2, 14)),
    case("Interp 0=2 5=1", CHW, (2, 10, 12)),
    case('Interp 0=1 9="*(1w,2),+(0h,3)"', CHW, (2, 10, 12)),
    case("Interp 0=1 3=2 4=3", W),
    case("Interp 0=2 1=1.0 2=1.5", HW),
    case("Interp 0=1 5=1", CHW, (2, 10, 12)),
]
ARITHMETIC = [
    *map(case, ("AbsVal", "BNLL", "Erf", "Mish", "SELU", "Sigmoid", "Softplus", "Swish", "TanH")),
    *map(case, ("Clip 0=-0.5 1=1.0", "ELU", "CELU 0=2.0", "GELU", "GELU 0=1", "HardSigmoid")),
    *map(case, ("HardSwish 0=0.166667 1=0.5", "ReLU", "ReLU 0=0.1", "Threshold 0=0.3", "GLU")),
    *map(case, ("Dropout", "Dropout 0=0.5", "Power 0=2.0 1=0.5 2=1.0", "Exp 0=2.0 1=0.5 2=1.0")),
    case("Log 0=10.0 1=2.0 2=1.0", positive=True),
    *(case(f"UnaryOp 0={op}", positive=True) for op in (*range(11), *range(14, 25), 27)),
    *(case(f"UnaryOp 0={op}", (3,)) for op in (11, 12, 13, 26)),
    case("UnaryOp 0=25", positive=True, least=1.25),
    *(case(f"BinaryOp 0={op}", CHW, CHW, positive=True) for op in range(19)),
    *(case(f"BinaryOp 0={op} 1=1 2=1.5") for op in (0, 3, 7)),
    *(
        case("BinaryOp 0=1", a, b)
        for big in (HW, CHW, CDHW, (6, 6, 6))
        for small in dict.fromkeys([(1,), big[:1], big[:2], big[-1:], (1, *big[1:])])
        for a, b in ((big, small), (small, big))
    ),
    *(case(f"Eltwise 0={op}", CHW, CHW, CHW) for op in (0, 1, 2)),
    case("Eltwise 0=1 -23301=2,0.2,1.0", CHW, CHW),
    *(case("PReLU 0=6", blob, weights=plain(noise(6))) for blob in (W, HW, CHW)),
    case("PReLU 0=1", weights=plain(0.3)),
    *(case("BatchNorm 0=6 1=0.01", blob, weights=vectors(6, 4)) for blob in BLOBS),
    case("Bias 0=6", weights=vectors(6, 1)),
    case("Scale 0=6", HW, weights=vectors(6, 1)),
    case("Scale 0=6 1=1", weights=vectors(6, 2)),
    case("Scale 0=-233", CHW, W),
    case("InstanceNorm 0=6", weights=vectors(6, 2)),
    case("InstanceNorm 0=6 1=0.1 2=0"),
    *(case("GroupNorm 0=2 1=6 2=0.01", blob, weights=vectors(6, 2)) for blob in (HW, CHW)),
    *(
        case(f"LayerNorm 0={size} 1=0.01", blob, weights=vectors(size, 2))
        for blob, size in ((W, 6), (HW, 7), (CHW, 9), (CHW, 63), (CDHW, 20), (CDHW, 60))
    ),
    case("LayerNorm 0=9 2=0"),
    case("RMSNorm 0=7", HW, weights=vectors(7, 1)),
    case("Normalize 0=0 4=0 3=6", weights=vectors(6, 1)),
    case("Normalize 0=0 4=1 3=6", weights=vectors(6, 1)),
    case("Normalize 0=1 4=0 1=1 3=1 2=70.0 9=2", weights=vectors(1, 1)),
    case("Normalize 0=1 4=1 1=1 3=1 9=1", W, weights=vectors(1, 1)),
    *(
        case(f"LRN 0={region} 1={size} 2=0.5", blob)
        for region in (0, 1)
        for size, blob in ((3, CHW), (4, CHW), (3, HW), (2, W))
    ),
    *(case("InstanceNorm 0=6", blob, weights=vectors(6, 2)) for blob in (W, HW, CDHW)),
    *(case("Bias 0=6", blob, weights=vectors(6, 1)) for blob in (W, HW, CDHW)),
    *(case(f"Softmax 0={axis} 1=1", blob) for blob in BLOBS for axis in (0, -1)),
    *(case(f"Reduction 0={op} 1=0 -23303=1,1 5=1", positive=True) for op in range(11)),
    case("Reduction 0=3 2=2.0"),
    case("Reduction 0=3 1=0 3=-2,-1 4=1 5=1"),
    case("Reduction 0=4 1=0 3=0,2 5=1", CDHW),
]
PRODUCTS = [
    case("InnerProduct 0=5 1=1 2=1890 9=1", weights=filters(1890, 5)),
    case("InnerProduct 0=5 2=35", HW, weights=filters(35)),
    case("InnerProduct 0=5 2=210", HW, weights=filters(210)),
    *(
        case("MatMul", a, b)
        for a, b in [(W, W), (W, HW), (HW, (7,)), (CHW, (9, 2)), (CDHW, (3, 5, 2)), ((7,), CHW)]
    ),
    case("MatMul 0=1", CHW, (6, 4, 9)),
    case("Gemm 0=0.5 1=2.0 2=1", HW, (6, 4), (4,)),
    case("Gemm 3=1 11=1 14=1", (6, 1, 7), (4, 7), (6,)),
    case("Gemm 3=1 5=1 6=1 8=4 9=7 10=4", HW, weights=filters(28) + filters(4)),
    case("Gemm 4=1 6=1 7=4 9=6 10=1", HW, weights=filters(24) + filters(4)),
    case("Gemm 5=1 6=1 8=4 9=7 10=-1", HW, weights=filters(28)),
    case("MultiHeadAttention 0=8 1=2 2=64", (5, 8), weights=filters(64, 8) * 4),
    case("MultiHeadAttention 0=8 1=2 2=64 5=1", (5, 8), (3, 8), (5, 3), weights=filters(64, 8) * 4),
    case("LSTM 0=4 1=160 2=2", (3, 5), weights=matrices(160, 32, 128)),
    case(
        "LSTM 0=3 1=200 2=2 3=5",
        (4, 5),
        (2, 3),
        (2, 5),
        weights=matrices(200, 40, 120, 30),
        outputs=3,
    ),
    case("Einsum 0=105,107,44,107,106,45,62,105,106", (3, 5), (5, 4)),
    case("Einsum 0=105,105", (4, 4)),
    case("SDPA 5=1", (4, 3, 8), (2, 5, 8), (2, 5, 6), (3, 5)),
    case("SDPA 6=0.5", (2, 3, 8), (2, 3, 8), (2, 3, 8)),
    *(case(f"RotaryEmbed 0={interleaved}", (2, 3, 8), (5, 4), (5, 4)) for interleaved in (0, 1)),
    *(case(f"GridSample 0={mode} 1={mode} 2={mode % 2}", CHW, (3, 4, 2)) for mode in (1, 2, 3)),
    case("RotaryEmbed", (2, 3, 8), (3, 8), (3, 8)),
    case("GridSample 3=1", CDHW, (3, 2, 3, 4)),
    case(
        "DeformableConv2D 0=4 1=3 3=2 4=1 5=1 6=216 9=1",
        CHW,
        (18, 4, 5),
        (9, 4, 5),
        weights=filters(216, 4),
    ),
    case("ROIAlign 0=3 1=2 2=2.5 3=2 5=1", CHW, (4,), positive=True),
    case("Unfold 1=3 11=2 3=2 4=1 18=0.5"),
    case("Fold 1=3 11=2 4=1 14=0 20=4 21=3", (12, 8)),
    case("Convolution 4=-233 5=1 19=1", CHW, (4, 6, 3, 2), (4,)),
    case("ConvolutionDepthWise1D 7=2 19=1", HW, (4, 3, 2)),
    case("Deconvolution 3=2 4=1 18=1 28=1", CHW, (6, 2, 3, 3)),
    case("CopyTo 0=2 1=1", CHW, (2, 3, 4)),
    case("CopyTo -23309=1,-3 -23311=1,-1", HW, (6, 2)),
    *(case(f"Diag 0={offset}", shape) for offset in (-1, 2) for shape in (W, HW)),
    case("CumulativeSum 0=-2"),
    case("Shrink 0=0.2 1=0.4"),
    case("PriorBox 0=2.0,3.0 1=4.0,5.0 2=2.0,3.0 8=1 9=-233 10=-233 13=0.5", (2, 3, 4), CHW),
    case("PriorBox 0=20.0, 2=2.0, 7=0 9=50 10=40 13=0.5 14=1 15=1"),
    case("PriorBox 0=0.2,0.3 2=1.0,2.0,0.5 9=-233 10=-233 13=0.5"),
    case("GRU 0=3 1=90 2=2", (4, 5), (2, 3), weights=matrices(90, 24, 54), outputs=2),
    case("RNN 0=3 1=15 2=1", (4, 5), weights=matrices(15, 3, 9), outputs=2),
]
MOVEMENT = [
    *map(case, ("Noop", "DeepCopy", "Packing 0=1", "Cast 0=1 1=1", "Flatten", "Flip 0=0,-1")),
    case("Split", outputs=2),
    *(case(f"Concat 0={axis}", blob, blob) for blob in BLOBS for axis in (0, -1)),
    case("Slice -23300=3,1,-233,-233", outputs=3),
    case("Slice 1=-1 2=2,-3", outputs=3),
    case("Crop 0=1 1=2 2=1 3=4 4=-233 5=3 7=1"),
    case("Crop 0=1 3=3 4=-233 14=2 13=1 5=-233", CDHW),
    case("Crop -23309=2,1,-4 -23310=2,2147483647,-1 -23311=2,0,2"),
    case("Crop 9=1,-233 10=0,3", HW),
    case("Crop 0=2 1=1", CHW, (4, 3, 5)),
    case('Crop 19="1" 20="-(1w,1)" 21="2"', CHW, (4, 3, 5)),
    *(case(f"Padding 0=1 1=2 2=3 3=1 4={mode} 5=0.5 7=1 8=2") for mode in (0, 1, 2)),
    *(case("Padding 0=1 2=2 7=1", blob) for blob in (W, HW, CDHW)),
    case("Padding 0=1 3=2 6=6", weights=vectors(6, 1)),
    *map(case, ("Reshape 0=-1", "Reshape 0=0 1=-1", "Reshape 0=-1 1=3 2=0")),
    *map(case, ("Reshape 0=3 1=3 11=-1 2=2", 'Reshape 6="*(0w,0h),//(0c,2),-1"')),
    case("Squeeze 0=1 1=1 2=1", (6, 1, 1)),
    case("Squeeze -23303=2,0,-1", (1, 3, 4, 1)),
    case("ExpandDims 3=0,-1", HW),
    case("Permute 0=1", HW),
    *(case(f"Permute 0={order}") for order in range(6)),
    *(case(f"Permute 0={order}", CDHW) for order in range(24)),
    case("Tile 0=1 1=3"),
    case("Tile 2=2,1,2", HW),
    *(case(f"PixelShuffle 0=2 1={mode}", (12, 3, 5)) for mode in (0, 1)),
    *(case(f"Reorg 0=2 1={mode}") for mode in (0, 1)),
    *(case(f"ShuffleChannel 0=2 1={reverse}") for reverse in (0, 1)),
]
STATISTICS = [
    *(case(f"MVN 0={divides} 1={across}") for divides, across in ((0, 0), (1, 0), (1, 1))),
    case("StatisticsPooling 0=1"),
    case("StatisticsPooling", HW),
]
SIGNALS = [
    case("Spectrogram 0=16 3=11 4=1 7=2", (70,)),
    case("Spectrogram 0=15 1=1 2=4 4=2 6=0 7=1 8=0", (70,)),
    case("Spectrogram 0=16 1=2 5=0", (70,)),
    case("InverseSpectrogram 0=16 1=1 3=11 4=1 7=2", (9, 6, 2)),
    case("InverseSpectrogram 0=16 4=2", (9, 6, 2)),
    case("InverseSpectrogram 0=15 2=4 4=2 5=0 7=1", (15, 6, 2)),
    case("InverseSpectrogram 0=15 1=2 2=16", (15, 3, 2)),
]
CASES = STATISTICS + SIGNALS + CONVOLUTIONS + POOLS + ARITHMETIC + PRODUCTS + MOVEMENT


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.layer} on {case.shapes}")
def test_a_layer_agrees_with_ncnn(case, tmp_path, device):
    kind, _, settings = case.layer.partition(" ")
    sources = [f"in{index}" for index in range(len(case.shapes))]
    targets = [f"out{index}" for index in range(case.outputs)]
    line = f"{kind} it {len(sources)} {len(targets)} {' '.join(sources + targets)} {settings}"
    path = save(tmp_path, [*(f"Input {name} 0 1 {name}" for name in sources), line], case.weights)
    inputs = [noise(2, *shape, seed=index) for index, shape in enumerate(case.shapes)]
    inputs = [abs(x) + np.float32(case.least) for x in inputs] if case.positive else inputs

    result = wgconv.load(path, device=device)(*inputs)
    for name, expected in run_ncnn(path, *inputs).items():
        got = result[name] if case.outputs > 1 else result
        assert_close(got, expected[:1] if kind == "PriorBox" else expected)


def test_padding_by_channel_leaves_the_data_as_it_is(tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", "Padding y 1 1 x y 2=1 6=2"], plain([1e9, -1e9]))
    x = noise(1, 2, 3, 3)
    np.testing.assert_array_equal(wgconv.load(path, device=device)(x), run_ncnn(path, x)["y"])


@pytest.mark.parametrize(
    ("settings", "shape", "expected"),
    [
        # ncnn's vector code takes four rows for four channels. Its plain code gives this.
        ("0=0 1=2 2=2", (4, 2), lambda x: x.reshape(2, 1, 2, 1, 4).max(-1)),
        # ncnn gives this, and may write past its buffer on the way.
        ("0=0 1=2 11=1 2=2 12=3 5=3", (1, 6, 1), lambda x: x[:, :, ::3]),
    ],
)
def test_pooling_is_right_where_ncnn_is_unsafe(settings, shape, expected, tmp_path, device):
    path, x = save(tmp_path, ["Input x 0 1 x", f"Pooling y 1 1 x y {settings}"]), noise(2, *shape)
    assert_close(wgconv.load(path, device=device)(x), expected(x))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("0=0 1=3 2=2 5=1", "would read outside the blob"),
        ("0=1 1=3 2=2 5=1 6=1", "would read outside the blob"),
        ("0=1 1=1 3=1 5=2", "leave nothing"),
    ],
)
def test_pooling_that_has_no_defined_result_is_refused(settings, reason, tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", f"Pooling y 1 1 x y {settings}"])
    with pytest.raises(ValueError, match=reason):
        wgconv.load(path, device=device)(noise(1, 4, 2, 2))


def test_a_convolution_after_global_pooling_gives_a_vector(tmp_path, device):
    lines = ["Input x 0 1 x", "Pooling a 1 1 x a 0=1 4=1", "Convolution y 1 1 a y 0=4 1=1 6=24"]
    x = noise(2, *CHW)
    model = wgconv.load(save(tmp_path, lines, filters(24)), device=device)
    assert_close(model(x), x.mean((2, 3)) @ noise(24).reshape(4, 6).T)


def test_stored_data_joins_every_item_of_a_batch(tmp_path, device):
    lines = ["Input x 0 1 x", "MemoryData token 0 1 token 0=7 1=1", "Concat y 2 1 token x y"]
    path = save(tmp_path, lines, plain(noise(7)))
    x = noise(2, *HW)
    assert_close(wgconv.load(path, device=device)(x), run_ncnn(path, x)["y"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('12=0 13=0 6="1,1,//(84,0n),0n"', lambda x: x.reshape(2, 42, 1, 1)),
        ("12=1 0=7 1=-1", lambda x: x.transpose(1, 0, 2).reshape(1, 12, 7)),
        ("12=0 13=-1 0=3 1=-1 2=0", lambda x: x.reshape(2, 14, 3).transpose(2, 0, 1)),
    ],
)
def test_reshape_may_involve_the_batch(settings, expected, tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", f"Reshape y 1 1 x y {settings}"])
    x = noise(2, *HW)
    assert_close(wgconv.load(path, device=device)(x), expected(x))


def test_focus_stacks_the_four_corners_of_each_block(tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", "YoloV5Focus y 1 1 x y"])
    x = noise(1, 3, 4, 6)
    corners = [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]]
    assert_close(wgconv.load(path, device=device)(x), np.concatenate(corners, 1))


def test_warp_reads_each_pixel_where_its_flow_points(tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", "Input flow 0 1 flow", "rife.Warp y 2 1 x flow y"])
    x, flow = noise(1, 3, 4, 6), np.zeros((1, 2, 4, 6))
    flow[:, 0], flow[:, 1] = 1.5, -1
    moved = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)], "edge")[:, :, :-1]
    expected = (moved[..., 1:-1] + moved[..., 2:]) / 2
    assert_close(wgconv.load(path, device=device)(x, flow), expected)


def test_embed_takes_integers_and_clips_them(tmp_path, device):
    path = save(tmp_path, ["Input x 0 1 x", "Embed y 1 1 x y 0=4 1=5 2=1 3=20"], filters(20, 4))
    model, words = wgconv.load(path, "fp16", device), np.int32([[4, 0, -3, 9, 2]])
    assert model.inputs[0].dtype == np.int32
    assert_close(model(words), run_ncnn(path, words)["y"], 2e-3)


def test_embed_reads_stored_data_as_the_bits_of_integers(tmp_path, device):
    lines = ["Input x 0 1 x", "MemoryData at 0 1 at 0=3", "Embed e 1 1 at e 0=4 1=5 3=20"]
    weights = np.int32([4, 0, 2]).tobytes() + filters(20)
    path, x = save(tmp_path, [*lines, "BinaryOp y 2 1 x e y"], weights), noise(2, 3, 4)
    assert_close(wgconv.load(path, device=device)(x), run_ncnn(path, x)["y"])


@pytest.mark.parametrize(
    ("line", "shape", "weights"),
    [
        ("SDPA it {} x x x", (1, 2, 4, 8), b""),
        ("MultiHeadAttention it {} x", (1, 4, 8), filters(64, 8) * 4),
    ],
    ids=["SDPA", "MultiHeadAttention"],
)
def test_a_step_with_caches_gives_the_last_row_of_the_whole(line, shape, weights, tmp_path, device):
    count, settings = line.count(" x"), "0=8 1=2 2=64" if weights else ""
    x, nothing = noise(*shape), np.zeros(0)
    whole = ["Input in 0 1 x", f"{line.format(f'{count} 1')} y {settings}"]
    expected = run_ncnn(save(tmp_path, whole, weights), x)["y"][..., 3:, :]
    cached = f"{line.format(f'{count + 2} 3')} k v y keys values 7=1 {settings}"
    model = wgconv.load(save(tmp_path, ["Input in 0 3 x k v", cached], weights), device=device)
    first = model(x[..., :3, :], nothing, nothing)
    assert_close(model(x[..., 3:, :], first["keys"], first["values"])["y"], expected)


def test_every_layer_is_tested():
    by_themselves = {"MemoryData", "YoloV5Focus", "Embed", "rife.Warp"}
    quantized = {"Quantize", "Dequantize", "Requantize"}
    outputs = {"DetectionOutput", "YoloDetectionOutput", "Yolov3DetectionOutput"}
    elsewhere = quantized | outputs | {"Proposal", "ROIPooling", "PSROIPooling", *LEFT_BY_PNNX}
    assert {case.layer.split()[0] for case in CASES} | by_themselves | elsewhere == set(LAYERS)
