"""The variants that Chromium's software adapter cannot take, on native Dawn with all its checks."""

import json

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
