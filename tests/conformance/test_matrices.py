"""Cooperative matrices on Dawn, against native Vulkan."""

import numpy as np
import pytest

import wgconv
from tests.conformance.harness import FOLDER
from tools.native.job import Job
from tools.native.native_run import run_native
from tools.native.translated_run import TranslatedRun
from wgconv.compiler import Capabilities, variant

PROGRAMS = sorted(FOLDER.glob("matrices/*.comp"))


def constants_for(adapter, operand, results):
    shapes = {(s.m, s.n, s.k, s.result) for s in adapter.matrix_shapes if s.operand == operand}
    for m, n, k, _ in sorted(shapes, reverse=True):
        if all((m, n, k, result) in shapes for result in results):
            return {"M": m, "N": n, "K": k}
    pytest.skip(f"{adapter.name} has no matrices of {operand}")


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_gives_native_results(pair, dawn_device, path):
    adapter = dawn_device.adapter
    kinds = ("i8", ["i32"]) if path.stem == "bytes" else ("f16", ["f16", "f32"])
    halves = np.random.default_rng(0).integers(-4, 5, 4096).astype(np.float16)
    job = Job(
        path.read_text(),
        [halves, np.zeros(16384, np.float32), np.zeros(2048, np.int32)],
        constants=constants_for(adapter, *kinds),
        local_size=(adapter.subgroup_sizes[1], 2, 1),
        include_dirs=[path.parent],
        options={"target": "dawn"},
    )
    native = run_native(pair.vulkan, job)
    translated = TranslatedRun(dawn_device, job)
    translated.dispatch()
    assert native[2].any()
    for index, want in native.items():
        np.testing.assert_array_equal(translated.output(index), want)


@pytest.mark.parametrize("target", ["wgpu", "browser"])
def test_other_targets_name_the_way_that_works(target):
    with pytest.raises(wgconv.TranslationError, match=r'cooperative matrices.*target="dawn"'):
        wgconv.translate_file(PROGRAMS[0], target=target)


def test_a_wgpu_device_names_the_way_that_works(device):
    if device.engine == "dawn":
        pytest.skip("the device under test is Dawn's")
    shader = wgconv.translate_file(PROGRAMS[0], target="dawn", local_size=(32, 2, 1))
    with pytest.raises(wgconv.Error, match='engine="dawn"'):
        wgconv.Kernel(shader, device=device)


def test_loads_products_and_stores_need_no_helper_and_no_shared_memory_of_their_own():
    shader = wgconv.translate_file(FOLDER / "matrices/products.comp", target="dawn")
    shader = variant(shader, capabilities=Capabilities.preset("dawn"), fold_defaults=True)
    assert shader.wgsl.count("fn ") == 2  # main and see
    assert shader.wgsl.count("var<workgroup>") == 1
    assert "chromium-experimental-subgroup-matrix" in shader.interface.features
