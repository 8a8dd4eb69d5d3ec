import onnx
import pytest

from tests.compare import noise
from tests.frontends.onnx import models
from wgconv import DeviceError
from wgconv.cli.cluster.worker import assigned_adapter, read_model_files


def test_identical_cards_go_by_rays_ids():
    assert [assigned_adapter("abc", [given]) for given in (2, "0", "1")] == ["c", "a", "b"]
    assert assigned_adapter("a", ["GPU-4f1e"]) == "a"
    with pytest.raises(DeviceError, match="GPU 3"):
        assigned_adapter("abc", [3])


def test_a_model_travels_with_its_external_weights(tmp_path):
    model = models.parse("(float[4] x) => (float[4] y) { y = Add (x, w) }", 17, w=noise(4))
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    assert list(read_model_files(path)) == ["m.onnx", "m.data"]
