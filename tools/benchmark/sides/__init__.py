"""The runtimes that are compared, and the settings that are tried for each.

A side's module is imported only in a worker process, and has two functions:

    describe(adapter) -> str                    its version and its device
    load(model, precision, setting, adapter)    a function from the input array to the output array
"""

from itertools import product

from tools.benchmark.cases import Case, LayerCase

MODULES = {
    "wgconv": "ours",
    "ncnn": "ncnn_vulkan",
    "onnxruntime": "onnxruntime_webgpu",
    "cudnn": "cudnn",
    "seed": "seed",
}


def settings(side: str, case: Case, autotune: bool) -> list[str]:
    """Each setting is a few words, which the side's `load` understands."""
    match side:
        case "wgconv":
            return ["autotune" if autotune else "default"]
        case "ncnn":
            sums = ["", "fp32-sums"] if case.precision == "fp16" else [""]
            return [" ".join(words).strip() for words in product(_ncnn_algorithms(case), sums)]
        case "onnxruntime":
            return ["NHWC", "NHWC capture", "NCHW capture"]
        case "cudnn":
            return ["NCHW", "NHWC"]
    return ["default"]


def _ncnn_algorithms(case: Case) -> list[str]:
    """Those of its switches that change what runs: it ignores the others."""
    if isinstance(case, LayerCase):
        layer = case.geometry
        if layer.groups > 1:
            return ["default"]
        if (layer.kernel, layer.stride, layer.dilation) != (3, 1, 1) or layer.inputs < 16:
            return ["default", "direct"]
    return ["default", "winograd23", "no-winograd"]
