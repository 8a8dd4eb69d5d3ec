import numpy as np
import pytest

from tests.execution.networks import constant, conv, graph_of, network
from tests.nn.reference import assert_close, noise
from wgconv.ir.constants import Constant
from wgconv.ops.activation import Activation
from wgconv.ops.affine import Affine
from wgconv.ops.binary import Binary
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Reshape, Transpose
from wgconv.ops.pad import Pad
from wgconv.planning import compiled as job

SHAPE = (1, 8, 5, 6)
RELU, ADD, MUL = Activation("relu"), Binary("add"), Binary("mul")
CONV, OTHER = conv(8, 8), conv(8, 8, seed=1)
NORM = Affine(Constant.of(noise(8, seed=5)), Constant.of(noise(8, seed=6)))
CHANNELS = constant(noise(8, 1, 1) + 4)


def residual_block(add, x):
    y = add(RELU, add(NORM, add(CONV, x)))
    return add(RELU, add(ADD, add(NORM, add(OTHER, y)), x))


def arithmetic_by_channel(add, x):
    y = add(Binary("div"), add(MUL, CHANNELS, add(CONV, x)), constant(np.array(3.0)))
    return add(ADD, add(Binary("sub"), y, CHANNELS), constant(noise(1, 8, 1, 1)))


def gated(*gates):
    def function(add, x):
        gate = y = add(CONV, x)
        for op in gates:
            gate = add(op, gate)
        return add(MUL, gate, y)

    return function


def spelled_out_hard_swish(divide_first):
    def function(add, x):
        y, three, six = add(CONV, x), constant(np.array(3.0)), constant(np.array([6.0]))
        gate = add(Activation("clip", 0.0, 6.0), add(ADD, y, three))
        if divide_first:
            return add(MUL, y, add(Binary("div"), gate, six))
        return add(Binary("div"), add(MUL, y, gate), six)

    return function


def read_twice(add, x):
    y = add(CONV, x)
    return add(MUL, add(RELU, y), y)


def between_reshapes(add, x):
    y = add(RELU, add(NORM, add(Reshape((1, 8, 30)), add(CONV, x))))
    return add(OTHER, add(Reshape(SHAPE), y))


def shuffle(add, x):
    return add(Reshape(SHAPE), add(Transpose((0, 2, 1, 3, 4)), add(Reshape((1, 2, 4, 5, 6)), x)))


def dense(add, x):
    return add(RELU, add(ADD, constant(noise(3)), add(MatMul(), x, constant(noise(6, 3)))))


def pad(*options):
    return lambda add, x: add(CONV, add(Pad((0, 0, 1, 0), (0, 0, 2, 3), *options), x))


CASES = {
    "residual block": (residual_block, "Conv Conv"),
    "arithmetic by channel": (arithmetic_by_channel, "Conv"),
    "two norms": (lambda add, x: add(RELU, add(NORM, add(NORM, x))), "Affine"),
    "swish": (gated(Activation("sigmoid")), "Conv"),
    "hard swish": (gated(Activation("hard_sigmoid", 0.2, 0.5)), "Conv"),
    "hard swish divided first": (spelled_out_hard_swish(True), "Conv"),
    "hard swish divided last": (spelled_out_hard_swish(False), "Conv"),
    "scale and shift": (lambda add, x: add(ADD, add(MUL, CHANNELS, x), CHANNELS), "Affine"),
    "mish": (gated(Activation("softplus"), Activation("tanh")), "Conv"),
    "prelu": (lambda add, x: add(Binary("prelu"), add(CONV, x), CHANNELS), "Conv"),
    "between reshapes": (between_reshapes, "Conv Conv"),
    "channel shuffle": (shuffle, "Gather"),
    "dense": (dense, "MatMul"),
    "zero pad": (pad(), "Conv"),
    "dead node": (lambda add, x: [add(CONV, x), add(RELU, x)][1], "Activation"),
    "pad with ones": (pad("constant", 1.0), "Pad Conv"),
    "reflecting pad": (pad("reflect"), "Pad Conv"),
    "read twice": (read_twice, "Conv Activation Binary"),
    "added to itself": (lambda add, x: add(ADD, *[add(CONV, x)] * 2), "Conv Binary"),
    "norm after relu": (lambda add, x: add(NORM, add(RELU, add(CONV, x))), "Conv Affine"),
    "norm after add": (lambda add, x: add(NORM, add(ADD, add(CONV, x), x)), "Conv Affine"),
    "scale by column": (lambda add, x: add(MUL, add(CONV, x), constant(noise(6))), "Conv Binary"),
    "subtracted from": (lambda add, x: add(Binary("sub"), CHANNELS, add(CONV, x)), "Conv Binary"),
}


@pytest.mark.parametrize(("function", "operators"), CASES.values(), ids=CASES)
def test_fusion_leaves_these_operators_and_the_same_result(
    device, monkeypatch, function, operators
):
    nodes = job.optimized(graph_of(function, x=SHAPE)).nodes
    assert [type(node.op).__name__ for node in nodes] == operators.split()
    fused = network(function, device=device)(noise(*SHAPE))
    monkeypatch.setattr(job, "optimized", lambda graph: graph)
    assert_close(fused, network(function, device=device)(noise(*SHAPE)), 1e-5)


def test_an_output_is_not_fused_away(device):
    def both(add, x):
        y = add(CONV, x)
        return {"before": y, "after": add(RELU, y)}

    results = network(both, outputs="before after", device=device)(noise(*SHAPE))
    assert results["before"].min() < 0
    assert np.array_equal(results["after"], results["before"].clip(0))
