import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.ops.rig import check, every_storage, values
from wgconv.ops.lrn import LRN


@every_storage
@pytest.mark.parametrize(("size", "axes"), [(5, (1,)), (4, (1,)), (1, (1,)), (3, (2, 3))])
def test_each_element_is_divided_by_the_squares_around_it(device, storage, size, axes):
    # The squares of these are too large for float16.
    x = values((2, 7, 4, 5)) * 256
    padding = [((size - 1) // 2, size // 2) if axis in axes else (0, 0) for axis in range(4)]
    windows = sliding_window_view(np.pad(x**2, padding), (size,) * len(axes), axes)
    mean = windows.reshape(*x.shape, -1).mean(-1)
    check(device, LRN(size, 1e-4, 0.75, 2, axes), (x,), x / (2 + 1e-4 * mean) ** 0.75, storage)


def test_a_window_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="1 to 16384 elements"):
        LRN(129, 1, 1, 1, (2, 3))


def test_an_even_window_may_reach_further_back(device):
    x = values((2, 7, 4, 5))
    mean = sliding_window_view(np.pad(x**2, [(0, 0), (2, 1), (0, 0), (0, 0)]), 4, 1).mean(-1)
    check(device, LRN(4, 1, 0.75, 2, leans_back=True), (x,), x / (2 + mean) ** 0.75)
