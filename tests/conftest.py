"""Options and fixtures of the whole suite."""

import functools
import os
import shutil
import signal
import tempfile
import weakref
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import wgconv
from wgconv import passes
from wgconv.errors import OutOfMemoryError
from wgconv.ir.verifier import verify
from wgconv.runtime import adapters, choose_adapter

# Importing onnxruntime would otherwise send usage statistics.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

ROOT = Path(__file__).resolve().parent.parent
_MAPPABLE = 0b11  # MAP_READ and MAP_WRITE: such buffers are in the host's memory.

# The first example of a shape compiles a pipeline, so no example's time says anything.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "explore", settings.get_profile("seeded"), derandomize=False, max_examples=500
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--adapter", metavar="NAME", help="part of the name of the adapter to test on")
    parser.addoption("--engine", metavar="NAME", help="the engine of default devices: wgpu or dawn")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    # A shell's background jobs ignore Ctrl-C, which some tests press.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Set in the environment, so that default devices and child processes follow too.
    if adapter := config.getoption("--adapter"):
        os.environ["WGCONV_DEVICE"] = adapter
    if engine := config.getoption("--engine"):
        os.environ["WGCONV_ENGINE"] = engine
    cache = tempfile.mkdtemp(prefix="wgconv-cache-")
    os.environ["WGCONV_CACHE_DIR"] = cache
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--slow") or "slow" in config.getoption("markexpr"):
        return
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
    items[:] = [i for i in items if not i.get_closest_marker("slow")]


@pytest.fixture(scope="session", autouse=True)
def verified_passes():
    """Every graph is verified before and after each pass."""

    def verified(run):
        @functools.wraps(run)
        def checked(graph):
            verify(graph)
            result = run(graph)
            verify(result)
            return result

        return checked

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "PASSES", tuple(map(verified, passes.PASSES)))
        yield


@pytest.fixture(scope="session")
def device():
    """One device for all tests, on a Vulkan adapter. Without one, tests fail and do not skip."""
    try:
        device = wgconv.Device()
    except wgconv.DeviceError as error:
        pytest.fail(f"{error}\n`make test` brings in a software driver.", pytrace=False)
    if device.adapter.backend != "Vulkan" and not os.environ.get("WGCONV_DEVICE"):
        pytest.fail(f"no Vulkan adapter; to test on {device.name}, name it with --adapter")
    return device


@pytest.fixture(scope="session")
def dawn_device():
    """One device on Dawn. Tests skip where it is not installed, or cannot drive the adapter."""
    pytest.importorskip("wgpudawn")
    chosen = choose_adapter()
    if not any(one.index == chosen.index for one in adapters(engine="dawn")):
        pytest.skip(f"Dawn cannot drive {chosen.name} with {chosen.driver}")
    return wgconv.Device(engine="dawn")


@pytest.fixture(scope="session")
def matrix_device(dawn_device):
    """One device with cooperative matrices. Tests skip where the adapter has none."""
    if not dawn_device.adapter.matrix_shapes:
        pytest.skip(f"{dawn_device.name} has no cooperative matrices")
    return dawn_device


@pytest.fixture
def limit_memory(monkeypatch):
    """`limit_memory(device, size)`: its driver has only so many more bytes of device memory."""

    def limit(device, size):
        create, live = device._engine.create_buffer, weakref.WeakKeyDictionary()

        def create_or_fail(wanted, usage):
            if not usage & _MAPPABLE and sum(live.values()) + wanted > size:
                raise OutOfMemoryError(f"cannot allocate {wanted:,} bytes")
            buffer = create(wanted, usage)
            live[buffer] = 0 if usage & _MAPPABLE else wanted
            return buffer

        monkeypatch.setattr(device._engine, "create_buffer", create_or_fail)

    return limit


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's shaders, which is kept outside the repository."""
    folder = Path(os.environ.get("WGCONV_SHARED") or ROOT.parent / "shared")
    if not (folder / "seeds").is_dir():
        pytest.skip(f"needs the upstream seed shaders, and {folder} does not hold them")
    return folder
