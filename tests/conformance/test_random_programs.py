"""A few seeds of each generator. `python -m tools.native.fuzz` runs any number."""

from dataclasses import replace

import pytest

pytest.importorskip("vulkan")

import vulkan

from tools.native.fuzz.check import layout_faults, program_faults
from tools.native.fuzz.layouts import random_layout
from tools.native.fuzz.programs import random_program


def seeds(quick, slow):
    marked = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))
    return [*range(quick), *marked]


def faults(pair, job):
    try:
        return program_faults(pair, job)
    except vulkan.VkErrorUnknown:  # Only the native side raises it.
        pytest.skip("the driver refuses the SPIR-V that this glslang writes for the program")


# These meet faults of NVIDIA's driver that the translator steers around.
DRIVER_TRAPS = [2404, 10202, 12034, 22225, 31600]


@pytest.mark.parametrize("seed", [*seeds(12, 100), *DRIVER_TRAPS])
def test_random_program_gives_native_results(pair, seed):
    assert faults(pair, random_program(seed)) == []


@pytest.mark.parametrize("seed", seeds(12, 100))
def test_random_blocks_are_laid_out_as_natively(pair, seed):
    assert layout_faults(pair, random_layout(seed)) == []


@pytest.mark.parametrize("seed", [1, 3, 11, 13])
def test_64_bit_integers_as_pairs_of_words_give_native_results(pair, seed):
    job = random_program(seed, doubles=False)
    assert job.as_text
    assert "int64_t" in job.source or "64vec" in job.source
    assert faults(pair, replace(job, options=job.options | {"target": "browser"})) == []


def test_a_seed_always_gives_the_same_program():
    assert random_program(5).source == random_program(5).source != random_program(6).source
