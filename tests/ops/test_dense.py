"""Products with a constant matrix, which run as convolutions."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ops import rig
from wgconv.ir import Constant
from wgconv.ops.elementwise import Argument, call
from wgconv.ops.elementwise.expression import evaluate
from wgconv.ops.matmul import MatMul

X, FIRST, SECOND = (Argument(index) for index in range(3))
BIASED = call("add", FIRST, X)
EPILOGUES = {
    "a bias, then a residual": (call("add", call("relu", BIASED), SECOND), 1),
    "a sum that is used twice": (call("add", call("mul", BIASED, BIASED), SECOND), 1),
    "a bias that is used again": (call("add", call("mul", BIASED, FIRST), SECOND), 2),
    "a product that is used again": (call("add", call("mul", BIASED, X), SECOND), 2),
    "a scale": (call("add", call("mul", X, FIRST), SECOND), 2),
}


def run(device, op, x, constants, others=(), storage=rig.ROW_MAJOR):
    """The recorder, and the result of `op(x, *constants, *others)`."""
    recorder = rig.Recorder(device)
    known = [replace(recorder.operand(c, storage), constant=Constant.of(c)) for c in constants]
    inputs = [recorder.operand(x, storage), *known, *(recorder.operand(o, storage) for o in others)]
    result = recorder.result(op.shape(*(each.shape for each in inputs)), storage)
    op.emit(recorder, inputs, result)
    return recorder, recorder.read(result)


@pytest.mark.parametrize("storage", [rig.ROW_MAJOR, rig.ROW_MAJOR_HALF], ids=rig.storage_name)
@pytest.mark.parametrize("transposed", [False, True])
def test_a_constant_matrix_is_packed_for_a_convolution(device, storage, transposed):
    x, weight = rig.values((2, 3, 5, 20)), rig.values((1, 20, 12), 1)
    stored = weight.swapaxes(1, 2) if transposed else weight
    recorder, got = run(device, MatMul(transpose_b=transposed), x, [stored], storage=storage)
    assert recorder.shaders[0].startswith("conv_")
    rig.assert_rounded(got, x @ weight)


@pytest.mark.parametrize("kind", EPILOGUES)
def test_a_bias_leaves_the_epilogue_only_where_it_is_just_added(device, kind):
    epilogue, operands = EPILOGUES[kind]
    x, weight, row = rig.values((4, 5, 8)), rig.values((8, 12), 1), rig.values(12, 2)
    residual = rig.values((4, 5, 12), 3)
    recorder, got = run(device, MatMul(epilogue=epilogue), x, [weight, row], [residual])
    rig.assert_rounded(got, evaluate(epilogue, [x @ weight, row, residual]))
    assert len(recorder.calls[0].buffers) == 4 + operands


@pytest.mark.parametrize(
    ("x", "weight", "operand"),
    [
        ((16, 7), (7, 8), (8,)),
        ((16, 8), (8, 6), (6,)),
        ((16, 8), (8, 16), (16, 1)),
        ((2, 16, 8), (8, 8), (16, 8)),
        ((2, 16, 8), (2, 8, 8), (8,)),
        ((16, 0), (0, 8), (8,)),
    ],
    ids=str,
)
def test_other_shapes_stay_matrix_products(device, x, weight, operand):
    x, weight, operand = rig.values(x), rig.values(weight, 1), rig.values(operand, 2)
    recorder, got = run(device, MatMul(epilogue=BIASED), x, [weight, operand])
    assert recorder.shaders[0].startswith("matmul_")
    rig.assert_rounded(got, np.matmul(x, weight) + operand)
