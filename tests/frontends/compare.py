import numpy as np


def assert_close(got, expected, tolerance=1e-4):
    """Equal in shape, and in value to within a share of the largest expected one."""
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)
