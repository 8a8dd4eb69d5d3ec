"""The runtime's tests run on each engine, unless they ask for `wgpu_device` or `dawn_device`."""

from pathlib import Path

import pytest

import wgconv
from wgconv.runtime import ENGINES


@pytest.fixture(scope="session")
def wgpu_device():
    return wgconv.Device(engine="wgpu")


@pytest.fixture(scope="session", params=ENGINES)
def device(request):
    return request.getfixturevalue(f"{request.param}_device")


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.filterwarnings("ignore:.*has loops:RuntimeWarning"))
