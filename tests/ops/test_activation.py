import math

import numpy as np
import pytest

from tests.ops import rig
from wgconv.ir.constants import Constant
from wgconv.ops.activation import FUNCTIONS, Activation

erfc = np.vectorize(math.erfc)


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


EXPECTED = {
    Activation(): lambda x: x,
    Activation("relu"): lambda x: np.maximum(x, 0),
    Activation("leaky_relu", -1.5): lambda x: np.where(x < 0, -1.5 * x, x),
    Activation("clip", -1, 6): lambda x: x.clip(-1, 6),
    Activation("sigmoid"): logistic,
    Activation("hard_sigmoid", 0.25, 0.5): lambda x: (x / 4 + 0.5).clip(0, 1),
    Activation("hard_swish", 0.25, 0.5): lambda x: x * (x / 4 + 0.5).clip(0, 1),
    Activation("swish"): lambda x: x * logistic(x),
    Activation("mish"): lambda x: x * np.tanh(np.logaddexp(0, x)),
    Activation("tanh"): np.tanh,
    Activation("softplus"): lambda x: np.logaddexp(0, x),
    Activation("elu", 1.5, 2): lambda x: 2 * np.where(x < 0, 1.5 * np.expm1(x.clip(max=0)), x),
    Activation("gelu"): lambda x: x * erfc(-x / math.sqrt(2)) / 2,
    Activation("gelu_tanh"): lambda x: (
        x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    ),
    Activation("erf"): np.vectorize(math.erf),
    Activation("softsign"): lambda x: x / (1 + abs(x)),
    Activation("sqrt"): np.sqrt,
    Activation("rsqrt"): lambda x: x**-0.5,
    Activation("square"): np.square,
    Activation("reciprocal"): np.reciprocal,
    Activation("exp"): np.exp,
    Activation("log"): np.log,
    Activation("neg"): np.negative,
    Activation("abs"): np.abs,
    Activation("sign"): np.sign,
    Activation("floor"): np.floor,
    Activation("ceil"): np.ceil,
    Activation("round"): np.rint,
    Activation("trunc"): np.trunc,
    Activation("sin"): np.sin,
    Activation("cos"): np.cos,
}

SIZES = np.concatenate([np.geomspace(1e-6, 1e4, 400), np.arange(0.5, 8, 0.5)])
# Where a function is defined and fits in float32, and where Vulkan states its accuracy.
DOMAINS = {
    **dict.fromkeys(("sqrt", "rsqrt", "log"), (0, 1e4)),
    **dict.fromkeys(("sin", "cos"), (-math.pi, math.pi)),
    "exp": (-1e4, 80),
}


def test_every_function_has_a_reference():
    assert {op.kind for op in EXPECTED} >= set(FUNCTIONS)


@pytest.mark.parametrize("op", EXPECTED, ids=lambda op: op.kind)
def test_a_function_is_right_from_tiny_values_to_ten_thousand(device, op):
    x = np.concatenate([SIZES, -SIZES]).astype(np.float32).astype(float)
    low, high = DOMAINS.get(op.kind, (-1e4, 1e4))
    x = x[(low <= x) & (x <= high)]
    np.testing.assert_allclose(rig.run(device, op, x), EXPECTED[op](x), rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["tanh", "erf", "mish", "elu"])
def test_functions_through_zero_keep_their_digits_near_it(device, kind):
    op = next(op for op in EXPECTED if op.kind == kind)
    x = np.array([-1e-3, -1e-7, 1e-7, 1e-3])
    np.testing.assert_allclose(rig.run(device, op, x), EXPECTED[op](x), rtol=1e-5)


@rig.every_storage
def test_prelu_takes_its_slope_from_the_channel(device, storage):
    x, slopes = rig.values((2, 7, 9, 11)), rig.values(7, 1)
    op = Activation("prelu", slopes=Constant.of(slopes))
    rig.check(device, op, [x], np.where(x < 0, x * slopes[:, None, None], x), storage)


def test_a_function_that_is_not_zero_at_zero_leaves_the_padding_zero(device):
    x = rig.values((1, 5, 3, 3))
    rig.check(device, Activation("sigmoid"), [x], logistic(x), rig.PACKED)


def test_prelu_says_how_many_channels_it_expects():
    with pytest.raises(ValueError, match=r"3 slopes.*\(1, 4, 2, 2\)"):
        Activation("prelu", slopes=Constant.of(np.ones(3))).shape((1, 4, 2, 2))
