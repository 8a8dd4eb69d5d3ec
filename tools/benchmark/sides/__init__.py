"""The runtimes that are compared, and the settings that are tried for each.

A side's module is imported only in a worker process, and has these functions:

    describe(adapter) -> str                    its version and its device
    load(model, precision, setting, adapter)    a function from the input array to the output array
    load_exported(network, precision, ...)      a function of nothing that gives the output array
"""

import os
from itertools import product

from tools.benchmark.cases import Case, ExportedCase, LayerCase

# Importing onnxruntime otherwise reports to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MODULES = {
    "wgconv": "ours",
    "cudnn": "cudnn",
    "pytorch": "pytorch",
    "seed": "seed",
    "ncnn": "ncnn_vulkan",
    "onnxruntime": "onnxruntime_webgpu",
}


def settings(side: str, case: Case, autotune: bool) -> list[str]:
    """Each setting is a few words, which the side's `load` understands."""
    match side:
        case "wgconv":
            return ["autotune" if autotune else "default"]
        case "ncnn":
            sums = ["", "fp32-sums"] if case.precision == "fp16" else [""]
            return [" ".join(words).strip() for words in product(_ncnn_algorithms(case), sums)]
        case "onnxruntime" if isinstance(case, ExportedCase):
            return ["NHWC", *(["NHWC capture"] if case.capturable else [])]
        case "onnxruntime":
            return ["NHWC", "NHWC capture", *([] if _mostly_dense(case) else ["NCHW capture"])]
        case "cudnn":
            return ["NCHW", "NHWC"]
        case "pytorch":
            return ["NHWC" if case.precision == "fp16" else "NCHW"]
    return ["default"]


def _mostly_dense(case: Case) -> bool:
    """Whether onnxruntime's NCHW kernels are known to lose, which they do by up to four times."""
    if not isinstance(case, LayerCase):
        return True
    layer = case.geometry
    return layer.kernel > 1 and layer.groups == 1 and layer.inputs >= 16 and not layer.transposed


def _ncnn_algorithms(case: Case) -> list[str]:
    """Those of its switches that change what runs: it ignores the others."""
    if isinstance(case, LayerCase):
        layer = case.geometry
        if layer.groups > 1:
            return ["default"]
        if (layer.kernel, layer.stride, layer.dilation) != (3, 1, 1) or layer.inputs < 16:
            # Its direct kernel is slower than its GEMM but for some 1×1 layers.
            return ["default", *(["direct"] if (layer.kernel, layer.stride) == (1, 1) else [])]
    return ["default", "winograd23", "no-winograd"]
