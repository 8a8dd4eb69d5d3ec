import numpy as np
import pytest

from tests.ops.rig import check
from wgconv.ops.search import SearchSorted


@pytest.mark.parametrize("size", [1, 300])
def test_a_search_counts_the_elements_up_to_each_number(device, size):
    x = np.sort(np.random.default_rng(0).integers(0, 280, size)).astype(np.int32)
    wanted = (x <= np.arange(-2, 290)[:, None]).sum(1, dtype=np.int32)
    check(device, SearchSorted(range(-2, 290)), [x], wanted)
