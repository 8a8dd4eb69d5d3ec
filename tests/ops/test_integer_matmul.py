import numpy as np
import pytest

from tests.ops.rig import check
from wgconv.ops.integer_matmul import IntegerMatMul


@pytest.mark.parametrize(
    ("a", "b", "transposed", "dtype"),
    [
        ((2, 1, 5, 7), (3, 7, 8), False, np.int64),
        ((2100, 3), (5, 2100), True, np.int32),
        ((1, 2100), (2100, 1), False, np.int32),
        ((2, 0), (0, 3), False, np.int32),
    ],
)
def test_a_product_of_integers_is_exact_and_wraps(device, a, b, transposed, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-(2**62), 2**62, shape).astype(dtype) for shape in (a, b))
    op, wanted = IntegerMatMul(transposed, transposed), a.T @ b.T if transposed else a @ b
    check(device, op, [a, b], wanted)
    np.testing.assert_array_equal(op.compute(a, b), wanted, strict=True)
