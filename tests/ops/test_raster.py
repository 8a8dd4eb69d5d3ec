import numpy as np
import pytest

from tests.ops.rig import assert_rounded, run, values
from wgconv.ops.raster import Raster, Strided, StridedCopy


def test_later_copies_win_and_the_rest_is_zero(device):
    x, row = values((3, 5)), values((9,), 1)
    transposed = StridedCopy((5, 3), Strided(0, (1, 5)), Strided(8, (7, 1)))
    backwards = StridedCopy((2, 4), Strided(8, (0, -2)), Strided(2, (7, 1)))
    expected = np.zeros((6, 7), np.float32)
    expected[1:, 1:4], expected[:2, 2:6] = x.T, row[:0:-2]
    assert_rounded(run(device, Raster((6, 7), (transposed, backwards)), x, row), expected)


@pytest.mark.parametrize("outside", [Strided(1, (1,)), Strided(2, (-1,)), Strided(0, (2**31,))])
def test_a_copy_stays_inside_both_of_its_tensors(outside):
    inside = Strided(0, (1,))
    for ends in ((outside, inside), (inside, outside)):
        with pytest.raises(ValueError, match="passes the ends"):
            Raster((4,), (StridedCopy((4,), *ends),)).shape((4,))
