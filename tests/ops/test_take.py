import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.rig import check, every_storage, shapes, values
from wgconv.ops.take import IndexSelect


@every_storage
@given(shapes(), st.integers(0, 3), st.data())
def test_gather_takes_any_positions_on_any_axis(device, storage, shape, axis, data):
    indices = data.draw(st.lists(st.integers(-shape[axis], shape[axis] - 1), min_size=1))
    x = values(shape)
    check(device, IndexSelect(axis, tuple(indices)), (x,), np.take(x, indices, axis), storage)


def test_an_index_out_of_range_is_named():
    with pytest.raises(ValueError, match=r"index -4 .* axis of 3"):
        IndexSelect(0, (0, -4)).shape((3,))
