import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import kernel, shader
from wgconv.runtime.kernels.local_sizes import LocalSizes

COUNT = """#version 450
layout(binding = 0) buffer Count { uint calls; };
void main() { atomicAdd(calls, 1u); }
"""
BY_ID = COUNT.replace("void main", "layout(local_size_x_id = 0) in;\nvoid main")


def invocations(compiled, **grid):
    calls = wgconv.zeros(1, "uint32", compiled.device)
    compiled(calls, **grid)
    return calls.numpy()[0]


@pytest.mark.parametrize("text", [COUNT, BY_ID], ids=["no size", "size by id"])
def test_a_group_is_one_invocation_as_in_vulkan(device, text):
    compiled = kernel(text, device)
    assert (compiled.local_size, invocations(compiled, groups=(3, 2))) == ((1, 1, 1), 6)


@pytest.mark.parametrize("threads", [(3,), (131,), (1000,), (30, 14, 3)])
def test_a_shader_without_a_size_runs_no_spare_invocation(device, threads):
    assert invocations(kernel(COUNT, device), threads=threads) == np.prod(threads)


@pytest.mark.parametrize(
    ("threads", "size"),
    [((4096, 1, 1), (128, 1, 1)), ((1920, 1080, 1), (16, 8, 1)), ((375, 1, 1), (75, 1, 1))],
)
def test_its_groups_are_still_wide_where_that_divides_the_threads(wgpu_device, threads, size):
    assert LocalSizes(shader(COUNT), {}, None, wgpu_device.limits).for_threads(threads) == size


def test_a_shader_without_a_size_may_use_its_group(device):
    compiled = kernel(COUNT.replace("1u", "gl_WorkGroupID.x + gl_LocalInvocationID.x"), device)
    assert invocations(compiled, groups=5) == invocations(compiled, threads=5) == 10


def test_a_dialect_whose_host_sets_the_size_gets_wide_groups(wgpu_device):
    compiled = wgconv.Kernel(wgconv.translate(BY_ID, dialect="mnn"), device=wgpu_device)
    assert (compiled.local_size, invocations(compiled, groups=1)) == ((128, 1, 1), 128)
