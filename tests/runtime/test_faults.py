"""Each of these would abort the process, or give zeros, without its guard."""

from types import SimpleNamespace

import numpy as np
import pytest
import wgpu

import wgconv
from tests.runtime.shaders import DOUBLE, kernel, scale, sibling
from wgconv.errors import OutOfMemoryError
from wgconv.runtime.devices import defaults
from wgconv.runtime.engines import wgpu_native


def lose(device):
    """As a driver's reset does: nothing tells Python."""
    device._engine.lib.wgpuDeviceDestroy(device._engine._device)


def test_a_lost_device_raises_from_everything_and_a_new_one_works(device):
    check_loss(device.engine, lose)


def test_a_device_that_wgpu_py_destroyed_raises_from_everything():
    check_loss("wgpu", lambda device: device.wgpu.destroy())


def check_loss(engine, lose):
    doomed = wgconv.Device(engine=engine)
    x = wgconv.tensor(np.ones(4), doomed)
    image = wgconv.image(np.ones((4, 4), "float32"), device=doomed)
    assert x.numpy().all()
    scale(doomed)(x, x, 2)
    lose(doomed)
    for use in [
        x.numpy,
        image.numpy,
        doomed.flush,
        doomed.wait,
        lambda: scale(doomed)(x, x, 2),
        lambda: x.write(np.ones(4)),
        lambda: wgconv.zeros(4, device=doomed),
    ]:
        with pytest.raises(wgconv.DeviceError, match="the device is lost"):
            use()
    assert wgconv.tensor([1, 2], wgconv.Device(engine=engine)).numpy().tolist() == [1, 2]


def test_the_default_device_is_replaced_once_it_is_lost(device, monkeypatch):
    monkeypatch.setattr(defaults, "_defaults", defaults._Defaults())
    monkeypatch.setenv("WGCONV_ENGINE", device.engine)
    x = wgconv.zeros(4)
    assert x.device.engine == device.engine
    lose(x.device)
    with pytest.raises(wgconv.DeviceError, match="lost"):
        x.numpy()
    assert wgconv.tensor([3]).numpy()[0] == 3


def test_a_destroyed_buffer_is_refused_and_other_work_is_kept(wgpu_device):
    x, y = wgconv.tensor(np.ones(4), wgpu_device), wgconv.tensor(np.ones(4), wgpu_device)
    scale(wgpu_device)(x, x, 2)
    buffer = x.wgpu
    scale(wgpu_device)(x, y, 3)
    buffer.destroy()
    scale(wgpu_device)(y, y, 2)
    with pytest.raises(ValueError, match=r"'source'.*destroyed"):
        scale(wgpu_device)(x, y, 3)
    for use in [x.numpy, lambda: x.write(np.ones(4)), lambda: y.write(x), lambda: x.write(y)]:
        with pytest.raises(wgconv.DeviceError, match="destroyed"):
            use()
    assert (y.numpy() == 12).all()


def test_a_destroyed_texture_is_refused(wgpu_device):
    source, target = (wgconv.image(np.ones((2, 2, 4)), device=wgpu_device) for _ in range(2))
    double = kernel(DOUBLE, wgpu_device)
    double(source, target, groups=(2, 2))
    source.wgpu.destroy()
    for use in [lambda: double(source, target, groups=(2, 2)), source.numpy]:
        with pytest.raises(wgconv.DeviceError, match="destroyed"):
            use()
    assert (target.numpy() == 2).all()


def test_a_mapped_buffer_is_refused_until_it_is_unmapped(wgpu_device):
    buffer = wgpu_device.wgpu.create_buffer(
        size=16, usage="STORAGE|COPY_SRC", mapped_at_creation=True
    )
    buffer.write_mapped(np.ones(4, "float32"))
    x = wgconv.Tensor.from_wgpu(buffer, 4, "float32", wgpu_device)
    for use in [x.numpy, lambda: scale(wgpu_device)(x, x, 2)]:
        with pytest.raises(ValueError, match="is mapped"):
            use()
    buffer.unmap()
    scale(wgpu_device)(x, x, 2)
    assert (x.numpy() == 2).all()


def fail(device, monkeypatch, function, times):
    """Have the engine report exhausted memory, in its way, from the next calls of a function."""
    failures = iter(range(times))
    if device.engine == "wgpu":
        owner, real = wgpu_native.checked, getattr(wgpu_native.checked, function)
    else:
        from wgconv.runtime.engines import dawn

        owner = SimpleNamespace(**{name: getattr(dawn.lib, name) for name in dir(dawn.lib)})
        real = getattr(owner, function)
        monkeypatch.setattr(dawn, "lib", owner)

    def exhausted(*arguments):
        if next(failures, None) is None:
            return real(*arguments)
        if device.engine == "wgpu":
            raise wgpu.GPUValidationError(
                f"Caused by:\n  In {function}\n    Not enough memory left."
            )
        dawn._on_error(None, owner.WGPUErrorType_OutOfMemory, SimpleNamespace(length=0))
        return real(*arguments)

    monkeypatch.setattr(owner, function, exhausted)


def test_exhausted_memory_raises_and_the_device_goes_on(device, monkeypatch):
    fail(device, monkeypatch, "wgpuDeviceCreateBuffer", 2)
    with pytest.raises(wgconv.DeviceError, match="4,000 bytes: the device is out of memory"):
        wgconv.zeros(1000, device=device)
    assert wgconv.tensor([5], device).numpy()[0] == 5


def test_spare_buffers_are_given_up_before_an_allocation_fails(device, monkeypatch):
    device = sibling(device)
    wgconv.zeros(1000, device=device)
    assert device.stats.bytes_cached == 4000
    fail(device, monkeypatch, "wgpuDeviceCreateBuffer", 1)
    x = wgconv.zeros(10, device=device)
    assert (x.nbytes, device.stats.bytes_cached) == (40, 0)


@pytest.mark.slow
def test_a_gpu_that_is_really_full_raises_and_goes_on(device):
    if device.adapter.kind != "discrete GPU":
        pytest.skip("this adapter's memory is the host's")
    device, held = sibling(device), []
    x, size = wgconv.tensor([5], device), min(1 << 30, device.limits["max-buffer-size"])
    with pytest.raises(OutOfMemoryError):
        for _ in range(1000):
            held.append(wgconv.zeros(size, "uint8", device))
    held.clear()
    assert not wgconv.zeros(size, "uint8", device).view(4).numpy().any()
    assert x.numpy()[0] == 5


def test_queued_work_that_fails_never_comes_back_as_zeros(device, monkeypatch):
    device = sibling(device)
    x, y = wgconv.tensor(np.ones(4), device), wgconv.zeros(4, device=device)
    scale(device)(x, y, 2)
    fail(device, monkeypatch, "wgpuCommandEncoderFinish", 1)
    with pytest.raises(OutOfMemoryError):
        y.numpy()
    assert y.numpy().tolist() == [2] * 4


def test_memory_that_tensors_give_back_serves_a_smaller_attempt(device, limit_memory):
    device = sibling(device)
    limit_memory(device, 1 << 20)
    x = wgconv.zeros(700_000, "uint8", device)
    with pytest.raises(OutOfMemoryError):
        wgconv.zeros(600_000, "uint8", device)
    del x
    assert not wgconv.zeros(600_000, "uint8", device).numpy().any()


@pytest.mark.parametrize("after_submitting", [False, True])
def test_ctrl_c_around_a_submission_leaves_each_queued_call_to_run_once(
    device, monkeypatch, after_submitting
):
    own = sibling(device)
    x = wgconv.tensor(np.ones(4), own)
    for _ in range(2):
        scale(own)(x, x, 2)
    submit = own._engine.submit

    def interrupted(recording):
        if after_submitting:
            submit(recording)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(own._engine, "submit", interrupted)
        own.flush()
    assert x.numpy().tolist() == [4] * 4


def test_a_destroyed_device_cannot_be_adopted(wgpu_device):
    gpu = wgpu_device.wgpu.adapter.request_device_sync()
    gpu.destroy()
    with pytest.raises(wgconv.DeviceError, match="destroyed"):
        wgconv.Device.from_wgpu(gpu)
