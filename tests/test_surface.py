"""Whatever has no underscore must work forever, so a new name is added here on purpose."""

import subprocess
import sys

import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import SCALE, kernel
from wgconv import nn

ON_DEVICE = "device dtype from_wgpu nbytes numpy shape wgpu write"
SURFACES = {
    "Device": (
        lambda device: device,
        "adapter cpu features flush from_wgpu limits max_loop_iterations max_submit_ms name stats "
        "wait wgpu",
    ),
    "Stats": (
        lambda device: device.stats,
        "bytes_allocated bytes_cached dispatches peak_bytes submissions",
    ),
    "Tensor": (
        lambda device: nn.Conv2d(np.ones((1, 1, 1, 1)))(wgconv.zeros((1, 1, 2, 2), device=device)),
        f"{ON_DEVICE} ndim offset size view",
    ),
    "Image": (
        lambda device: wgconv.image(np.ones((2, 4)), device=device),
        f"{ON_DEVICE} address filter format",
    ),
    "Kernel": (lambda device: kernel(SCALE, device), "device local_size shader"),
    "Network": (lambda device: nn.Sequential(), "inputs output_shapes outputs precision profile"),
}


@pytest.mark.parametrize(("make", "names"), SURFACES.values(), ids=SURFACES)
def test_objects_show_only_what_is_meant_to_be_kept(device, make, names):
    assert {name for name in dir(make(device)) if name[0] != "_"} == set(names.split())


def test_the_layers_are_reached_from_the_package_alone():
    subprocess.run([sys.executable, "-c", "import wgconv; wgconv.nn.ReLU()"], check=True)
