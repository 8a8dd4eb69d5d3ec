import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wgconv
from tests.runtime.shaders import scale, sibling
from wgconv.runtime import CommandList, empty

DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "float32"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (1,), (7,), (3, 5), (0, 3), (2, 1, 3, 1, 2, 1, 3)])
def test_values_come_back_as_they_went(device, dtype, shape):
    array = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    x = wgconv.tensor(array, device)
    assert (x.shape, x.dtype, x.nbytes) == (array.shape, array.dtype, array.nbytes)
    np.testing.assert_array_equal(x.numpy(), array, strict=True)
    np.testing.assert_array_equal(np.asarray(x), array, strict=True)
    np.testing.assert_array_equal(wgconv.zeros(shape, dtype, device).numpy(), 0 * array)


@pytest.mark.parametrize(
    "values",
    [np.int64([-(2**62) - 1, 3, 5]), np.uint64([2**64 - 1, 0, 1]), np.float64([0.1, 1e300, 2])],
)
def test_wide_values_are_kept_when_that_is_asked_for(device, values):
    x = wgconv.tensor(values, device, narrow=False)
    y = wgconv.zeros(3, values.dtype, device, narrow=False)
    y.write(wgconv.tensor(x))
    np.testing.assert_array_equal(y.numpy(), values, strict=True)
    assert y.view(6, "uint32").view(3, values.dtype).numpy().tolist() == values.tolist()
    assert wgconv.zeros(3, values.dtype, device).dtype.itemsize == 4


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64", "float64"])
def test_every_type_crosses_in_one_exchange_at_any_size(device, dtype):
    arrays = [(np.arange(size) % 3).astype(dtype) for size in (1, 3, 0, 6, 7)]
    tensors = [empty(array.shape, dtype, device) for array in arrays]
    results = CommandList(device, []).exchange(list(zip(tensors, arrays, strict=True)), tensors)
    for result, array in zip(results, arrays, strict=True):
        np.testing.assert_array_equal(result, array, strict=True)


GRID = np.arange(30 * 40).reshape(30, 40)


@pytest.mark.parametrize("largest", [1 << 20, 8192], ids=["at once", "in chunks"])
@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (GRID.astype("float64"), "float32"),
        (GRID.astype(">f4"), "float32"),
        (GRID.astype(">i2"), "int16"),
        (GRID, "int32"),
        (GRID.astype("float32").T[::-1, 1::2], "float32"),
        (np.broadcast_to(np.float16(3), (9, 111)), "float16"),
        (np.frombuffer(bytes(range(255)), "uint8"), "uint8"),
        ([[1.5, 2], [3, 4]], "float32"),
    ],
)
def test_odd_arrays_just_work(device, array, dtype, largest):
    device = sibling(device, limits={"max-buffer-size": largest})
    device._transfers._chunk = largest // 32
    expected = np.array(array, dtype)
    np.testing.assert_array_equal(wgconv.tensor(array, device).numpy(), expected, strict=True)
    target = wgconv.zeros(expected.shape, dtype, device)
    target.write(array)
    np.testing.assert_array_equal(target.numpy(), expected, strict=True)


def test_a_tensor_may_exceed_a_staging_buffer_and_the_binding_limit(device):
    device = sibling(device, limits={"max-storage-buffer-binding-size": 1024})
    array = np.random.default_rng(0).integers(0, 255, (80 << 20) + 3, "uint8")
    assert np.array_equal(wgconv.tensor(array, device).numpy(), array)


def test_staging_buffers_of_unequal_sizes_are_all_used_again(device, monkeypatch):
    device = sibling(device)
    x = wgconv.zeros(device._transfers._chunk + (1 << 20), "uint8", device)
    x.numpy()
    monkeypatch.setattr(device._engine, "create_buffer", lambda *_: pytest.fail("a new buffer"))
    for _ in range(2):
        assert not x.numpy().any()


def test_a_tensor_is_a_copy_and_so_is_its_array(device):
    array = np.ones(4, "float32")
    x = wgconv.tensor(array, device)
    copy = wgconv.tensor(x)
    array[:] = 2
    first = x.numpy()
    x.write(array)
    assert [one.sum() for one in (first, copy.numpy(), x.numpy())] == [4, 4, 8]


def test_zeros_are_zero_on_memory_that_was_used(device):
    for _ in range(3):
        wgconv.tensor(np.ones(100, "float32"), device)
        assert not wgconv.zeros(100, device=device).numpy().any()


def test_a_write_takes_its_place_among_the_queued_calls(device):
    x = wgconv.tensor(np.ones(4), device)
    before, after = wgconv.zeros(4, device=device), wgconv.zeros(4, device=device)
    scale(device)(x, before, 2)
    x.write(np.full(4, 10))
    scale(device)(x, after, 2)
    x.write(before)
    assert [one.numpy()[0] for one in (before, after, x)] == [2, 20, 2]


@given(st.sampled_from(["uint8", "float16", "int32"]), st.data())
def test_a_view_reads_and_writes_its_own_bytes_only(device, dtype, data):
    mirror = np.arange(43, dtype="uint8")
    x = wgconv.tensor(mirror, device)
    itemsize = np.dtype(dtype).itemsize
    count = data.draw(st.integers(0, 43 // itemsize))
    size = count * itemsize
    here, there = (data.draw(st.integers(0, 43 - size)) for _ in range(2))
    view = x.view(count, dtype, here)
    assert view.numpy().tobytes() == mirror[here : here + size].tobytes()

    view.write(x.view(count, dtype, there))
    mirror[here : here + size] = mirror[there : there + size].copy()
    np.testing.assert_array_equal(x.numpy(), mirror)
    view.write(np.ones(count, dtype))
    mirror[here : here + size] = np.ones(count, dtype).view("uint8")
    np.testing.assert_array_equal(x.numpy(), mirror)


def test_views_nest_and_may_leave_one_axis_open(device):
    x = wgconv.tensor(np.arange(24), device)
    assert x.view((-1, 5), offset=16).view(2, offset=4).numpy().tolist() == [5, 6]


def test_a_tensor_is_copied_to_another_without_a_read(device):
    device = sibling(device)
    x, y = wgconv.tensor(np.arange(7, dtype="uint8"), device), wgconv.zeros(7, "uint8", device)
    y.write(x)
    assert device.stats.submissions == 0
    assert y.numpy().tolist() == list(range(7))


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: wgconv.zeros((2, -1)), ValueError, "shape must not be negative"),
        (lambda x: wgconv.zeros(2.5), TypeError, "shape must be integers"),
        (lambda x: wgconv.zeros((1 << 40,) * 2), ValueError, "shape.*max-buffer-size"),
        (lambda x: wgconv.zeros(1 << 50), wgconv.DeviceError, str(4 << 50)),
        (lambda x: wgconv.zeros(2, "complex64"), TypeError, "dtype.*complex64"),
        (lambda x: wgconv.zeros(2, "flaot"), TypeError, "dtype.*flaot"),
        (lambda x: wgconv.zeros(2, device=1.5), TypeError, "device must be"),
        (lambda x: wgconv.tensor(["a"]), TypeError, "array: expected one of"),
        (lambda x: wgconv.tensor([[1], [1, 2]]), ValueError, "array is not an array"),
        (lambda x: wgconv.tensor([1 << 40]), ValueError, "does not fit int32"),
        (lambda x: x.view(5), ValueError, "needs 20 bytes, and there are 16"),
        (lambda x: x.view(1, offset=-4), ValueError, "offset"),
        (lambda x: x.view((-1, 3)), ValueError, "does not divide"),
        (lambda x: x.view(2, "complex64"), TypeError, "dtype"),
        (lambda x: x.write(np.zeros(3)), ValueError, r"expected shape \(4,\), got \(3,\)"),
        (lambda x: x.view(4, "int32").write(np.zeros(4)), TypeError, "int32, got float64"),
        (lambda x: x.write(x.view(4, "int32")), TypeError, "float32, got int32"),
        (lambda x: x.write(wgconv.zeros(4, device=sibling(x.device))), ValueError, "another dev"),
    ],
)
def test_misuse_is_named_and_changes_nothing(device, misuse, error, message):
    x = wgconv.tensor(np.ones(4), device)
    with pytest.raises(error, match=message):
        misuse(x)
    assert x.numpy().tolist() == [1] * 4


@pytest.mark.parametrize(("stored", "out"), [("float32", "int32"), ("int32", "uint8")])
def test_values_are_not_read_into_an_array_that_would_mangle_them(device, stored, out):
    with pytest.raises(TypeError, match=f"out: .* {stored}, got {out}"):
        wgconv.zeros(3, stored, device).numpy(np.empty(3, out))


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64"])
def test_other_libraries_take_a_copy_by_dlpack(device, dtype):
    array = (np.arange(6).reshape(2, 3) % 4).astype(dtype)
    x = wgconv.tensor(array, device, narrow=False)
    np.testing.assert_array_equal(np.from_dlpack(x), array, strict=True)
    with pytest.raises(BufferError, match="without a copy"):
        x.__dlpack__(copy=False)
