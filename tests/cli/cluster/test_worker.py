import pytest

from wgconv import DeviceError
from wgconv.cli.cluster.worker import assigned_adapter


def test_identical_cards_go_by_rays_ids():
    assert [assigned_adapter("abc", [given]) for given in (2, "0", "1")] == ["c", "a", "b"]
    assert assigned_adapter("a", ["GPU-4f1e"]) == "a"
    with pytest.raises(DeviceError, match="GPU 3"):
        assigned_adapter("abc", [3])
