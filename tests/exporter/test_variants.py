"""The variants that Chromium's software adapter cannot take, on native Dawn with all its checks."""

import json

import numpy as np
import pytest

import wgconv
from tests.browser import networks
from tests.compare import assert_close, noise

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 3e-3)])
def test_every_variant_agrees_with_python(precision, tolerance, dawn_device, tmp_path):
    from tools.browser.replay import Replay, open_adapter

    network = wgconv.nn.Sequential(networks.conv(32, 32), networks.conv(3, 32, 1))
    x = noise(1, 32, 96, 96)
    path = wgconv.export(network, tmp_path, x.shape, precision=precision)
    names = [variant["name"] for variant in json.loads(path.read_bytes())["variants"]]
    assert len(names) > 2
    for name in names:
        assert_close(Replay(path, open_adapter(), name)(x), network(x), tolerance)


def test_paired_weights_are_made_at_load_from_those_that_all_variants_share(dawn_device, tmp_path):
    from tools.browser.replay import Replay, open_adapter

    weight = noise(512, 768) * 2.0 ** -(np.arange(512) % 10)[:, None]
    network, x = wgconv.nn.Linear(weight), noise(1, 200, 768)
    path = wgconv.export(network, tmp_path, x.shape, precision="fp16")
    (program,) = tmp_path.glob("nvidia-f16-*")
    assert len(json.loads(program.read_bytes())["setup"]) == 1
    assert sum(file.stat().st_size for file in tmp_path.glob("weights-*")) < 1.1 * 2 * weight.size
    got, wanted = Replay(path, open_adapter(), "nvidia-f16")(x), network(x)
    largest = np.abs(wanted).max(axis=1)
    assert_close(got / largest, wanted / largest, 3e-3)
