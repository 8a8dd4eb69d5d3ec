"""Our kernels are valid Vulkan GLSL, and shaders_wgsl/ holds what they translate to today."""

import shutil

import pytest

from tools.native import glslang
from tools.pipelines import build_on_dawn
from tools.regenerate import SOURCES, TRANSLATIONS, generate, needs_matrices

KERNELS = sorted(SOURCES.glob("*.comp"))
STALE = "shaders_wgsl/ is out of date: run `make regenerate`"

each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda path: path.stem)


def stored(name):
    return (TRANSLATIONS / name).read_text(encoding="utf-8")


@each_kernel
def test_the_translation_is_current(kernel):
    stale = [name for name, text in generate(kernel).items() if stored(name) != text]
    assert not stale, STALE


def test_no_translation_outlives_its_kernel():
    assert {path.stem for path in TRANSLATIONS.iterdir()} == {path.stem for path in KERNELS}, STALE


@pytest.mark.parametrize(
    "kernel", [path for path in KERNELS if not needs_matrices(path)], ids=lambda path: path.stem
)
def test_the_translation_builds_a_pipeline_in_dawn(kernel):
    pytest.importorskip("wgpudawn")
    build_on_dawn(stored(f"{kernel.stem}.wgsl"), stored(f"{kernel.stem}.json"))


@each_kernel
@pytest.mark.skipif(not shutil.which(glslang.PROGRAM), reason="glslang is not installed")
@pytest.mark.parametrize("half", [0, 1])
def test_glslang_accepts_the_kernel(kernel, half):
    assert glslang.compile_file(kernel, {"HALF": half})
