"""Recipes for MNN's shaders. Sizes are width, height, channels in fours, and batch."""

from functools import partial
from typing import Any

from tools.native.recipe import Recipe

on_buffers = partial(Recipe, sets="mnn-buffer", precisions=("fp32", "fp16"))
on_images = partial(Recipe, sets="mnn-image", precisions=("fp32",))

WINDOW: dict[str, Any] = {"pad": (1, 1), "kernelSize": (3, 2), "stride": (2, 1), "dilate": (1, 2)}
WINDOW |= {"count": (0, 0), "offset": (0, 0, 0, 0)}
CONV = WINDOW | {"inputSize": (13, 11, 3, 2), "outputSize": (7, 11, 3, 2)}
DECONV = WINDOW | {"inputSize": (7, 11, 3, 2), "outputSize": (13, 11, 3, 2), "batch": 2, "group": 1}
POINTWISE = {"inputSize": (13, 11, 3, 2), "outputSize": (13, 11, 5, 2)}
AXES = {"w": 5, "h": 37, "c": 6, "k": 1 / 37, "reduceAxis": 4}
NORM = {"size": (36, 14, 0, 14), "eps": 1e-3}
NCHW = {"size": (2, 10, 5, 7), "stride": (350, 35, 7, 1)}
WHCN = {"size": (7, 5, 10, 2), "stride": (1, 7, 35, 350)}
WHCN |= {"offset": (0, 0, 0, 0), "uOffset.size": (21, 10, 0, 210)}
RESIZE = {"inImgSize": (7, 5, 3, 1), "outImgSize": (15, 11, 3, 1), "scale": (0.45, -0.2, 0.4, 0.1)}
GEMV = {"K": 96, "N": 14, "blockSize": 32, "blockStride": 3, "weightStride": 24}
ROW = (512, 1, 1)

RECIPES = [
    on_buffers("convolution", files="convolution", values=CONV, threads=ROW),
    on_buffers("convolution", files="convolution", values=CONV, threads=ROW, defines={"RELU": ""}),
    on_buffers("convolution", files="deconvolution", values=DECONV, threads=(896, 1, 1)),
    on_buffers("convolution", files="convolutionDepthwise", values=CONV, threads=(7, 11, 6)),
    on_buffers("pooling", files="avgpool maxpool", values=CONV),
    on_buffers(
        "matrix product",
        files="gemm_m8n4",
        values={"M": 70, "N": 44, "K": 72, "padN": 64, "ACTIVATION": 1},
        threads=(16, 16, 1),
    ),
    on_buffers(
        "matrix product",
        files="gemv_dequant_int[48]_nosubgroup",
        values=GEMV,
        threads=(14 * 64, 1, 1),
        local_size=(64, 1, 1),
        ranges={"Meta": (-0.02, 0.02)},
    ),
    *(
        on_buffers("reduction", files="reduce", values=AXES, threads=ROW, defines={name: ""})
        for name in ("MEAN", "VMAX")
    ),
    on_buffers("reduction", files="argmax", values={"size": (5, 37, 6, 4)}, threads=ROW),
    on_buffers(
        "reduction",
        files="topkv2",
        values={"rowSize": 300, "k": 5, "numRows": 4, "pad": 0},
        threads=(128, 4, 1),
        defines={"SORT_DESC": ""},
    ),
    on_buffers(
        "normalisation",
        files="norm norm_opt",
        values=NORM,
        threads=(14 * 64, 1, 1),
        defines={"LAYERNORM_SCALE": ""},
    ),
    on_buffers("softmax", files="softmaxHeight_NHWC", values=AXES, threads=(6, 5, 1)),
    on_buffers("packing", files="nchwTonc4hw4 nc4hw4Tonchw", values=NCHW, threads=ROW),
    on_buffers("other", files="resizeBilinear resizeNearest", values=RESIZE, threads=(15, 11, 3)),
    *(
        on_images(
            "convolution",
            files="convolution1x1 convolution1x1_w4 convolution1x1_c8w4",
            values=POINTWISE,
            threads=(286, 5, 1),
            local_size=(16, 2, 1),
            defines={name: ""},
        )
        for name in ("RELU6_FP32", "RELU_FP16")
    ),
    on_images(
        "convolution",
        files="convolutionDepthwise",
        values=CONV,
        threads=(7, 11, 6),
        local_size=(4, 4, 1),
    ),
    on_images(
        "convolution",
        files="winogradTransformSource2_3_1",  # pads by fetching outside the texture
        values=CONV
        | {"padX": 1, "padY": 1, "unit": 2, "unitWidth": 7, "unitHeight": 6, "offset": (0, 0)},
        threads=(7, 6, 3),
    ),
    on_images("convolution", files="im2col", values=CONV, threads=ROW),
    on_images(
        "matrix product",
        files="gemm16x16",
        values={"outputSize": (7, 5, 1, 9)},
        threads=(7, 5, 1),
        local_size=(4, 4, 1),
    ),
    on_images("pooling", files="avgpool maxpool", values=CONV),
    on_images("reduction", files="reduce", values=AXES, threads=(128, 30, 1), defines={"SUM": ""}),
    on_images(
        "softmax",
        files="softmaxImage",
        values={"N": 2, "H": 3, "W": 5, "C4": 7, "CLeft": 1},
        threads=(256, 30, 1),
        defines={"AXIS_C": ""},
    ),
    on_images("packing", files="nchwToimage imageTonchw", values=WHCN, threads=ROW),
    on_images("other", files="resizeBilinear resizeNearest", values=RESIZE, threads=(15, 11, 3)),
]
