"""The GLSL front end's programs give native Vulkan's results through SPIR-V too."""

import json
from pathlib import Path

import numpy as np
import pytest

import wgconv
from tests.conformance.harness import FOLDER, faults, job_for
from tools.native.fuzz.check import program_faults
from tools.native.fuzz.programs import random_program
from tools.native.job import Picture
from tools.spirv.branches import random_branches
from tools.spirv.programs import compile_source, optimize

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*.comp"))
PROGRAMS = sorted([*FOLDER.glob("builtins/*.comp"), *FOLDER.glob("language/*.comp")])


def sample(cases, step):
    """Only every so many are in the default run."""
    return [
        pytest.param(
            case, id=getattr(case, "stem", None), marks=[pytest.mark.slow] * bool(n % step)
        )
        for n, case in enumerate(cases)
    ]


@pytest.mark.parametrize("path", sample(CASES, 3))
def test_a_case_gives_the_native_results(path, optimized, device):
    case = json.loads(path.with_suffix(".json").read_text())
    flags = [f"-D{name}={value}" for name, value in case["defines"].items()]
    binary = compile_source(path.read_text(), "--target-env", "vulkan1.1", *flags)
    shader = wgconv.translate(
        optimize(binary) if optimized else binary,
        constants=case["constants"],
        local_size=case.get("local_size"),
    )
    tensors = [
        wgconv.tensor(np.array(each.get("data") or [0] * each["size"], each["dtype"]), device)
        for each in case["buffers"]
    ]
    wgconv.Kernel(shader, device=device)(*tensors, push=case["push"], groups=case["groups"])
    for number, expected in case["expect"].items():
        result = tensors[int(number)].numpy()
        tolerance = case["tolerance"] if result.dtype.kind == "f" else 0
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("path", sample(PROGRAMS, 12))
def test_a_written_program_gives_native_results(pair, path):
    assert faults(pair, job_for(path)) == []


@pytest.mark.parametrize("seed", sample([0, 1, 2, *range(4, 12)], 11))
def test_a_random_program_gives_native_results(pair, seed):
    assert program_faults(pair, random_program(seed)) == []


@pytest.mark.parametrize("seed", sample(range(100), 25))
def test_control_flow_that_glsl_cannot_express_gives_native_results(
    pair, optimized, needs_assembler, seed
):
    job, binary = random_branches(seed)
    assert pair.compare_binary(job, optimize(binary) if optimized else binary).same_bits


def texels(shape, dtype):
    return np.random.default_rng(1).integers(0, 64, shape).astype(dtype)


@pytest.mark.slow
def test_textures_are_sampled_as_natively(pair):
    shapes = (8, 4), (4, 8, 4), (2, 4, 8, 4)
    images = [Picture(texels(shape, np.float16), "linear", "repeat") for shape in shapes]
    images += [Picture(texels((4, 8, 4), np.int32), "nearest", "repeat")]
    assert faults(pair, job_for(FOLDER / "images/sampling.comp", images=images)) == []


def test_storage_images_are_read_and_written_as_natively(pair):
    kinds = [((20, 1), "f4"), ((4, 5, 4), "u1"), ((2, 4, 6, 4), "f4"), ((4, 4, 1), "i4")]
    images = [Picture(texels(*kind)) for kind in [*kinds, ((4, 4, 4), "f2")]]
    assert faults(pair, job_for(FOLDER / "images/storage.comp", images=images)) == []
