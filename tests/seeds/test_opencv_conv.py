import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wgconv
from tests.compare import assert_close
from tests.seeds.reference import convolve, tolerance

pytestmark = pytest.mark.filterwarnings("ignore:.*has loops:RuntimeWarning")


@pytest.fixture(scope="module")
def conv(shared, device):
    return wgconv.Kernel(wgconv.translate_file(shared / "seeds/opencv_conv.comp"), device=device)


def pair(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(
    batch=st.integers(1, 3),
    channels=pair(1, 7),
    size=pair(9, 24),
    taps=pair(1, 4),
    stride=pair(1, 3),
    padding=pair(0, 2),
    dilation=pair(1, 2),
    biased=st.booleans(),
    partition=st.integers(1, 4),
)
def test_partitions_queued_one_after_another_make_the_convolution(
    conv, batch, channels, size, taps, stride, padding, dilation, biased, partition
):
    rng = np.random.default_rng(0)
    inputs, outputs = channels
    x = rng.standard_normal((batch, inputs, *size), "float32")
    weight = rng.standard_normal((outputs, inputs, *taps), "float32")
    bias = rng.standard_normal(outputs, "float32")
    expected = convolve(x, weight, bias * biased, stride, padding, dilation)

    pixels = expected[0, 0].size
    push = {"channels": inputs, "batch": batch, "has_bias": int(biased)}
    push |= {"M": pixels, "K": weight[0].size, "N": outputs}
    pairs = {"in": size, "out": expected.shape[2:], "filter": taps}
    for name, (h, w) in (pairs | {"stride": stride, "pad": padding, "dilation": dilation}).items():
        push |= {f"{name}_h": h, f"{name}_w": w}
    tensors = [wgconv.tensor(array, conv.device) for array in (x, bias, weight)]
    y = wgconv.zeros(expected.shape, device=conv.device)
    push["basic_shader_partition_size"] = partition
    for item, part in np.ndindex(batch, -(-outputs // partition)):
        push |= {"basic_shader_batch_idx": item, "basic_shader_partition_idx": part}
        conv(*tensors, y, push=push, threads=(pixels, partition))
    assert_close(y.numpy(), expected, tolerance())
