import numpy as np
import pytest

from tests.ops.rig import STORAGES, Recorder, every_storage, run, values
from wgconv.ir import Layout
from wgconv.ops.convert import Convert

SHAPES = [(1, 3, 17, 19), (2, 1, 3, 4), (2, 8, 1, 1), (2, 21, 9, 31), (1, 256, 5, 7), (1, 1, 1, 1)]


@every_storage
@pytest.mark.parametrize("output", STORAGES, ids=str)
def test_values_survive_any_change_of_layout_and_precision(device, storage, output):
    for shape in SHAPES:
        x = values(shape)
        converted = run(device, Convert(output.layout), x, storage=storage, output=output)
        assert converted.dtype == output.dtype
        np.testing.assert_array_equal(converted, x)


@pytest.mark.parametrize("channels", [3, 256])
def test_a_conversion_is_one_launch_with_an_invocation_for_each_vec4(device, channels):
    recorder = Recorder(device)
    recorder.emit(Convert(Layout.NHWC4), values((1, channels, 32, 32)))
    (call,) = recorder.calls
    assert np.prod(call.groups) * 256 == 32 * 32 * -(-channels // 4)


def test_only_four_axes_can_be_packed():
    with pytest.raises(ValueError, match=r"4 axes, but got shape \(2, 3\)"):
        Convert(Layout.NHWC4).shape((2, 3))
