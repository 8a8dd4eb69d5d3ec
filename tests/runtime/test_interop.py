"""Living inside a program that uses wgpu-py itself."""

import numpy as np
import pytest
import wgpu

import wgconv
from tests.runtime.shaders import DOUBLE, kernel, scale

ALL = "STORAGE|COPY_SRC|COPY_DST"


@pytest.fixture(scope="module")
def gpu(wgpu_device):
    return wgpu_device.wgpu.adapter.request_device_sync()


@pytest.fixture(scope="module")
def adopted(gpu):
    return wgconv.Device.from_wgpu(gpu)


def adopt(adopted, usage=ALL):
    buffer = adopted.wgpu.create_buffer_with_data(data=np.ones(4, "float32"), usage=usage)
    return buffer, wgconv.Tensor.from_wgpu(buffer, (4,), "float32", adopted)


def read(gpu, buffer):
    return np.frombuffer(gpu.queue.read_buffer(buffer), "float32").tolist()


def test_our_calls_and_the_programs_own_run_in_order_on_its_buffer(gpu, adopted):
    buffer, x = adopt(adopted)
    assert adopted.wgpu is gpu
    assert x.wgpu is buffer
    scale(adopted)(x, x, 2)
    assert read(gpu, buffer) == [2] * 4
    scale(adopted)(x, x, 2)
    gpu.queue.write_buffer(buffer, 0, np.float32([7]))
    scale(adopted)(x, wgconv.Tensor.from_wgpu(buffer, 4, "float32", adopted), 10)
    assert x.numpy().tolist() == [70, 40, 40, 40]


def test_a_buffer_that_was_handed_out_has_the_results_and_outlives_its_tensor(gpu, adopted):
    x = wgconv.tensor(np.ones(4), adopted)
    scale(adopted)(x, x, 3)
    buffer = x.wgpu
    assert read(gpu, buffer) == [3] * 4
    scale(adopted)(x, x, 3)
    del x
    wgconv.tensor(wgconv.zeros(4, device=adopted)).numpy()
    assert read(gpu, buffer) == [9] * 4


def test_a_texture_is_adopted_and_handed_back(gpu, adopted):
    usage = "STORAGE_BINDING|COPY_SRC"
    texture = gpu.create_texture(size=(3, 2, 1), format="rgba32float", usage=usage)
    target = wgconv.Image.from_wgpu(texture, adopted)
    source = wgconv.image(np.ones((2, 3, 4), "float32"), device=adopted)
    kernel(DOUBLE, adopted)(source, target, groups=(3, 2))
    texels = gpu.queue.read_texture({"texture": texture}, {"bytes_per_row": 48}, (3, 2, 1))
    assert (np.frombuffer(texels, "float32") == 2).all()
    assert (target.shape, target.wgpu) == ((2, 3, 4), texture)
    assert isinstance(source.wgpu, wgpu.GPUTexture)
    with pytest.raises(ValueError, match=r"'source'.*TEXTURE_BINDING"):
        kernel(DOUBLE, adopted)(target, source, groups=1)


def test_what_cannot_be_adopted_is_named(wgpu_device, gpu, adopted):
    buffer, _ = adopt(adopted)
    with pytest.raises(ValueError, match="buffer belongs to another device"):
        wgconv.Tensor.from_wgpu(buffer, 4, "float32", wgpu_device)
    with pytest.raises(ValueError, match="needs 20 bytes, and there are 16"):
        wgconv.Tensor.from_wgpu(buffer, 5, "float32", adopted)
    with pytest.raises(TypeError, match="buffer must be"):
        wgconv.Tensor.from_wgpu(b"", 0, "float32", adopted)
    with pytest.raises(TypeError, match="texture must be"):
        wgconv.Image.from_wgpu(buffer, adopted)
    with pytest.raises(TypeError, match="gpu_device must be"):
        wgconv.Device.from_wgpu(gpu.adapter)


def test_a_dawn_device_shares_nothing_with_wgpu_py(dawn_device, adopted):
    buffer, _ = adopt(adopted)
    for share in [
        lambda: dawn_device.wgpu,
        lambda: wgconv.zeros(4, device=dawn_device).wgpu,
        lambda: wgconv.image(np.ones((2, 4)), device=dawn_device).wgpu,
        lambda: wgconv.Tensor.from_wgpu(buffer, 4, "float32", dawn_device),
    ]:
        with pytest.raises(wgconv.DeviceError, match='engine="wgpu"'):
            share()


def test_a_missing_usage_is_named(adopted):
    _, x = adopt(adopted, "VERTEX")
    for usage, use in [
        ("STORAGE", lambda: scale(adopted)(x, x, 1)),
        ("COPY_SRC", x.numpy),
        ("COPY_DST", lambda: x.write(np.ones(4))),
    ]:
        with pytest.raises(ValueError, match=f"without the usage {usage}"):
            use()
