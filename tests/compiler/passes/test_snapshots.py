"""For each pass, a shader that needs it and the WGSL that it becomes.

After a deliberate change, rewrite the WGSL with WGCONV_UPDATE_SNAPSHOTS=1 and read the diff.
"""

import os
from pathlib import Path

import pytest

import wgconv
from tools.pipelines import build_on_dawn, build_on_wgpu
from wgconv.compiler.passes import PASSES

SHADERS = sorted((Path(__file__).parent / "snapshots").glob("*.comp"))
TESTED_BY_RUNNING = {
    "bounds_checks",
    "browser",
    "division",
    "cooperative",
    "doubles",
    "int64_pairs",
    "else_if_chains",
    "many_jumps",
}
each_shader = pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)


def test_every_pass_has_a_snapshot():
    passes = {run.__module__.split(".")[-1] for run in PASSES}
    assert passes - {path.stem for path in SHADERS} == TESTED_BY_RUNNING


@each_shader
def test_the_output_is_as_recorded(path):
    wgsl = wgconv.translate_file(path).wgsl
    if os.environ.get("WGCONV_UPDATE_SNAPSHOTS"):
        path.with_suffix(".wgsl").write_text(wgsl)
    assert wgsl == path.with_suffix(".wgsl").read_text()


@each_shader
def test_the_output_builds_on_wgpu_as_it_is(path, device):
    shader = wgconv.translate_file(path)
    build_on_wgpu(shader.wgsl, shader.interface.to_json())


@each_shader
def test_the_output_for_browsers_builds_on_dawn(path):
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate_file(path, target="browser")
    build_on_dawn(shader.wgsl, shader.interface.to_json())
