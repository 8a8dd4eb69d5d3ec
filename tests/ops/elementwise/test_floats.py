import math

import numpy as np
import pytest

from tests.ops import rig
from wgconv.ir import FLOAT
from wgconv.ops.elementwise import Argument, Elementwise, Immediate, call
from wgconv.ops.elementwise.functions import FUNCTIONS

erfc = np.vectorize(math.erfc)


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


# Each function with its parameters, and a reference that owes nothing to the table.
UNARY = {
    ("relu",): lambda x: np.maximum(x, 0),
    ("clip", -1, 6): lambda x: x.clip(-1, 6),
    ("sigmoid",): logistic,
    ("hard_sigmoid", 0.25, 0.5): lambda x: (x / 4 + 0.5).clip(0, 1),
    ("hard_swish", 0.25, 0.5): lambda x: x * (x / 4 + 0.5).clip(0, 1),
    ("swish",): lambda x: x * logistic(x),
    ("mish",): lambda x: x * np.tanh(np.logaddexp(0, x)),
    ("tanh",): np.tanh,
    ("softplus",): lambda x: np.logaddexp(0, x),
    ("elu", 1.5): lambda x: np.where(x < 0, 1.5 * np.expm1(x.clip(max=0)), x),
    ("gelu",): lambda x: x * erfc(-x / math.sqrt(2)) / 2,
    ("gelu_tanh",): lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    ("erf",): np.vectorize(math.erf),
    ("softsign",): lambda x: x / (1 + abs(x)),
    ("sqrt",): np.sqrt,
    ("rsqrt",): lambda x: x**-0.5,
    ("root_base",): lambda x: x,
    ("square",): np.square,
    ("reciprocal",): np.reciprocal,
    ("exp",): np.exp,
    ("log",): np.log,
    ("neg",): np.negative,
    ("abs",): np.abs,
    ("sign",): np.sign,
    ("floor",): np.floor,
    ("ceil",): np.ceil,
    ("round",): np.rint,
    ("trunc",): np.trunc,
    ("round_to_float16",): lambda x: x.astype(np.float16),
    ("round_to_bfloat16",): lambda x: np.ldexp(np.rint(np.frexp(x)[0] * 256), np.frexp(x)[1] - 8),
    ("sin",): np.sin,
    ("cos",): np.cos,
    ("tan",): np.tan,
    ("asin",): np.arcsin,
    ("acos",): np.arccos,
    ("atan",): np.arctan,
    ("sinh",): np.sinh,
    ("cosh",): np.cosh,
    ("asinh",): np.arcsinh,
    ("acosh",): np.arccosh,
    ("atanh",): np.arctanh,
    ("expm1",): np.expm1,
    ("log1p",): np.log1p,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "leaky_relu": lambda x, slope: np.where(x < 0, x * slope, x),
    "pow": np.power,
    "atan2": np.arctan2,
    "logaddexp": np.logaddexp,
    "fmod": np.fmod,
    "remainder": np.remainder,
    "ieee_remainder": np.vectorize(math.remainder),
    "floor_divide": np.floor_divide,
}

THROUGH_ZERO = ("tanh", "erf", "mish", "expm1", "log1p", "sinh", "asinh", "atanh", "asin", "sin")

SIZES = np.concatenate([np.geomspace(1e-6, 1e4, 400), np.arange(0.5, 8, 0.5)])
# Where a function is defined and fits in float32.
DOMAINS = {
    **dict.fromkeys(("sqrt", "rsqrt", "log"), (0, 1e4)),
    **dict.fromkeys(("exp", "expm1"), (-1e4, 80)),
    **dict.fromkeys(("sinh", "cosh"), (-89, 89)),
}


def unary(name, *parameters):
    return Elementwise(call(name, Argument(0), *map(Immediate.of, parameters)))


def binary(name):
    return Elementwise.of(name, FLOAT, FLOAT)


def test_every_function_from_floats_to_floats_has_a_reference():
    of_floats = {name for name, row in FUNCTIONS.items() if "f" in row.glsl}
    giving_floats = {name for name in of_floats if FUNCTIONS[name].rule(*[FLOAT] * 3) == FLOAT}
    tested_below = {"to_float32", "finite", "round_to_float16", "round_to_bfloat16"}
    assert giving_floats - tested_below <= {name for name, *_ in UNARY} | set(BINARY)


@pytest.mark.parametrize("case", UNARY, ids=lambda case: case[0])
def test_a_function_is_right_from_tiny_values_to_ten_thousand(device, case):
    x = np.concatenate([SIZES, -SIZES]).astype(np.float32).astype(float)
    low, high = DOMAINS.get(case[0], (-1e4, 1e4))
    x = np.append(x[(low <= x) & (x <= high)], np.nan)
    with np.errstate(all="ignore"):
        wanted = UNARY[case](x)
    for got in (rig.run(device, unary(*case), x), unary(*case).compute(x)):
        np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("case", [("elu", 1.5), *((name,) for name in THROUGH_ZERO)], ids=str)
def test_functions_through_zero_keep_their_digits_near_it(device, case):
    x = np.array([-1e-3, -1e-7, 1e-7, 1e-3])
    np.testing.assert_allclose(rig.run(device, unary(*case), x), UNARY[case](x), rtol=1e-5)


@pytest.mark.parametrize("name", BINARY)
def test_each_binary_function_agrees_with_numpy_and_leaves_the_padding_zero(device, name):
    a, b = rig.values((2, 5, 3, 7), 1), rig.values((2, 5, 3, 7), 2)
    a = np.abs(a) if name == "pow" else a
    rig.assert_rounded(rig.run(device, binary(name), a, b, storage=rig.NHWC4), BINARY[name](a, b))
    np.testing.assert_allclose(binary(name).compute(a, b), BINARY[name](a, b), atol=1e-9)


@pytest.mark.parametrize("name", ["fmod", "remainder", "ieee_remainder", "floor_divide"])
def test_division_of_whole_numbers_is_exact(device, name):
    a, b = np.meshgrid(np.arange(-100.0, 100), [-49.0, -7, -2, -1, 1, 2, 3, 6, 10, 41])
    np.testing.assert_array_equal(rig.run(device, binary(name), a, b), BINARY[name](a, b))


def test_every_quotient_is_correctly_rounded(device):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(2, 400_000)) * 2.0 ** rng.integers(-60, 60, (2, 400_000))).astype("f4")
    whole = np.arange(1, 4001, dtype="f4")
    special = np.meshgrid(*[np.float32([0, 1, -3, np.inf, -np.inf, np.nan, 1e30])] * 2)
    a = np.concatenate([a, whole * 255, whole * 15, special[0].ravel()])
    b = np.concatenate([b, 0 * whole + 255, 0 * whole + 15, special[1].ravel()])
    with np.errstate(all="ignore"):
        wanted = a / b
    normal = ~((wanted != 0) & (np.abs(wanted) < np.finfo("f4").tiny))
    np.testing.assert_array_equal(rig.run(device, binary("div"), a, b)[normal], wanted[normal])


@pytest.mark.parametrize("name", ["fmod", "remainder"])
def test_an_infinite_divisor_leaves_a_remainder(device, name):
    a, b = np.meshgrid([-3.0, 0, 3], [-np.inf, np.inf])
    np.testing.assert_array_equal(rig.run(device, binary(name), a, b), BINARY[name](a, b))


def test_whole_powers_and_roots_are_exact(device):
    base, exponent = (each.ravel() for each in np.meshgrid(np.arange(-12.0, 13), np.arange(7.0)))
    base = np.concatenate([base, np.full(200, 2), np.arange(4000) ** 2])
    exponent = np.concatenate([exponent, np.arange(-100, 100), np.full(4000, 0.5)])
    np.testing.assert_array_equal(rig.run(device, binary("pow"), base, exponent), base**exponent)


def test_pow_is_right_for_negative_bases_and_zero(device):
    a, b = np.meshgrid([-3, -1, -0.5, 0, 1, 2], [-3, -2, -0.5, 0, 0.5, 1, 2, 3, 4])
    with np.errstate(all="ignore"):
        expected = a**b
    np.testing.assert_allclose(rig.run(device, binary("pow"), a, b), expected, 1e-5)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("max", np.maximum),
        ("min", np.minimum),
        ("equal", np.equal),
        ("less", np.less),
        ("less_equal", np.less_equal),
        ("greater", np.greater),
        ("greater_equal", np.greater_equal),
    ],
)
def test_comparisons_treat_nan_and_infinity_as_numpy_does(device, name, reference):
    a, b = np.meshgrid(*[[-np.inf, -1, 0, 1e-30, np.inf, np.nan]] * 2)
    rig.assert_rounded(rig.run(device, binary(name), a, b), reference(a, b))


@pytest.mark.parametrize(
    ("name", "reference"), [("isnan", np.isnan), ("isinf", np.isinf), ("to_bool", lambda x: x != 0)]
)
@pytest.mark.parametrize("storage", [rig.ROW_MAJOR, rig.ROW_MAJOR_HALF], ids=rig.storage_name)
def test_nan_and_infinity_are_told_from_numbers(device, name, reference, storage):
    x = np.array([-np.inf, -1, -0.0, 0, 65504, np.inf, np.nan])
    rig.assert_rounded(rig.run(device, unary(name), x, storage=storage), reference(x))


def any_floats(count):
    """Normal numbers of every exponent."""
    bits = np.random.default_rng(count).integers(1 << 23, 255 << 23, count, np.uint32)
    return bits.view(FLOAT) * np.resize(np.float32([1, -1, -1]), count)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sine_and_cosine_are_right_for_angles_of_any_size(device, name):
    x = np.concatenate([any_floats(20_000), np.arange(131_072, dtype=FLOAT), np.float32([np.inf])])
    with np.errstate(invalid="ignore"):
        wanted = UNARY[(name,)](x.astype(float))
    np.testing.assert_allclose(rig.run(device, unary(name), x), wanted, rtol=0, atol=2e-7)


@pytest.mark.parametrize("name", ["fmod", "remainder"])
def test_a_remainder_is_exact_however_large_the_quotient(device, name):
    a, b = any_floats(5000), any_floats(5001)[1:]
    a, b = a[np.abs(b) > 1e-30], b[np.abs(b) > 1e-30]
    np.testing.assert_array_equal(rig.run(device, binary(name), a, b), BINARY[name](a, b))


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_rounding_to_a_narrower_float_goes_to_the_nearest_or_else_the_even(device, name):
    narrow = np.float16 if name == "float16" else pytest.importorskip("ml_dtypes").bfloat16
    with np.errstate(all="ignore"):
        every = np.arange(0x7C01, dtype=np.uint16).view(narrow).astype(float)
        ties = ((every[1:] + every[:-1]) / 2).astype(FLOAT)
        special = np.float32([65519.9, 65520, 3.4e38, np.inf, -np.inf, np.nan])
        x = np.concatenate([any_floats(9000), ties[np.abs(ties) > 1e-37], special])
        wanted = x.astype(narrow).astype(FLOAT)
    op = unary(f"round_to_{name}")
    for got in (rig.run(device, op, x), op.compute(x)):
        np.testing.assert_array_equal(got, wanted)


def test_finite_passes_numbers_on_and_raises_for_the_rest(device):
    x = np.float32([1, -3e38, 0])
    for compute in (unary("finite").compute, lambda x: rig.run(device, unary("finite"), x)):
        np.testing.assert_array_equal(compute(x), x)
        for other in (np.nan, -np.inf):
            with pytest.raises(ValueError, match="NaN or infinite"):
                compute(np.append(x, other))
