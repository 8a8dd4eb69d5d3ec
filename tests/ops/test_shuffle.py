import pytest

from tests.ops.rig import check, every_storage, values
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth


@every_storage
@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize(("channels", "block"), [(3, 4), (8, 2), (1, 3), (5, 3), (3, 1)])
def test_blocks_move_between_channels_and_pixels(device, storage, mode, channels, block):
    deep = values((2, channels * block**2, 3, 5))
    if mode == "DCR":
        wide = deep.reshape(2, block, block, channels, 3, 5).transpose(0, 3, 4, 1, 5, 2)
    else:
        wide = deep.reshape(2, channels, block, block, 3, 5).transpose(0, 1, 4, 2, 5, 3)
    wide = wide.reshape(2, channels, 3 * block, 5 * block)
    check(device, DepthToSpace(block, mode), (deep,), wide, storage)
    check(device, SpaceToDepth(block, mode), (wide,), deep, storage)


def test_sizes_that_do_not_divide_are_named():
    with pytest.raises(ValueError, match="multiple of 4 channels"):
        DepthToSpace(2).shape((1, 6, 2, 2))
    with pytest.raises(ValueError, match="multiples of 2"):
        SpaceToDepth(2).shape((1, 6, 3, 2))
