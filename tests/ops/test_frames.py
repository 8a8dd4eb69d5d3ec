import numpy as np
import pytest

from tests.ops.rig import check, values
from wgconv.ops.frames import Frames, OverlapAdd


@pytest.mark.parametrize(("length", "step"), [(8, 4), (5, 7), (30, 99)])
def test_frames_are_sliding_windows(device, length, step):
    x = values((2, 30, 2))
    windows = np.lib.stride_tricks.sliding_window_view(x, length, 1)[:, ::step]
    check(device, Frames(1, length, step), [x], windows.swapaxes(2, 3))


@pytest.mark.parametrize(("step", "dilation", "padding"), [(1, 1, 0), (2, 3, 4), (7, 1, 1)])
def test_each_tap_of_each_frame_is_added_at_its_position(device, step, dilation, padding):
    x, padded = values((4, 3, 6)), np.zeros((1, 3, 60))
    for tap, frame in np.ndindex(4, 6):
        padded[0, :, frame * step + tap * dilation] += x[tap, :, frame]
    op = OverlapAdd(2, 0, 30, step, dilation, padding)
    check(device, op, [x], padded[..., padding : padding + 30])
