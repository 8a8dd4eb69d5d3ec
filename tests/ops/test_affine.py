import numpy as np
import pytest

from tests.ops.rig import check, every_storage, values, weight
from wgconv.ops.activation import Activation
from wgconv.ops.affine import Affine


@every_storage
@pytest.mark.parametrize("shape", [(2, 5, 3, 4), (1, 8, 3, 3), (3, 8), (2, 3, 2, 3, 2)])
def test_each_channel_has_its_own_scale_and_shift(device, storage, shape):
    x, scale, shift = values(shape), weight(shape[1:2], 1), weight(shape[1:2], 2)
    expected = np.moveaxis(np.moveaxis(x, 1, -1) * scale.array() + shift.array(), -1, 1)
    check(device, Affine(scale, shift, Activation("relu")), (x,), expected.clip(0), storage)


def test_a_wrong_number_of_channels_is_named():
    with pytest.raises(ValueError, match=r"\(3,\).*\(1, 4, 2, 2\)"):
        Affine(weight((3,), 0), weight((3,), 0)).shape((1, 4, 2, 2))
