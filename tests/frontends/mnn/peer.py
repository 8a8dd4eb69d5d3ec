"""MNN's converter and its runtime on the CPU. Some models corrupt its heap, so it runs apart."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import _tools
import MNN
import numpy as np


def apart(function, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "MNN", "_tools"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def convert(*arguments):
    _tools.mnnconvert(["convert", *map(str, arguments)])


def calibrate(*paths):
    _tools.mnnquant(["quantize", *map(str, paths)])


def run(path, input_names, output_names, inputs):
    """`inputs` are pairs of an array and its format."""
    expr = MNN.expr
    runtime = MNN.nn.create_runtime_manager(({"backend": 0, "precision": "high", "numThread": 1},))
    runtime.set_external(f"{path}.weight")
    net = MNN.nn.load_module_from_file(
        str(path), input_names, output_names, runtime_manager=runtime
    )
    variables = []
    for array, format in inputs:
        kind = expr.float if array.dtype.kind == "f" else expr.int
        plain = expr.NHWC if format == "NHWC" else expr.NCHW
        variable = expr.const(np.ascontiguousarray(array), array.shape, plain, kind)
        variables.append(expr.convert(variable, getattr(expr, format)))
    results = net.forward(variables)
    plain = [expr.convert(y, expr.NCHW) if y.data_format == expr.NC4HW4 else y for y in results]
    return [np.array(y.read()).reshape(y.shape) for y in plain]
