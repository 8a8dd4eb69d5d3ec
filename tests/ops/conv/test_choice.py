from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wgconv.ir import Target
from wgconv.ops.conv import choice, weights
from wgconv.ops.conv.depthwise import Depthwise
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.problem import ConvAxis, ConvProblem
from wgconv.ops.conv.winograd import Winograd


def gpu(invocations=1024, shared=48 << 10):
    limits = {
        "max-compute-invocations-per-workgroup": invocations,
        "max-compute-workgroup-size-x": invocations,
        "max-compute-workgroup-storage-size": shared,
    }
    return Target(False, 132, limits, frozenset(), 1 << 30, None)


def problem(inputs, outputs, side, taps, groups=1):
    axis = ConvAxis(side, side, side, taps, pad=taps // 2)
    return ConvProblem(1, inputs, outputs, groups, axis, axis)


@pytest.mark.parametrize("tile", choice.SHARED_TILES + choice.PAIRED_TILES, ids=repr)
def test_tiles_divide_their_loads_evenly_among_invocations(tile):
    assert tile.threads % tile.step == tile.threads % tile.columns == 0
    assert tile.nx == 1 or tile.nx % 2 == tile.ny % 2 == 0
    assert not tile.transposed or (tile.rows * tile.step, tile.tm % 4) == (4 * tile.threads, 0)


@pytest.mark.parametrize("tile", choice.PAIRED_TILES, ids=repr)
def test_a_slice_takes_whole_runs_that_the_weights_are_scaled_for(tile):
    assert 8 * tile.slice_depth % weights.PAIRED_RUN == 0


def test_products_are_paired_only_where_the_target_and_the_channels_allow():
    def paired(layer, **target):
        algorithms = choice.ranked(layer, replace(gpu(), **target))
        return [getattr(algorithm, "paired", False) for algorithm in algorithms]

    halves = {"half": True, "subnormal_halves": True}
    assert paired(problem(320, 320, 40, 1), **halves)[0]
    assert not any(paired(problem(320, 320, 40, 1)))
    assert not any(paired(problem(324, 320, 40, 1), **halves))
    assert not any(paired(problem(24, 32, 40, 3, groups=2), **halves))


@given(*[st.integers(1, 600)] * 3, st.integers(1, 11), st.integers(1, 4), st.booleans())
def test_a_small_device_gets_only_algorithms_that_fit(inputs, outputs, side, taps, groups, cpu):
    target = replace(gpu(128, 16 << 10), cpu=cpu, max_buffer_bytes=1 << 20)
    layer = problem(inputs * groups, outputs * groups, side, taps, groups)
    algorithms = choice.ranked(layer, target)
    assert algorithms and all(algorithm.fits(layer, target) for algorithm in algorithms)


def test_a_large_3x3_layer_gets_winograd_unless_its_weights_would_not_fit():
    layer = problem(192, 192, 100, 3)
    assert choice.ranked(layer, gpu())[0].out >= 4
    tight = replace(gpu(), max_buffer_bytes=2 << 20)
    assert not any(isinstance(algorithm, Winograd) for algorithm in choice.ranked(layer, tight))


def test_winograd_is_fused_for_few_channels_of_many_pixels_where_registers_allow():
    roomy = replace(gpu(), many_registers=True)
    assert choice.ranked(problem(32, 64, 700, 3), roomy)[0] == FusedWinograd(256)
    assert choice.ranked(problem(32, 32, 700, 3), roomy)[0] == FusedWinograd(128)
    for layer in (problem(32, 64, 20, 3), problem(512, 32, 700, 3)):
        assert not isinstance(choice.ranked(layer, roomy)[0], FusedWinograd)
    for target in (gpu(), replace(roomy, limits=gpu(shared=16 << 10).limits)):
        assert not set(choice.FUSED) & set(choice.ranked(problem(32, 64, 700, 3), target))


def test_few_outputs_get_a_split_depth_and_many_do_not():
    few, many = (choice.ranked(problem(768, 192, side, 1), gpu())[0] for side in (6, 300))
    assert few.tile.slices * few.splits > 1
    assert many.tile.slices * many.splits == 1


def test_depthwise_layers_are_sliced_when_they_are_small_or_their_kernel_is_huge():
    def first(side, taps):
        return choice.ranked(problem(32, 32, side, taps, 32), gpu())[0]

    assert first(8, 3) == first(40, 7) == first(500, 13) == choice.SLICED_DEPTHWISE
    assert (first(8, 2), first(200, 3)) == (Depthwise(1, 1), Depthwise(2, 2))
