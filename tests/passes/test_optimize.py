import math
from dataclasses import replace

import numpy as np
import pytest

from tests.compare import assert_close, noise
from tests.execution.networks import constant, conv, graph_of, network
from wgconv import passes
from wgconv.ir import Constant
from wgconv.ir.printer import format_graph
from wgconv.ops.conv import Conv
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose
from wgconv.ops.normalize import Softmax
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce

SHAPE = (1, 8, 5, 6)
CONV, OTHER = conv(8, 8), conv(8, 8, seed=1)
CHANNELS, COLUMNS = constant(noise(8, 1, 1) + 4), constant(noise(6))
MATRIX = constant(noise(6, 6))


def norm(add, x):
    return add("add", add("mul", x, CHANNELS), CHANNELS)


def residual_block(add, x):
    y = add("relu", norm(add, add(CONV, x)))
    return add("relu", add("add", norm(add, add(OTHER, y)), x))


def arithmetic_by_channel(add, x):
    y = add("div", add("mul", CHANNELS, add(CONV, x)), 3)
    return add("add", add("sub", y, CHANNELS), constant(noise(1, 8, 1, 1)))


def gated(*gates):
    def function(add, x):
        gate = y = add(CONV, x)
        for name in gates:
            gate = add(name, gate)
        return add("mul", gate, y)

    return function


def hard_swish(add, x):
    y = add(CONV, x)
    return add("div", add("mul", y, add("clip", add("add", y, 3), 0, 6)), 6)


def linear_with_gelu(add, x):
    y = add("add", COLUMNS, add(MatMul(), x, MATRIX))
    return add("mul", add("mul", y, add("add", add("erf", add("div", y, math.sqrt(2))), 1)), 0.5)


def linear_with_tanh_gelu(add, x):
    rows = add(MatMul(), add(Reshape((40, 6)), x), MATRIX)
    y = add("add", add(Reshape(SHAPE), rows), COLUMNS)
    inner = add("mul", add("add", y, add("mul", add("pow", y, 3), 0.044715)), 0.7978845608)
    return add("mul", add("mul", y, 0.5), add("add", add("tanh", inner), 1))


def layer_norm(add, x):
    mean = Reduce("mean", (3,))
    centred = add("sub", x, add(mean, x))
    y = add("div", centred, add("sqrt", add("add", add(mean, add("pow", centred, 2)), 1e-5)))
    return add("add", add("mul", y, COLUMNS), COLUMNS)


def own_norm(centring, last=COLUMNS):
    """Its epsilon is outside the root, and its weights come in another order."""

    def function(add, x):
        d = add("sub", x, add(centring, x)) if centring else x
        spread = add("add", add("sqrt", add(Reduce("mean", (3,)), add("pow", d, 2))), 0.1)
        return add("mul", add("sub", CHANNELS, add("div", d, spread)), last or x)

    return function


def softmax(add, x):
    powers = add("exp", add("sub", x, add(Reduce("max", (1,)), x)))
    return add("div", powers, add(Reduce("sum", (1,)), powers))


def rms_norm(add, x):
    root = add("pow", add("add", add(Reduce("mean", (3,)), add("pow", x, 2)), 1e-5), 0.5)
    return add("mul", COLUMNS, add("mul", x, add("reciprocal", root)))


def between_transposes(add, x):
    rows = add(MatMul(), add(Transpose((0, 2, 3, 1)), x), constant(noise(8, 8)))
    y = add(Transpose((0, 3, 1, 2)), add("add", rows, constant(noise(8))))
    return add("add", add("mul", y, CHANNELS), x)


def between_reshapes(add, x):
    y = add("mul", add(Reshape((1, 8, 30)), add(CONV, x)), constant(noise(8, 1)))
    return add(OTHER, add(Reshape(SHAPE), add("relu", y)))


def shuffle(add, x):
    return add(Reshape(SHAPE), add(Transpose((0, 2, 1, 3, 4)), add(Reshape((1, 2, 4, 5, 6)), x)))


def chain_of_five(add, x):
    return add("sigmoid", add("max", add("mul", add("abs", add("sub", x, CHANNELS)), x), COLUMNS))


def squeeze_and_excite(add, x):
    gate = add("sigmoid", add(conv(8, 8, 1), add(Reduce("mean", (2, 3)), x)))
    return add("mul", x, gate)


def many_inputs(add, x):
    for seed in range(9):
        x = add("add", x, constant(noise(6, seed=seed)))
    return x


def cut(add, x, axis, span):
    return add(Slice(tuple(span if at == axis else range(n) for at, n in enumerate(x.shape))), x)


def roll(add, x, axis):
    return add(
        Concat(axis), cut(add, x, axis, range(2, x.shape[axis])), cut(add, x, axis, range(2))
    )


def rotary(first, second):
    def function(add, x):
        turned = add(Concat(3), add("neg", cut(add, x, 3, second)), cut(add, x, 3, first))
        return add("add", add("mul", x, constant(noise(5, 6))), add("mul", turned, add("sin", x)))

    return function


def attention(add, q, k, v):
    scores = add(MatMul(), q, add(Transpose((0, 1, 3, 2)), k))
    return add(MatMul(), add(Softmax((3,)), scores), v)


def grouped_heads(split, repeated):
    def function(add, x):
        shared = add(Reshape(split), cut(add, x, 1, range(2)))
        heads = add(Reshape(SHAPE), add(Expand(repeated), shared))
        return attention(add, x, heads, heads)

    return function


def unequal_projections(add, x):
    q, k, v = (add(MatMul(), x, constant(noise(6, 6, seed=seed))) for seed in range(3))
    return attention(add, add("add", q, COLUMNS), k, add("mul", add("add", COLUMNS, v), 3))


def dense_block(add, x):
    parts = [x]
    for seed in range(4):
        parts.append(add(conv(8 + 4 * seed, 4, seed=seed), add(Concat(1), *parts)))
    return parts[-1]


def pad(*options):
    return lambda add, x: add(CONV, add(Pad((0, 0, 1, 0), (0, 0, 2, 3), *options), x))


CASES = {
    "residual block": (residual_block, "Conv Conv"),
    "arithmetic by channel": (arithmetic_by_channel, "Conv"),
    "two norms": (lambda add, x: add("relu", norm(add, norm(add, x))), "Elementwise"),
    "swish": (gated("sigmoid"), "Conv"),
    "mish": (gated("softplus", "tanh"), "Conv"),
    "hard swish": (hard_swish, "Conv"),
    "prelu": (lambda add, x: add("leaky_relu", add(CONV, x), CHANNELS), "Conv"),
    "added to itself": (lambda add, x: add("add", *[add(CONV, x)] * 2), "Conv"),
    "norm after relu": (lambda add, x: norm(add, add("relu", add(CONV, x))), "Conv"),
    "norm after add": (lambda add, x: norm(add, add("add", add(CONV, x), x)), "Conv"),
    "subtracted from": (lambda add, x: add("sub", CHANNELS, add(CONV, x)), "Conv"),
    "between reshapes": (between_reshapes, "Conv Conv"),
    "channel shuffle": (shuffle, "IndexSelect"),
    "roll": (lambda add, x: roll(add, roll(add, x, 2), 3), "Take"),
    "two rolls of one axis": (lambda add, x: roll(add, roll(add, x, 3), 3), "Take Take"),
    "rotary embedding": (
        rotary(range(3), range(3, 6)),
        "Elementwise Reshape Slice Reshape Elementwise Reshape",
    ),
    "unequal halves": (
        rotary(range(2), range(2, 6)),
        "Slice Elementwise Slice Concat Elementwise",
    ),
    "heads that share keys": (
        grouped_heads((1, 2, 1, 5, 6), (1, 2, 4, 5, 6)),
        "Slice Attention Transpose",
    ),
    "heads that take turns": (
        grouped_heads((1, 1, 2, 5, 6), (1, 4, 2, 5, 6)),
        "Slice Reshape Expand Reshape Attention Transpose",
    ),
    "unequal projections": (
        unequal_projections,
        "MatMul Slice Slice Slice Attention Transpose",
    ),
    "linear with GELU": (linear_with_gelu, "MatMul"),
    "linear with tanh GELU": (linear_with_tanh_gelu, "Reshape MatMul Reshape"),
    "layer norm": (layer_norm, "LayerNorm"),
    "norm of its own": (own_norm(Reduce("mean", (3,))), "FormulaNorm"),
    "RMS norm of its own": (own_norm(None), "FormulaNorm"),
    "centred on another axis": (own_norm(Reduce("mean", (2,))), "Reduce Elementwise FormulaNorm"),
    "norm that reads more": (
        own_norm(Reduce("mean", (3,)), last=None),
        "Reduce Elementwise Elementwise Reduce Elementwise",
    ),
    "softmax": (softmax, "Softmax"),
    "RMS norm": (rms_norm, "LayerNorm"),
    "between transposes": (between_transposes, "Transpose Transpose MatMul Transpose"),
    "chain of five": (chain_of_five, "Elementwise"),
    "broadcast": (
        lambda add, x: add("mul", x, add("exp", add(Reduce("max", (1,)), x))),
        "Reduce Elementwise",
    ),
    "squeeze and excite": (squeeze_and_excite, "Reduce Conv Elementwise"),
    "common subexpression": (lambda add, x: add("mul", add(CONV, x), add(CONV, x)), "Conv"),
    "more inputs than bindings": (many_inputs, "Elementwise Elementwise"),
    "zero pad": (pad(), "Conv"),
    "dead node": (lambda add, x: [add(CONV, x), add("relu", x)][1], "Elementwise"),
    "pad with ones": (pad("constant", 1.0), "Pad Conv"),
    "reflecting pad": (pad("reflect"), "Pad Conv"),
    "read twice": (lambda add, x: add("mul", add(OTHER, y := add(CONV, x)), y), "Conv Conv"),
    "scale by column": (lambda add, x: add("mul", add(CONV, x), COLUMNS), "Conv Elementwise"),
}


@pytest.mark.parametrize(("function", "operators"), CASES.values(), ids=CASES)
def test_the_passes_leave_these_operators_and_the_same_result(
    device, monkeypatch, function, operators
):
    nodes = passes.optimize(graph_of(function, x=SHAPE)).nodes
    assert [type(node.op).__name__ for node in nodes] == operators.split()
    fused = network(function, device=device)(noise(*SHAPE))
    monkeypatch.setattr(passes, "PASSES", ())
    assert_close(fused, network(function, device=device)(noise(*SHAPE)), 1e-5)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_chain_of_elementwise_operators_is_one_dispatch(device, precision):
    before = device.stats.dispatches
    network(chain_of_five, device=device, precision=precision)(noise(*SHAPE))
    assert device.stats.dispatches == before + 1


def test_a_product_with_its_bias_and_gelu_is_one_dispatch(device):
    before = device.stats.dispatches
    network(linear_with_gelu, device=device)(noise(*SHAPE))
    assert device.stats.dispatches == before + 1


def test_a_growing_concatenation_copies_once_for_each_step(device, monkeypatch):
    before = device.stats.dispatches
    fused = network(dense_block, device=device)(noise(*SHAPE))
    convolutions, conversions = 4, 2
    assert device.stats.dispatches - before <= 2 * convolutions + conversions
    monkeypatch.setattr(passes, "PASSES", ())
    assert_close(fused, network(dense_block, device=device)(noise(*SHAPE)), 1e-5)


def test_a_graph_prints_with_its_types_and_epilogues():
    assert format_graph(passes.optimize(graph_of(hard_swish, x=SHAPE))).splitlines() == [
        "%x: float32[1, 8, 5, 6]",
        "%0: float32[1, 8, 5, 6] = Conv(epilogue=div(mul(x0, clip(add(x0, 3.0), 0.0, 6.0)), 6.0), "
        "weight=[8, 8, 3, 3], bias=[8], padding=(1, 1, 1, 1))(%x)",
        "return y=%0",
    ]


def test_an_output_is_not_fused_away(device):
    def both(add, x):
        y = add(CONV, x)
        z = add("relu", y)
        return {"before": y, "after": z, "last": add("neg", z)}

    results = network(both, outputs="before after last", device=device)(noise(*SHAPE))
    assert results["before"].min() < 0
    assert np.array_equal(results["after"], results["before"].clip(0))
    assert np.array_equal(results["last"], -results["after"])


@pytest.mark.parametrize("first", [None, conv(4, 4, 1)], ids=["alone", "after a convolution"])
def test_a_thousand_operators_in_a_row_are_right(device, first):
    def chain(add, x):
        x = add(first, x) if first else x
        for step in range(500):
            x = add("mul", add("add", x, step % 3), -1)
        return x

    wanted = np.zeros((1, 4, 2, 2)) + (first.bias.array()[:, None, None] if first else 0)
    for step in range(500):
        wanted = -(wanted + step % 3)
    assert_close(network(chain, device=device)(np.zeros((1, 4, 2, 2))), wanted, 1e-5)


@pytest.mark.parametrize("divisor", [15, 255, 49])
@pytest.mark.parametrize("last", ["ceil", "floor", "to_int32"])
def test_a_quotient_of_whole_numbers_survives_fusion_and_rounding(device, divisor, last):
    identity = Conv(Constant.of(np.ones((1, 1, 1, 1))))
    whole = np.arange(4000).reshape(1, 1, 40, 100)

    def function(add, x):
        return add(last, add("div", add("add", add(identity, x), divisor), divisor))

    assert np.array_equal(network(function, device=device)(whole * divisor), whole + 1)


def test_fused_arithmetic_rounds_at_each_step(device):
    def function(add, x):
        rounded = add("sub", add("add", x, 2.0**23), 2.0**23)
        return add("mul", add("mul", add("mul", rounded, 2.0**-100), 2.0**100), 2.0**100)

    x = np.float32([0.25, 1.75, 2.5])
    assert np.array_equal(network(function, device=device)(x), np.rint(x) * 2.0**100)


def test_float16_constants_fold_into_a_convolution_in_float32():
    half = constant(noise(8, 1, 1).astype(np.float16))
    plain = replace(CONV, bias=None)
    graph = graph_of(lambda add, x: add("mul", add("add", add(plain, x), half), half), x=SHAPE)
    (node,) = passes.optimize(graph).nodes
    assert_close(node.op.bias.array(), half.constant.array().ravel().astype(float) ** 2, 1e-7)
