import numpy as np
import pytest

from wgconv.runtime.memory import host


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_copy_on_threads_converts_and_keeps_row_major_order(order, monkeypatch):
    monkeypatch.setattr(host, "WORKERS", 3)
    monkeypatch.setattr(host, "_BYTES_PER_WORKER", 64)
    array = np.arange(7 * 11 * 13, dtype=">f8").reshape(7, 11, 13).transpose(order)
    flat = np.empty(800, np.float32)
    host.copy(array, 37, flat, into_array=False)
    np.testing.assert_array_equal(flat, array.ravel()[37:837])
    expected = array.copy()
    expected.reshape(-1)[37:837] *= -1
    host.copy(array, 37, -flat, into_array=True)
    np.testing.assert_array_equal(array, expected)


def test_memory_is_recycled_only_when_no_view_of_it_is_left():
    shape, dtype = (4, 1 << 20), np.dtype("float32")
    first = host.recycled(shape, dtype)
    address, row = first.ctypes.data, first.T[5]
    del first
    second = host.recycled(shape, dtype)
    assert not np.shares_memory(second, row)
    del row
    third = host.recycled(shape, dtype)
    assert third.ctypes.data == address
    assert third.flags.writeable
