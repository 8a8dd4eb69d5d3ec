import numpy as np

import wgconv
from tests.frontends.onnx.models import parse


def test_each_call_and_each_node_draws_anew_and_a_seed_repeats_them(device):
    text = """(float[n] x) => (float[n] a, float[n] b, float[9] fixed) {
        a = RandomNormalLike (x)
        b = RandomNormalLike (x)
        fixed = RandomUniform <shape = [9], low = 5.0, high = 6.0, seed = 3.0> ()
    }"""

    def two_calls(seed):
        model = wgconv.load(parse(text), device=device, seed=seed)
        return np.array([list(model(np.zeros(9, np.float32)).values()) for _ in range(2)])

    seeded, unseeded = two_calls(1), two_calls(None)
    np.testing.assert_array_equal(two_calls(1), seeded)
    assert np.unique(seeded).size == seeded.size
    assert (unseeded[:, :2] != two_calls(None)[:, :2]).all()
    np.testing.assert_array_equal(unseeded[:, 2], seeded[:, 2])
    assert (np.floor(seeded[:, 2]) == 5).all()


def test_classes_and_coins_come_with_their_probabilities(device):
    text = """(float[1, 4] logits, float[4, n] p) => (int64[1, 9000] classes, bool[4, n] coins) {
        classes = Multinomial <dtype = 7, sample_size = 9000> (logits)
        coins = Bernoulli <dtype = 9> (p)
    }"""
    p = np.float32([0.1, 0.2, 0.7, 0])
    with np.errstate(divide="ignore"):
        got = wgconv.load(parse(text), device=device, seed=0)(
            np.log(p)[None] + 3, np.tile(p[:, None], 9000)
        )
    for shares in (np.bincount(got["classes"][0], minlength=4) / 9000, got["coins"].mean(1)):
        np.testing.assert_allclose(shares, p, rtol=0.12)
