import shutil

import pytest

from tools.native import glslang


def _program(name):
    @pytest.fixture(scope="session")
    def installed():
        if shutil.which(name) is None:
            pytest.skip(f"{name} is not installed")

    return installed


needs_glslang = _program(glslang.PROGRAM)
needs_optimizer = _program("spirv-opt")
needs_assembler = _program("spirv-as")


@pytest.fixture(params=["as compiled", "optimized"])
def optimized(request, needs_glslang):
    """Runs a test on glslang's output, and on what spirv-opt -O makes of it."""
    if request.param == "optimized":
        request.getfixturevalue("needs_optimizer")
    return request.param == "optimized"


@pytest.fixture(scope="session")
def native(device):
    """The adapter under test, opened natively as well."""
    pytest.importorskip("vulkan")
    from tools.native.compare import Pair

    opened = Pair(device)
    yield opened
    opened.vulkan.close()


@pytest.fixture
def pair(native, optimized):
    from tools.spirv.pair import SpirvPair

    return SpirvPair(native, optimized)
