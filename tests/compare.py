"""The one comparison of results with a reference, and the data to compare on."""

import numpy as np


def assert_close(got, wanted, tolerance=1e-4):
    """Floats are float32, and within a share of the largest finite value. Others are exact."""
    got = np.asarray(got)
    assert got.shape == wanted.shape
    if wanted.dtype.kind != "f":
        np.testing.assert_array_equal(got, wanted, strict=True)
        return
    assert got.dtype == np.float32
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)
