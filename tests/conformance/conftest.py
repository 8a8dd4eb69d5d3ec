import pytest

from tools.native import glslang


@pytest.fixture(scope="session")
def pair(device):
    """The adapter under test, opened natively as well."""
    pytest.importorskip("vulkan")
    if not glslang.available():
        pytest.skip(f"{glslang.PROGRAM} is not installed")
    from tools.native.compare import Pair

    opened = Pair(device)
    yield opened
    opened.vulkan.close()
