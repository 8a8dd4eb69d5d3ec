"""Where WGSL has no barrier for a subgroup, one for the workgroup orders its memory."""

import numpy as np
import pytest

import wgconv
from tools.native.job import Job
from tools.native.text_run import TextRun
from tools.pipelines import build_on_dawn

# Each pair of invocations swaps its values, in a number of rounds that differs by subgroup.
SWAPS = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint data[]; };
    shared uint tile[64];
    void main() {
        uint i = gl_LocalInvocationIndex;
        if (i >= 48u) return;
        for (uint turn = 0u; turn < i / 16u; turn++) {
            tile[i] = data[i];
            subgroupBarrier();
            data[i] = tile[i ^ 1u] + 100u;
            subgroupBarrier();
        }
    }"""


@pytest.mark.parametrize("target", ["browser", "dawn"])
def test_every_invocation_reaches_the_barrier_that_stands_for_a_subgroups(target):
    shader = wgconv.translate(SWAPS, target=target)
    assert "storageBarrier();" in shader.wgsl
    assert "workgroupBarrier();" in shader.wgsl
    pytest.importorskip("wgpudawn")
    checked = shader.wgsl.replace("enable chromium_disable_uniformity_analysis;", "")
    build_on_dawn(checked, shader.interface.to_json())


def test_subgroups_may_pass_different_numbers_of_barriers(device):
    i = np.arange(64, dtype=np.uint32)
    run = TextRun(device, Job(SWAPS, [i], options={"target": "browser"}))
    run.dispatch()
    expected = np.choose(i // 16, [i, (i ^ 1) + 100, i + 200, i])
    np.testing.assert_array_equal(run.output(0), expected)
