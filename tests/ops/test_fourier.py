import numpy as np
import pytest

from tests.ops.rig import ROW_MAJOR_HALF, assert_rounded, check, run, values
from wgconv.ops.fourier import Dft


def as_parts(z):
    return np.stack([z.real, z.imag], -1)


@pytest.mark.parametrize("length", [1, 7, 40, 400, 1024, 131, 2 * 257])
@pytest.mark.parametrize("inverse", [False, True])
def test_a_transform_of_any_length_cuts_or_pads_its_signal(device, length, inverse):
    x = values((2, 300, 3, 2))
    wanted = (np.fft.ifft if inverse else np.fft.fft)(x @ [1, 1j], length, axis=1)
    check(device, Dft(1, length, inverse), [x], as_parts(wanted))


@pytest.mark.parametrize("length", [30, 45, 262, 263])
def test_a_real_signal_has_half_a_spectrum(device, length):
    x, bins = values((3, length, 1)), values((3, 100, 2))
    check(device, Dft(1, length, one_sided=True), [x], as_parts(np.fft.rfft(x[..., 0])))
    wanted = np.fft.irfft(bins @ [1, 1j], length)[..., None]
    check(device, Dft(1, length, is_inverse=True, one_sided=True), [bins], wanted)


def test_a_long_prime_length_is_right(device):
    x = values((70_001, 2))
    assert_rounded(run(device, Dft(0, len(x)), x), as_parts(np.fft.fft(x @ [1, 1j])))


def test_partial_sums_may_pass_the_range_of_float16(device):
    bins = np.full((512, 2), 60_000.0)
    got = run(device, Dft(0, 512, is_inverse=True), bins, storage=ROW_MAJOR_HALF)
    assert_rounded(got, as_parts(np.fft.ifft(bins @ [1, 1j])))
