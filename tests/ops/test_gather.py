import numpy as np
import pytest

from tests.ops.rig import ROW_MAJOR, ROW_MAJOR_HALF, check, run, storage_name, values
from wgconv.ops.gather import Gather, GatherElements

DATA = {
    "floats": values((5, 4, 8)),
    "int64": np.arange(160).reshape(5, 4, 8) * (2**40 + 1),
    "bool": values((5, 4, 8)) > 0,
}


def indices(shape, size):
    return np.random.default_rng(0).integers(size, size=shape, dtype=np.int32)


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("shape", [(), (3, 4)], ids=str)
def test_gather_is_numpys_take(device, kind, axis, shape):
    data = DATA[kind]
    at = np.asarray(indices(shape, data.shape[axis]))
    check(device, Gather(axis), (data, at), data.take(at, axis))


@pytest.mark.parametrize("storage", [ROW_MAJOR, ROW_MAJOR_HALF], ids=storage_name)
@pytest.mark.parametrize(("axis", "shape"), [(0, (7, 4, 8)), (1, (2, 9, 4)), (2, (5, 3, 5))])
def test_each_element_has_its_own_index(device, storage, axis, shape):
    data = DATA["floats"]
    at = indices(shape, data.shape[axis])
    place = list(np.indices(shape))
    place[axis] = at
    check(device, GatherElements(axis), (data, at), data[tuple(place)], storage)
    assert np.array_equal(GatherElements(axis).compute(data, at), data[tuple(place)])


def test_no_index_reads_outside_the_data(device):
    data = DATA["floats"]
    got = run(device, Gather(0), data, np.int32([-1, 5, 2**31 - 1, -(2**31)]))
    assert np.array_equal(got, data[[0, 4, 4, 0]])
