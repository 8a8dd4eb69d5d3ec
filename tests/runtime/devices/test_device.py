import gc
import weakref

import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import SCALE, kernel, scale, sibling


@pytest.mark.parametrize("name", ["max-buffer-size", "max_buffer_size", "maxBufferSize"])
def test_a_limit_is_lowered_under_any_of_its_spellings(device, name):
    limits = wgconv.Device(limits={name: 4096}, engine=device.engine).limits
    assert limits == {**device.limits, "max-buffer-size": 4096}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"limits": {"max-bufer-size": 1024}}, ValueError, "Did you mean 'max-buffer-size'"),
        ({"limits": {"max-buffer-size": 1 << 70}}, ValueError, "max-buffer-size can only be low"),
        ({"limits": {"max-compute-workgroups-per-dimension": 0}}, ValueError, "at least 1"),
        ({"limits": {"max-buffer-size": 1.5}}, TypeError, "max-buffer-size must be an integer"),
        ({"limits": {"min-storage-buffer-offset-alignment": 96}}, ValueError, "power of two"),
        ({"limits": ["max-buffer-size"]}, TypeError, "limits must be a dict"),
        ({"max_submit_ms": 0}, ValueError, "max_submit_ms"),
        ({"max_submit_ms": float("nan")}, ValueError, "max_submit_ms"),
        ({"max_submit_ms": "soon"}, TypeError, "max_submit_ms"),
    ],
)
def test_a_wrong_option_is_named(device, options, error, message):
    with pytest.raises(error, match=message):
        sibling(device, **options)


def test_calls_wait_in_the_queue_until_a_flush_or_a_read(device):
    device = sibling(device, max_submit_ms=1e6)
    x, y = wgconv.tensor(np.ones(8), device), wgconv.zeros(8, device=device)
    double = kernel(SCALE, device)
    for _ in range(5):
        double(x, y, push={"n": 8, "factor": 2}, groups=1)
    assert (device.stats.dispatches, device.stats.submissions) == (5, 0)
    device.flush()
    device.flush()
    assert device.stats.submissions == 1
    double(x, y, push={"n": 8, "factor": 3}, groups=1)
    assert (y.numpy() == 3).all()
    assert device.stats.submissions == 2


def test_many_calls_are_submitted_in_a_few_batches_without_being_asked(device):
    device = sibling(device, max_submit_ms=1e6)
    x = wgconv.zeros(8, device=device)
    for _ in range(1000):
        scale(device)(x, x, 1)
    assert 2 <= device.stats.submissions <= 8


def test_a_wait_that_polls_like_a_gpus_gives_the_same_results(device):
    device = sibling(device)
    device._queue._spins = True
    x = wgconv.tensor(np.ones(8), device)
    for _ in range(3):
        scale(device)(x, x, 2)
        device.flush()
    assert (x.numpy() == 8).all()


def test_bytes_allocated_follows_what_is_alive(device):
    device = sibling(device)
    x = wgconv.zeros(1000, device=device)
    picture = wgconv.image(np.zeros((5, 5, 4), np.uint8), device=device)
    view = x.view(10)
    del x
    assert device.stats.bytes_allocated == 4000 + 100
    del view, picture
    assert (device.stats.bytes_allocated, device.stats.peak_bytes) == (0, 4100)


def test_a_dropped_device_goes_without_a_collection(device):
    gc.disable()
    try:
        dropped = sibling(device)
        x = wgconv.zeros(8, device=dropped)
        kernel(SCALE, dropped)(x, x, push={"n": 8, "factor": 2}, groups=1)
        queue = weakref.ref(dropped._queue)
        del dropped, x
        assert queue() is None
    finally:
        gc.enable()
