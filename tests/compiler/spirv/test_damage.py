"""A damaged module is refused with its word offset. `tools.spirv.damage` runs any number."""

import struct
from pathlib import Path

import pytest

import wgconv
from tools.spirv.damage import damaged, outcome, validate
from tools.spirv.programs import compile_source, optimize

SOURCE = (Path(__file__).parents[1] / "cases/switch_fallthrough.comp").read_text()


@pytest.fixture(scope="module")
def binary(needs_glslang):
    return compile_source(SOURCE)


@pytest.mark.parametrize("count", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_a_damaged_module_is_refused_or_gives_valid_wgsl(binary, optimized, count):
    binary = optimize(binary) if optimized else binary
    shaders = [outcome(damaged(binary, seed)) for seed in range(count)]
    assert 0 < shaders.count(None) < count
    for shader in filter(None, shaders):
        validate(shader)


def test_a_module_that_is_cut_short_anywhere_is_refused(binary):
    assert not any(outcome(binary[:size]) for size in range(4, len(binary), 10))


def test_the_offset_is_that_of_the_damaged_instruction(binary):
    with pytest.raises(wgconv.TranslationError, match=r"word 5: .* a length of 0"):
        wgconv.translate(binary[:20] + bytes(4) + binary[24:])


def test_the_bound_on_ids_reserves_no_memory(binary):
    boundless = binary[:12] + struct.pack("<I", 0xFFFFFFFF) + binary[16:]
    assert wgconv.translate(boundless).wgsl == wgconv.translate(binary).wgsl


def test_a_module_past_the_limit_is_refused_unread(binary):
    with pytest.raises(wgconv.TranslationError, match="limit of 8,000,000 bytes"):
        wgconv.translate(binary + bytes(8_000_000))
