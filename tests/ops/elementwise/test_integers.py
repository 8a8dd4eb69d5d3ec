"""Integers and booleans, against Python's integers, which never wrap or round."""

import operator

import numpy as np
import pytest

from tests.ops import rig
from wgconv.ir import BOOL, FLOAT, INT64, UnsupportedError
from wgconv.ir.types import INTEGERS
from wgconv.ops.elementwise import Argument, Elementwise, Immediate, call

each_type = pytest.mark.parametrize("dtype", INTEGERS, ids=str)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def power(a, b):
    return pow(a, b, 2**64) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": quotient,
    "fmod": lambda a, b: a - b * quotient(a, b),
    "remainder": operator.mod,
    "pow": power,
    "max": max,
    "min": min,
    "less": operator.lt,
    "equal": operator.eq,
    "greater_equal": operator.ge,
}
UNARY = {"neg": operator.neg, "abs": abs, "sign": lambda a: (a > 0) - (a < 0)}


def samples(dtype):
    limits = np.iinfo(dtype)
    near = [limits.min, limits.min + 1, -100, -7, -1, 0, 1, 2, 7, 100, 30521, 123456789]
    near += [2**32 + 5, -(2**53) - 1, limits.max // 3, limits.max]
    return np.array(sorted({n for n in near if limits.min <= n <= limits.max}), dtype)


def wrapped(numbers, dtype):
    return np.array([n % 2**64 for n in numbers], np.uint64).astype(dtype)


def chosen(calls, dtype, choice):
    """One expression that gives any of several, by the number in an argument, as one pipeline."""
    expression = call(f"to_{dtype}", calls[0])
    for number, each in enumerate(calls[1:], 1):
        picked = call("equal", choice, Immediate.of(number, choice.dtype))
        expression = call("where", picked, call(f"to_{dtype}", each), expression)
    return Elementwise(expression)


@each_type
def test_arithmetic_and_comparisons_are_exact_and_wrap(device, dtype):
    a, b = (side.ravel() for side in np.meshgrid(samples(dtype), samples(dtype)))
    a, b = a[b != 0], b[b != 0]
    x, y = Argument(0, dtype), Argument(1, dtype)
    calls = [call(name, x, y) for name in BINARY] + [call(name, x) for name in UNARY]
    rows = [map(function, a.tolist(), b.tolist()) for function in BINARY.values()]
    rows += [map(function, a.tolist()) for function in UNARY.values()]
    wanted = np.stack([wrapped(row, dtype) for row in rows])
    choice = np.arange(len(calls), dtype=np.int32)[:, None]
    op = chosen(calls, dtype, Argument(2, choice.dtype))
    rig.assert_rounded(rig.run(device, op, a, b, choice), wanted)
    rig.assert_rounded(op.compute(a, b, choice), wanted)


@each_type
def test_a_cast_between_integers_keeps_the_low_bits(device, dtype):
    x, choice = samples(dtype), np.arange(len(INTEGERS) + 1, dtype=np.int32)[:, None]
    calls = [call(f"to_{target}", Argument(0, dtype)) for target in (*INTEGERS, BOOL)]
    wanted = np.stack([x.astype(target).astype(INT64) for target in (*INTEGERS, BOOL)])
    op = chosen(calls, INT64, Argument(1, choice.dtype))
    rig.assert_rounded(rig.run(device, op, x, choice), wanted)


@each_type
def test_a_cast_from_floats_drops_the_fraction_and_one_to_floats_rounds(device, dtype):
    limits, whole = np.iinfo(dtype), samples(dtype)
    x = np.float32([-(2.0**62), -3e9, -100.9, -0.5, 0.99, 126.5, 30521.5, 2.0**31, 4e9, 2.0**63])
    x = x[[limits.min <= int(n) <= limits.max for n in x.tolist()]]
    got = rig.run(device, Elementwise.of(f"to_{dtype}", FLOAT), x)
    rig.assert_rounded(got, wrapped(map(int, x.tolist()), dtype))
    back = rig.run(device, Elementwise.of("to_float32", dtype), whole)
    np.testing.assert_array_equal(back, whole.astype(FLOAT), strict=True)


def test_a_float_beyond_a_byte_wraps_as_it_does_on_the_host(device):
    op, x = Elementwise.of("to_uint8", FLOAT), np.float32([256, 300.5, -1])
    for got in (rig.run(device, op, x), op.compute(x)):
        rig.assert_rounded(got, np.uint8([0, 44, 255]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64], ids=str)
def test_numbers_in_an_expression_are_exact(device, dtype):
    x = samples(dtype)
    for number in (x[0], x[-1]):
        op = Elementwise(call("sub", Argument(0, x.dtype), Immediate.of(int(number), x.dtype)))
        rig.assert_rounded(
            rig.run(device, op, x), wrapped((n - int(number) for n in x.tolist()), dtype)
        )


def test_logic_is_right_on_any_number_of_booleans(device):
    a, b = np.array([False, False, True, True, True]), np.array([False, True, False, True, False])
    cases = {"and": a & b, "or": a | b, "xor": a ^ b, "equal": a == b}
    for name, wanted in cases.items():
        rig.check(device, Elementwise.of(name, BOOL, BOOL), [a, b], wanted)
    rig.check(device, Elementwise.of("not", BOOL), [a], ~a)
    rig.check(device, Elementwise.of("where", BOOL, BOOL, BOOL), [a, b, ~b], a == b)


@pytest.mark.parametrize("name", ["div", "fmod", "remainder"])
def test_division_by_zero_raises(device, name):
    op, a, b = Elementwise.of(name, INT64, INT64), np.int64([1, 2, 3]), np.int64([1, 1, 0])
    for compute in (op.compute, lambda *inputs: rig.run(device, op, *inputs)):
        with pytest.raises(ValueError, match="divided by zero"):
            compute(a, b)


def test_the_padding_of_nhwc4_is_no_divisor(device):
    x = np.arange(1, 7, dtype=np.int32).reshape(1, 3, 2, 1)
    op = Elementwise.of("div", x.dtype, x.dtype)
    rig.assert_rounded(rig.run(device, op, 5 * x, x, storage=rig.NHWC4), 0 * x + 5)


def test_an_index_counts_from_either_end_and_raises_beyond_them(device):
    op = Elementwise(call("wrap_index", Argument(0, INT64), Immediate.of(5, INT64)))
    rig.assert_rounded(rig.run(device, op, np.int64([-5, -1, 0, 4])), np.int32([0, 4, 0, 4]))
    for index in (-6, 5, 2**32 + 1, -(2**63)):
        with pytest.raises(ValueError, match="out of range"):
            rig.run(device, op, np.int64([0, 1, 2, index]))


def test_types_that_do_not_go_together_are_named():
    with pytest.raises(UnsupportedError, match="add does not take float32, int64"):
        Elementwise.of("add", FLOAT, INT64)
    with pytest.raises(UnsupportedError, match="sqrt does not take int64"):
        Elementwise.of("sqrt", INT64)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64], ids=str)
def test_bits_are_combined_and_shifted_out_by_any_count(device, dtype):
    width = np.iinfo(dtype).bits
    counts = np.append(samples(dtype), dtype([width - 1, width]))
    a, b = (side.ravel() for side in np.meshgrid(samples(dtype), counts))
    functions = {
        "bit_and": operator.and_,
        "bit_or": operator.or_,
        "bit_xor": operator.xor,
        "shift_left": lambda a, b: a << (b if 0 <= b < width else width),
        "shift_right": lambda a, b: a >> (b if 0 <= b < width else width),
    }
    x, y = Argument(0, a.dtype), Argument(1, a.dtype)
    calls = [call(name, x, y) for name in functions] + [call("bit_not", x)]
    rows = [wrapped(map(each, a.tolist(), b.tolist()), dtype) for each in functions.values()]
    choice = np.arange(len(calls), dtype=np.int32)[:, None]
    op = chosen(calls, a.dtype, Argument(2, choice.dtype))
    for got in (rig.run(device, op, a, b, choice), op.compute(a, b, choice)):
        rig.assert_rounded(got, np.stack([*rows, ~a]))


def test_a_float_and_its_bits_turn_into_each_other(device):
    x = np.float32([-1.5, 0, np.inf, 3e-20])
    rig.check(device, Elementwise.of("float_to_bits", FLOAT), [x], x.view("u4"))
    rig.check(device, Elementwise.of("bits_to_float", np.dtype("i4")), [x.view("i4")], x)
