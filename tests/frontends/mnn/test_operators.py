"""Each operator beside MNN on the CPU."""

from dataclasses import dataclass

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import Given, assert_agrees, from_operator
from wgconv.frontends.mnn.reader import EXPANSIONS
from wgconv.frontends.mnn.table import OPERATORS

X, ROWS = Given(noise(2, 4, 7, 6)), Given(noise(2, 3, 4))
PACKED, NHWC = Given(X.array, "NC4HW4"), Given(noise(2, 7, 6, 4), "NHWC")
VOLUME = Given(noise(1, 2, 5, 6, 7), "NC4HW4")
FRACTIONS = Given(np.linspace(0.05, 0.95, 12, dtype=np.float32))
WHOLE, DIVISORS = Given(np.int32([-7, 0, 5, 9, 3])), Given(np.int32([2, 3, -2, 9, 1]))


@dataclass(eq=False)
class Case:
    type: str
    parameters: tuple | None
    operands: tuple
    outputs: int


def case(type, table, /, *operands, outputs=1, **fields):
    return Case(type, table and (table, fields), operands or (X,), outputs)


def convolution(type, weights, *operands, outputs=6, **common):
    common = {"kernelY": 3, "kernelX": 2, "outputCount": outputs, "inputCount": 4} | common
    stored = {"weight": noise(weights), "bias": noise(outputs)} if weights else {}
    return case(type, "Convolution2D", *(operands or [PACKED]), common=common, **stored)


def pooling(kind, x=PACKED, **fields):
    window = {"kernelY": 3, "kernelX": 2, "strideY": 2, "strideX": 3} | fields
    return case("Pooling", "Pool", x, type=kind, **window)


WINDOWS = [
    convolution("Convolution", 144, padY=1, strideX=2, relu=True),
    convolution("Convolution", 144, NHWC, padMode="SAME", strideY=2, strideX=2, relu6=True),
    convolution("Convolution", 72, pads=[2, 0, 1, 1], dilateY=2, group=2),
    convolution("Convolution", 24, Given(noise(5, 4, 1, 1), "NC4HW4"), kernelY=1, kernelX=1),
    convolution("Convolution", 0, PACKED, Given(noise(6, 4, 3, 2)), Given(noise(6)), padX=1),
    convolution(
        "Convolution", 0, Given(noise(2, 4, 7, 1), "NC4HW4"), Given(noise(6, 4, 3)), kernelX=1
    ),
    convolution("ConvolutionDepthwise", 24, outputs=4, group=4, padMode="VALID"),
    convolution("Deconvolution", 144, strideY=2, pads=[1, 0, 0, 1], outPads=[1, 0]),
    convolution("Deconvolution", 144, strideY=2, strideX=2, padMode="SAME"),
    convolution("DeconvolutionDepthwise", 24, outputs=4, group=4, strideX=2, padY=1),
    convolution("Im2Col", 0, X, pads=[1, 0, 1, 1], strideY=2),
    convolution("Col2Im", 0, Given(noise(1, 12, 9)), [5, 4]),
    *(
        pooling(kind, **fields)
        for kind in ("MAXPOOL", "AVEPOOL")
        for fields in (
            {"padY": 1, "padX": 1},
            {"pads": [1, 1, 2, 0], "ceilModel": False},
            {"pads": [1, 0, 2, 1], "countType": "INCLUDE_PADDING"},
            {"padType": "SAME", "x": NHWC},
            {"padType": "VALID", "kernelY": 9},
            {"isGlobal": True},
        )
    ),
    *(
        case(
            "Pooling3D", "Pool3D", VOLUME, type=kind, kernels=[3] * 3, strides=[2] * 3, pads=[1] * 3
        )
        for kind in ("MAXPOOL", "AVEPOOL")
    ),
]
RESAMPLING = [
    *(
        case("Interp", "Interp", PACKED, size, resizeType=kind, ctm=transform)
        for kind, transform, size in (
            (1, "Asymmetric", [1, 1, 1.5, 2.0]),
            (1, "TensorflowHalfPixels", [10, 4]),
            (2, "HalfPixels", [1, 1, 0.6, 1.7]),
            (2, "AlignCorners", [2, 4, 12, 1]),
            (2, "PytorchHalfPixels", [1, 9]),
            (3, "HalfPixels", [13, 11]),
            (4, "HalfPixels", [14, 3]),
        )
    ),
    case("Interp", "Interp", NHWC, resizeType=2, widthScale=2, heightScale=3, alignCorners=True),
    case("Interp", "Interp", PACKED, resizeType=1, outputWidth=8, outputHeight=5),
    case("Interp", "Interp", VOLUME, [1, 1, 2.0, 2, 2], resizeType=1, ctm="Asymmetric"),
    case("Resize", "Resize", PACKED, xScale=2, yScale=1.5),
    case("GridSample", "GridSample", PACKED, Given(noise(2, 3, 5, 2)), paddingMode="CLAMP"),
]
UNARY = """ABS NEG FLOOR CEIL SQUARE SQRT RSQRT EXP LOG SIN COS TAN ASIN ACOS ATAN RECIPROCAL
LOG1P BNLL SINH ASINH ATANH SIGN ROUND COSH ERF ERFC EXPM1 SIGMOID TANH HARDSWISH
GELU GELU_STANDARD SILU"""
OF_BOTH = """ADD SUB MUL REALDIV MINIMUM MAXIMUM GREATER GREATER_EQUAL LESS LESS_EQUAL EQUAL
NOTEQUAL FLOORDIV SquaredDifference MOD"""
OF_INTEGERS = "LOGICALOR BITWISE_AND BITWISE_OR BITWISE_XOR"
FUNCTIONS = [
    *(case("UnaryOp", "UnaryOp", FRACTIONS, opType=name) for name in UNARY.split()),
    # MNN's LESS is wrong where both sides are negative.
    *(
        case("BinaryOp", "BinaryOp", ROWS, abs(noise(3, 1)), opType=name)
        for name in [*OF_BOTH.split(), "FLOORMOD", "ATAN2"]
    ),
    *(
        case("BinaryOp", "BinaryOp", WHOLE, DIVISORS, opType=name)
        for name in f"{OF_BOTH} {OF_INTEGERS}".split()
    ),
    *(
        case("Reduction", "ReductionParam", operation=name, dim=[1, -1])
        for name in ("SUM", "MEAN", "MAXIMUM", "MINIMUM", "PROD")
    ),
]
ARITHMETIC = [
    case("UnaryOp", "UnaryOp", Given(FRACTIONS.array + 1), opType="ACOSH"),
    case("UnaryOp", "UnaryOp", Given(np.arange(-3, 3, 0.25, np.float32)), opType="ROUND"),
    case("BinaryOp", "BinaryOp", FRACTIONS, 2.5, opType="POW"),
    case("BinaryOp", "BinaryOp", X, noise(4, 1, 1), opType="ADD", activationType=1),
    case("Eltwise", "Eltwise", X, Given(X.array[::-1]), X, type="MAXIMUM"),
    *(case(type, None) for type in ("Sigmoid", "TanH", "ZerosLike", "Identity")),
    case("ReLU", "Relu", slope=0.1),
    case("ReLU6", "Relu6", minValue=-1),
    case("PReLU", "PRelu", PACKED, slopeCount=4, slope=noise(4)),
    case("ELU", "ELU", alpha=0.7),
    case("Selu", "Selu", scale=1.1, alpha=1.6),
    case("Threshold", "ELU", alpha=0.2),
    case("Select", None, WHOLE, Given(noise(5)), 2.0),
    case("Cast", "CastParam", Given(3 * noise(9)), dstT="DT_INT32"),
    case("Cast", "CastParam", WHOLE, dstT="DT_BOOL"),
    case("CastLike", None, WHOLE, 1.0),
    case("Reduction", "ReductionParam", X, [0, 2], operation="MEAN", keepDims=True),
    case("Reduction", "ReductionParam", WHOLE, operation="SUM", keepDims=True),
    *(case(type, "ArgMax", axis=-2, topK=1) for type in ("ArgMax", "ArgMin")),
    case("TopKV2", "TopKV2", X, 3, outputs=2),
    case("CumSum", "CumSum", X, 2, reverse=True),
    case(
        "MatMul",
        "MatMul",
        Given(noise(4, 3)),
        noise(5, 4),
        noise(5),
        transposeA=True,
        transposeB=True,
    ),
    case("MatMul", "MatMul", ROWS, noise(4)),
    case("BatchMatMul", "BatchMatMulParam", ROWS, ROWS, adjY=True),
    case("Softmax", "Axis", PACKED, axis=1),
    case("Scale", "Scale", PACKED, channels=4, scaleData=noise(4), biasData=noise(4, seed=1)),
    case("LayerNorm", "LayerNorm", axis=[-2, -1], epsilon=0.1, gamma=noise(42), beta=noise(42)),
    case("LayerNorm", "LayerNorm", axis=[1], epsilon=0.1, gamma=noise(4), beta=noise(4)),
    case("LayerNorm", "LayerNorm", axis=[-1], epsilon=0.1, useRMSNorm=True),
    case("LayerNorm", "LayerNorm", epsilon=0.1, group=2),
    case("Normalize", "Normalize", PACKED, eps=0.01, scale=noise(4)),
    *(
        case("LRN", "LRN", PACKED, regionType=region, localSize=3, alpha=0.5, beta=0.75)
        for region in (0, 1)
    ),
]
SHAPES = [
    case("Shape", None),
    *(case(type, None) for type in ("Rank", "Size")),
    case("Fill", None, Given(np.int32([2, 3])), 1.5),
    case("Range", None, 1.0, 10.0, Given(np.float32([4]))),
    case("ConvertTensor", "TensorConvertInfo", NHWC, source="NHWC", dest="NC4HW4"),
    case("ConvertTensor", "TensorConvertInfo", PACKED, source="NC4HW4", dest="NHWC"),
    case("Reshape", "Reshape", X, [0, -1, 3], dimType="NCHW"),
    case("Reshape", "Reshape", PACKED, [2, 3, 7, 8], dimType="NHWC"),
    case("Reshape", "Reshape", PACKED, dims=[2, 8, 3, 7], dimType="NHWC"),
    case("Flatten", "Flatten", axis=2),
    case("Flatten", "Flatten", axis=1, endAxis=-1),
    case("Squeeze", "SqueezeParam", Given(noise(1, 3, 1))),
    case("Unsqueeze", "SqueezeParam", squeezeDims=[0, -1]),
    case("ExpandDims", "ExpandDims", X, [2]),
    case("BroadcastTo", None, ROWS, [2, 1, 1, 1]),
]
MOVEMENT = [
    case("Permute", "Permute", PACKED, dims=[0, 2, 3, 1]),
    case("Transpose", "Transpose", X, [3, 0, 2, 1]),
    case("Concat", "Axis", X, noise(2, 4, 2, 6), axis=-2),
    case("Pack", "PackParam", X, X, axis=1),
    case("Unpack", "Axis", ROWS, axis=1, outputs=3),
    case("Slice", "Slice", axis=2, slicePoints=[2, 3], outputs=3),
    case("Slice", "Slice", axis=2, slicePoints=[2, -1], sourceType="TENSORFLOW", outputs=2),
    case("Slice", "Slice", axis=3, slicePoints=[3], sourceType="TENSORFLOW", outputs=3),
    case("Slice", "Slice", axis=3, slicePoints=[3], sourceType="TORCH", outputs=2),
    case("SliceTf", None, X, [0, 1, 2, 3], [1, -1, 4, 2]),
    case("StridedSlice", "StridedSliceParam", X, [1, -3], [99, -1], [3, 1], [2, 1], fromType=1),
    case(
        "StridedSlice",
        "StridedSliceParam",
        X,
        [1, 0, 2],
        [2, 0, 0],
        [1, 1, 2],
        shrinkAxisMask=1,
        ellipsisMask=2,
        endMask=4,
    ),
    case("StridedSlice", "StridedSliceParam", X, [1, 3], [1, 0], [1, -2], beginMask=1),
    case("Crop", "Crop", PACKED, Given(noise(2, 4, 3, 3), "NC4HW4"), offset=[2, 1]),
    case("Reverse", None, X, [2]),
    case("Tile", None, ROWS, [2, 1, 3]),
    case("Padding", None, ROWS, [0, 0, 1, 2, 3, 0], 1.5),
    *(
        case("Padding", "PadParam", ROWS, [0, 0, 1, 2, 3, 0], mode=mode)
        for mode in ("REFLECT", "SYMMETRIC", "EDGE")
    ),
    case("DepthToSpace", "DepthSpaceParam", NHWC, blockSize=2),
    case("SpaceToDepth", "DepthSpaceParam", Given(noise(1, 2, 4, 6)), blockSize=2),
    case("Gather", "Axis", X, [3, 0], axis=2),
    case("GatherV2", None, noise(6, 3), Given(np.int32([[5, 0], [2, 2]])), 0),
    case("GatherElements", None, ROWS, np.arange(12).reshape(2, 3, 2) % 4, 2),
    case("GatherND", None, X, [[1, 3], [0, 2]]),
    case("ScatterNd", None, [[[1, 2], [0, 1]]], Given(noise(1, 2, 4)), [2, 3, 4], ROWS),
    case("ScatterElements", "BinaryOp", Given(noise(3, 2)), [[2, 0]], noise(1, 2), 0, opType="ADD"),
    case("OneHot", "OneHotParam", Given(np.int32([1, 3])), 4, 2.0, -1.0),
]
RECURRENT = [
    *(
        case(
            type,
            "LSTM",
            ROWS,
            noise(2, rows, 4),
            noise(2, rows, 5) / 3,
            noise(2, rows),
            *[noise(2, 3, 5)] * states,
            outputCount=5,
            outputs=1 + states,
        )
        for type, rows, states in (("LSTM", 20, 2), ("RNN", 5, 1))
    ),
    case(
        "RNNSequenceGRU",
        "RNNParam",
        Given(noise(3, 1, 4)),
        *(noise(*shape) for shape in ((9, 10), (1, 10), (9, 5), (1, 5), (1, 15), (1, 1, 5))),
        numUnits=5,
        linearBeforeReset=True,
        keepAllOutputs=True,
        outputs=2,
    ),
]
BOXES = np.float32([[0, 0, 4, 4], [0, 1, 4, 4.5], [5, 5, 9, 8], [1, 2, 8, 7], [5, 4.5, 9, 8]])
LIMITS = (9, np.float32(0.5), np.float32(-0.5))
SELECTION = [
    case("Where", "Extra", ROWS),
    case("NonMaxSuppressionV2", None, Given(BOXES), Given(noise(5)), *LIMITS),
    case("NonMaxSuppressionV2", None, BOXES[None], Given(noise(1, 3, 5)), *LIMITS),
    case("Unique", None, Given(np.int32([4, -2, 4, 7, -2, 0])), outputs=2),
    case("Unique", None, Given(np.float32([4, -2, 4, -7, -2, 0])), outputs=4),
]
BINS = {"pooledWidth": 3, "pooledHeight": 2, "spatialScale": 0.7}
HEADS = [Given(noise(1, 5, 2, 8, seed=seed)) for seed in range(3)]
# With a larger batch or with margins, MNN leaves some of the blocks unwritten.
PICTURES = [Given(NHWC.array[:1], "NHWC"), Given(X.array[:1])]
OTHERS = [
    case("ROIAlign", "RoiParameters", PACKED, BOXES, [0, 1, 1, 0, 1], aligned=True, **BINS),
    case(
        "ROIAlign",
        "RoiParameters",
        PACKED,
        BOXES,
        [0] * 5,
        samplingRatio=2,
        **BINS,
    ),
    case("ROIPooling", "RoiParameters", PACKED, np.pad(BOXES, [(0, 0), (1, 0)]), **BINS),
    case("Attention", "AttentionParam", *HEADS, kv_cache=False),
    case("Attention", "AttentionParam", *HEADS, noise(1, 1, 5, 5), kv_cache=False),
    case("Stft", "StftParam", Given(noise(2, 40, 1)), 4, abs(noise(12))),
    case("CosineSimilarity", None, X, Given(X.array[::-1]), 1),
    case("EyeLike", None, Given(noise(3, 4)), [1]),
    case("ReverseSequence", "ReverseSequenceParam", ROWS, [2, 3], batchDim=0, seqDim=1),
    case("GatherND", "Axis", ROWS, [[2], [4]], axis=1),
    *(case("SpaceToBatchND", None, x, [7, 3], [[0, 0], [0, 0]]) for x in PICTURES),
    case("BatchToSpaceND", None, NHWC, [1, 2], [[0, 0], [0, 0]]),
]
CASES = WINDOWS + RESAMPLING + ARITHMETIC + SHAPES + MOVEMENT + RECURRENT + SELECTION + OTHERS


IN_EVERY_RUN = [WINDOWS[1], RESAMPLING[2], SHAPES[7], MOVEMENT[0], SELECTION[2]]
EACH = [
    pytest.param(case, id=case.type, marks=() if case in IN_EVERY_RUN else pytest.mark.slow)
    for case in CASES + FUNCTIONS
]


@pytest.mark.parametrize("case", EACH)
def test_an_operator_agrees_with_mnn(case, tmp_path, device):
    path = from_operator(tmp_path, case.type, case.parameters, case.operands, case.outputs)
    assert_agrees(path, device, *(each for each in case.operands if isinstance(each, Given)))


@pytest.mark.slow
def test_blocks_with_margins_go_to_the_batch_and_back(tmp_path, device):
    x, settings = NHWC.array, [[2, 3], [[1, 0], [1, 2]]]
    padded = np.pad(x, [(0, 0), *settings[1], (0, 0)])
    blocks = np.concatenate([padded[:, row::2, column::3] for row, column in np.ndindex(2, 3)])
    for type, given, expected in (("SpaceToBatchND", x, blocks), ("BatchToSpaceND", blocks, x)):
        path = from_operator(tmp_path, type, None, [Given(given, "NHWC"), *settings])
        assert_close(wgconv.load(path, device=device)(given), expected)


def test_every_operator_is_tested():
    names = {row.name for row in OPERATORS.values()} | {name for name, _ in EXPANSIONS.values()}
    in_whole_models = {"Const", "If", "While", "Raster", "RandomNormal", "RandomUniform"}
    in_whole_models |= {name for name in names if name.startswith("TensorArray")}
    assert {case.type for case in CASES} | in_whole_models == names
