"""Recipes for OpenCV's shaders."""

from functools import partial
from typing import Any

from tools.native.recipe import Recipe

old = partial(Recipe, sets="opencv-4.6", precisions=("fp32",), threads=(256, 1, 1))
new = partial(Recipe, sets="opencv-4.10", precisions=("fp32",))

WINDOW: dict[str, Any] = {"stride_h": 1, "stride_w": 2, "pad_h": 1, "pad_w": 1}
WINDOW |= {"dilation_h": 1, "dilation_w": 1}
CONV = WINDOW | {"in_h": 11, "in_w": 13, "out_h": 11, "out_w": 7, "filter_h": 3, "filter_w": 3}
CONV |= {"channels": 4, "batch": 1, "has_bias": 1, "M": 77, "K": 36, "N": 8}
CONV |= {f"basic_shader_{name}": 0 for name in ("batch_idx", "partition_idx", "partition_size")}
POOL = CONV | {"padding_h": 1, "padding_w": 1, "total": 308, "need_mask": 1, "padded_area": 0}
LRN: dict[str, Any] = {
    "thread_num": 35,
    "channels": 9,
    "height": 5,
    "width": 7,
    "filter_len": 5,
    "radius": 2,
}
LRN |= {"alpha": 0.2, "bias": 1.0, "negative_beta": -0.75}
SOFTMAX = {"channel_size": 5, "outer_size": 7, "channels": 9, "logsoftmax": 1}
TILED = WINDOW | {"Hi": 11, "Wi": 13, "H0": 11, "W0": 7, "Hk": 3, "Wk": 3, "Kg": 64, "Cg": 7}
TILED |= {"group": 1, "CgHkWk_aligned": 64, "activationType": 1, "batchi": 0, "groupi": 0}
DEPTHWISE = TILED | {"Kg": 1, "Cg": 1, "group": 1, "CgHkWk_aligned": 16, "_unused": 0}
POINTWISE = TILED | {"Wi": 7, "Hk": 1, "Wk": 1, "Cg": 64, "stride_w": 1, "pad_h": 0, "pad_w": 0}
GEMM = {"M": 70, "K": 75, "N": 90, "KStrip": 2, "KStripRemain": 11}

RECIPES = [
    old("convolution", files="conv", values=CONV, threads=(77, 8, 1)),
    old("convolution", files="dw_conv", values=CONV, threads=(7, 11, 4)),
    old(
        "convolution",
        files="conv48",
        values={name.upper(): value for name, value in CONV.items()} | {"TAIL_M": 1},
        threads=(1, 20, 1),
        local_size=(1, 32, 1),
    ),
    old("pooling", files="avg_pool max_pool", values=POOL),
    old("normalisation", files="lrn", values=LRN),
    old("softmax", files="softmax", values=SOFTMAX),
    old("other", files="relu", values={"total": 1000, "slope": 0.1}),
    new("convolution", files="conv_implicit_gemm", values=TILED, threads=(256, 2, 1)),
    new("convolution", files="conv_1x1_fast", values=POINTWISE, threads=(256, 2, 1)),
    new("convolution", files="conv_depthwise*", values=DEPTHWISE, threads=(128, 1, 1)),
    new("matrix product", files="gemm", values=GEMM, threads=(512, 2, 1)),
]
