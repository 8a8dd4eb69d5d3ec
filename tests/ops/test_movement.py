import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.rig import NHWC4, ROW_MAJOR, check, every_storage, shapes, values
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose


@every_storage
@given(shapes(largest=5), st.integers(0, 3), st.lists(st.integers(0, 9), min_size=1, max_size=3))
def test_concat_joins_any_sizes_on_any_axis(device, storage, shape, axis, sizes):
    arrays = [values((*shape[:axis], n, *shape[axis + 1 :]), n) for n in [*sizes, shape[axis]]]
    check(device, Concat(axis), arrays, np.concatenate(arrays, axis), storage)


@pytest.mark.parametrize("channels", [(4, 8), (3, 3), (4, 1), (1, 4), (5, 1, 1), (6, 2, 3), (2, 0)])
def test_concat_of_channels_is_right_at_every_alignment(device, channels):
    arrays = [values((2, c, 3, 5), seed) for seed, c in enumerate(channels)]
    check(device, Concat(1), arrays, np.concatenate(arrays, 1), NHWC4)
    mixed = [(ROW_MAJOR, NHWC4)[i % 2] for i in range(len(arrays))]
    check(device, Concat(1), arrays, np.concatenate(arrays, 1), mixed)


@every_storage
@given(shapes(largest=12), st.data())
def test_slices_take_any_steps(device, storage, shape, data):
    slices = tuple(
        data.draw(st.slices(size).filter(lambda s, size=size: range(size)[s])) for size in shape
    )
    x = values(shape)
    ranges = tuple(range(size)[s] for size, s in zip(shape, slices, strict=True))
    check(device, Slice(ranges), (x,), x[slices], storage)


@pytest.mark.parametrize("span", [range(4, 8), range(4, 7), range(3, 11), range(8, 11), range(1)])
def test_a_slice_of_channels_leaves_the_others_behind(device, span):
    x = values((2, 11, 3, 2))
    op = Slice((range(2), span, range(3), range(2)))
    check(device, op, (x,), x[:, span.start : span.stop], NHWC4)


def test_a_step_past_32_bits_takes_one_position(device):
    x = values((5, 3))
    check(device, Slice((range(5)[1 :: 2**63 - 1], range(3))), (x,), x[1:2])


@every_storage
def test_four_axes_transpose_in_every_order(device, storage):
    x = values((2, 7, 4, 21))
    for order in itertools.permutations(range(4)):
        check(device, Transpose(order), (x,), x.transpose(order), storage)


@given(shapes(6, 5), st.permutations(range(6)))
def test_six_axes_transpose(device, shape, order):
    x = values(shape)
    check(device, Transpose(tuple(order)), (x,), x.transpose(order))


@every_storage
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 1, 3, 1), (2, 5, 1, 4)),
        ((1, 6, 1, 1), (3, 3)),
        ((1, 3, 2, 2), (2, 1, 1, 1, 1)),
        ((), (3,)),
    ],
)
def test_expand_broadcasts_both_ways(device, storage, shape, size):
    x = values(shape)
    check(device, Expand(size), (x,), x * np.ones(size), storage)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=6), st.data())
def test_reshape_keeps_the_order_of_elements(device, factors, data):
    def grouped(items):
        cuts = sorted(data.draw(st.lists(st.integers(0, len(items)), max_size=3)))
        return tuple(math.prod(items[a:b]) for a, b in itertools.pairwise([0, *cuts, len(items)]))

    x = values(grouped(factors))
    size = grouped(data.draw(st.permutations(factors)))
    check(device, Reshape(size), (x,), x.reshape(size))


def test_a_part_of_a_reshape_needs_only_its_own_batch_and_channels():
    part = Reshape((4, 6, 35)).tile([(4, 6, 5, 7)], (range(1, 2), range(2, 4), range(8, 15)))
    assert part.inputs == ((range(1, 2), range(2, 4), range(1, 3), range(7)),)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        (Concat(1), [(1, 2, 3), (1, 2, 4)], "differ only on axis 1"),
        (Concat(2), [(1, 2)], "distinct axes"),
        (Slice((range(2, 5),)), [(4,)], r"within \(4,\)"),
        (Transpose((0, 0)), [(2, 2)], "distinct axes"),
        (Expand((3,)), [(2,)], "broadcast"),
        (Reshape((5,)), [(2, 2)], r"\(2, 2\) to \(5,\)"),
    ],
)
def test_wrong_shapes_are_named(op, inputs, message):
    with pytest.raises(ValueError, match=message):
        op.shape(*inputs)
