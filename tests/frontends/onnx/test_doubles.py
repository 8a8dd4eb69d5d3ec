import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.frontends.onnx.models import parse


def model(body, device, result="double", **options):
    text = f"(double[n] x) => ({result}[n] y) {{ {body} }}"
    return wgconv.load(parse(text, one=1.0, zero=0.0), device=device, **options)


@pytest.mark.parametrize(
    ("body", "x", "result"),
    [
        ("t = Add(x, one)  y = Log(t)", [-1 + 1e-16], "double"),
        ("t = Add(x, one)  y = Log(t)", [-1 + 1e-7], "double"),
        ("y = Identity(x)", [1, 1e300], "double"),
        ("y = Log(x)", [1, 1e-60], "double"),
        ("y = Sub(x, one)", [1 + 1e-9], "double"),
        ("t = ReduceMin(x)  y = Sub(x, t)", [1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 30], "double"),
        ("y = Greater(x, zero)", [-1, 1e-60], "bool"),
        ("y = Cast<to=7>(x)", [123456789], "int64"),
        ("y = Exp(x)", [100], "double"),
    ],
)
def test_doubles_that_float32_is_not_enough_for_are_refused(body, x, result, device):
    with pytest.raises(wgconv.ModelError, match="float64 and runs in float32"):
        model(body, device, result)(np.float64(x))


def test_doubles_run_where_what_they_lose_does_not_matter(device):
    x, out = np.array([0.1, -2.3, 1e-60, np.finfo(float).min]), np.empty(4, "f4")
    assert model("y = Exp(x)", device)(x=x, out=out) is out
    assert_close(out, np.exp(x), 1e-6)


def test_doubles_that_round_to_one_float_run_where_their_difference_does_not_matter(device):
    x = np.array([0.1, 0.1 + 1e-12, 0.7])
    assert_close(model("t = ReduceMin(x)  y = Sub(x, t)", device)(x), x - 0.1, 1e-6)


def test_infinite_doubles_may_give_infinities(device):
    assert model("y = Exp(x)", device)(np.array([np.inf, 0])).tolist() == [np.inf, 1]


def test_float32_arrays_get_the_result_of_float32(device):
    assert model("y = Exp(x)", device)(np.float32([100])).tolist() == [np.inf]


def test_random_draws_are_not_taken_for_lost_digits(device):
    y = model("y = Bernoulli(x)", device, seed=1)(np.full(400, 0.3))
    assert 0.2 < y.mean() < 0.4
