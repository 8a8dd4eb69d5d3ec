"""A no-data value reaches only the outputs whose windows hold it."""

from dataclasses import replace

import numpy as np
import pytest

from tests.nn import reference
from tests.ops import rig
from tests.ops.conv.cases import case
from wgconv.ir import Constant
from wgconv.ops.conv import Conv
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import DirectTile, ImplicitGemm, SharedTile
from wgconv.ops.conv.winograd import Winograd

PLAIN, SLICED = SharedTile(8, 8, 2, 1, stages=2), SharedTile(4, 4, 2, 2, 4, 1)
WINOGRADS = {
    "2x2": Winograd(2, SLICED),
    "4x4": Winograd(4, PLAIN),
    "6x6": Winograd(6, PLAIN),
    "fused": FusedWinograd(128),
}
each_winograd = pytest.mark.parametrize("algorithm", WINOGRADS.values(), ids=WINOGRADS)

SHAPE, PADDING = (2, 19, 21, 23), (2, 0, 1, 1)
ROWS, COLUMNS = np.indices(SHAPE[2:])
PLACES = {
    "scattered in one channel": np.s_[0, 17, ::7, ::5],
    "one pixel": np.s_[1, :, 9, 10],
    "beyond a coast": np.s_[0, :, ROWS + COLUMNS > 20],
    "all but an island": np.s_[1, :, (abs(ROWS - 9) > 1) | (abs(COLUMNS - 12) > 1)],
}


def reached(marked):
    """The pixels of the output whose windows hold a marked input."""
    return reference.conv(marked * 1.0, np.ones((1, SHAPE[1], 3, 3)), padding=PADDING) > 0


@each_winograd
@pytest.mark.parametrize("value", [-3.4e38, 1e9, 1e6, -9999, np.nan, np.inf])
def test_winograd_leaves_other_outputs_as_they_were(device, algorithm, value):
    op, [clean, *operands], wanted = case(SHAPE, 21, (3, 3), padding=PADDING)
    for place in PLACES.values():
        marked = np.zeros(SHAPE, bool)
        marked[place] = True
        x = np.where(marked, value, clean)
        got = rig.run(device, replace(op, algorithm=algorithm), x, *operands)
        rig.assert_rounded(np.where(reached(marked), wanted.astype("f4"), got), wanted)


@each_winograd
@pytest.mark.parametrize("value", [-9999, np.nan, np.inf])
def test_winograd_gives_what_the_definition_does_within_the_windows(device, algorithm, value):
    x, weight = rig.values(SHAPE), rig.values((21, SHAPE[1], 3, 3), 1)
    x[0, 3, 7, 8] = x[1, 18, 20, 22] = value
    got = rig.run(device, Conv(Constant.of(weight), algorithm=algorithm), x)
    rig.assert_rounded(got, reference.conv(x, weight))


@each_winograd
@pytest.mark.parametrize(("size", "value"), [(0, -9999), (1e-6, 1), (1e6, 1e12)])
def test_what_is_huge_depends_on_the_data(device, algorithm, size, value):
    x, weight = rig.values(SHAPE) * size, rig.values((21, SHAPE[1], 3, 3), 1)
    wanted, marked = reference.conv(x, weight, padding=PADDING), np.zeros(SHAPE, bool)
    marked[PLACES["beyond a coast"]] = True
    op = Conv(Constant.of(weight), padding=PADDING, algorithm=algorithm)
    got = rig.run(device, op, np.where(marked, value, x))
    assert np.abs(np.where(reached(marked), 0, got - wanted)).max() <= 1e-5 * np.abs(wanted).max()


ORDINARY = {
    "normal": lambda x: x,
    "rectified": lambda x: (x - 0.5).clip(0),
    "rectified, in thousands": lambda x: 5000 * x.clip(0),
    "gated": lambda x: 4 * x / (1 + np.exp(-4 * x)),
    "bytes on black": lambda x: (64 * x + 128).clip(0, 255) * (ROWS + COLUMNS > 20),
    "channels of many scales": lambda x: x * np.geomspace(1e-6, 1e3, SHAPE[1])[:, None, None],
    "zeros": np.zeros_like,
}


@pytest.mark.parametrize("out", [2, 4, 6])
@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_data_marks_no_tile_for_direct_convolution(device, out, kind):
    weight = Constant.of(rig.values((4, SHAPE[1], 3, 3), 1))
    op = Conv(weight, padding=(1,) * 4, algorithm=Winograd(out, PLAIN))
    recorder = rig.Recorder(device)
    recorder.read(recorder.emit(op, ORDINARY[kind](rig.values(SHAPE))))
    planes = recorder.calls[0].buffers[0]
    assert np.isfinite(planes.numpy()).all()


GEMMS = {
    "shared": ImplicitGemm(PLAIN),
    "slices": ImplicitGemm(SLICED),
    "splits": ImplicitGemm(SLICED, 3),
    "direct": ImplicitGemm(DirectTile(4, 8, 2, 2)),
}
SPARSE_LAYERS = {
    "merged groups": ((2, 21, 6, 5), 35, (3, 3), {"groups": 7, "padding": (1,) * 4}),
    "transposed": ((2, 24, 5, 4), 18, (3, 3), {"transposed": True, "stride": (2, 2)}),
}


def check_sparse(device, algorithm, layer, storage=rig.NHWC4):
    *sizes, options = SPARSE_LAYERS[layer]
    op, [x, *operands], wanted = case(*sizes, **options)
    op, marked = replace(op, algorithm=algorithm), np.zeros(x.shape)
    marked[0, 4, 2, 2] = 1024
    moved = rig.run(device, op, x + marked, *operands, storage=storage)
    within = moved != rig.run(device, op, x, *operands, storage=storage)
    got = rig.run(device, op, np.where(marked, np.nan, x), *operands, storage=storage)
    assert within.sum() == 9 * sizes[1] // op.groups
    rig.assert_rounded(got, np.where(within, np.nan, wanted))


@pytest.mark.parametrize("layer", SPARSE_LAYERS)
@pytest.mark.parametrize("algorithm", GEMMS.values(), ids=GEMMS)
def test_a_nan_does_not_cross_the_zeros_between_groups_or_taps(device, algorithm, layer):
    check_sparse(device, algorithm, layer)
