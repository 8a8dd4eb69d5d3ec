import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.rig import NHWC4, check, every_storage, shapes, values
from wgconv.ops.pad import Pad

amounts = st.tuples(*[st.sampled_from([0, 0, 1, 2, 7])] * 4)


@every_storage
@given(
    shapes(largest=6), amounts, amounts, st.sampled_from(["constant", "reflect", "edge", "wrap"])
)
def test_padding_agrees_with_numpy(device, storage, shape, before, after, mode):
    x = values(shape)
    fill = {"constant_values": 1.5} if mode == "constant" else {}
    expected = np.pad(x, list(zip(before, after, strict=True)), mode, **fill)
    check(device, Pad(before, after, mode, 1.5), (x,), expected, storage)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_negative_amounts_crop_first(device, mode):
    x = values((1, 6, 5, 7))
    expected = np.pad(x[:, 1:, :-2], ((0, 0), (0, 2), (2, 0), (0, 0)), mode)
    check(device, Pad((0, -1, 2, 0), (0, 2, -2, 0), mode), (x,), expected, NHWC4)


def test_an_empty_tensor_is_padded_to_the_value(device):
    check(device, Pad((1, 0), (2, 0), value=4), (values((0, 3)),), np.full((3, 3), 4.0))


def test_nothing_cannot_be_reflected():
    with pytest.raises(ValueError, match=r"larger tensor than one of shape \(2,\)"):
        Pad((-2,), (3,), "reflect").shape((2,))
