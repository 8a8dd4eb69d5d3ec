import numpy as np
import pytest

from tests.ops.rig import (
    AS_CPU,
    AS_GPU,
    ROW_MAJOR,
    ROW_MAJOR_HALF,
    SHORT_LOOPS,
    Recorder,
    assert_rounded,
    check,
    run,
    storage_name,
    values,
)
from wgconv.ops.elementwise import Argument, Immediate, call
from wgconv.ops.matmul import MatMul

ADD = call("add", Argument(0), Argument(1))
HALVED, TRIPLED = (
    call("mul", Argument(0), Immediate.of(0.5)),
    call("mul", Argument(1), Immediate.of(3)),
)

targets = pytest.mark.parametrize("target", [AS_GPU, AS_CPU], ids=str)


@targets
@pytest.mark.parametrize("storage", [ROW_MAJOR, ROW_MAJOR_HALF], ids=storage_name)
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "shader"),
    [(67, 37, 130, "matmul_tiled"), (1, 200, 52, "matmul_dots"), (21, 99, 3, "matmul_dots")],
)
def test_both_kernels_take_every_transposition(
    device, target, storage, rows, depth, columns, shader
):
    a, b, c = values((rows, depth), 1), values((depth, columns), 2), values((columns,), 3)
    for turn_a, turn_b in np.ndindex(2, 2):
        op = MatMul(bool(turn_a), bool(turn_b), epilogue=call("relu", call("add", HALVED, TRIPLED)))
        recorder = Recorder(device, **target)
        result = recorder.emit(op, a.T if turn_a else a, b.T if turn_b else b, c, storage=storage)
        assert recorder.shaders == [shader]
        assert_rounded(recorder.read(result), (0.5 * a @ b + 3 * c).clip(0))


@pytest.mark.parametrize(("batch", "tile"), [(1, 16), (9, 32), (22, 64)])
def test_tiles_shrink_where_large_ones_would_be_few(device, batch, tile):
    a, b = values((batch, 67, 150), 1), values((150, 130), 2)
    for turn in (False, True):
        recorder = Recorder(device, **AS_GPU)
        result = recorder.emit(
            MatMul(turn, turn), *(x.swapaxes(-1, -2) if turn else x for x in (a, b))
        )
        assert recorder.calls[0].groups == (-(-130 // tile), -(-67 // tile), batch)
        assert_rounded(recorder.read(result), a @ b)


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize(
    ("batch_a", "batch_b"), [((3,), ()), ((), (3,)), ((2, 3), (2, 3)), ((2, 1, 2, 1), (3, 1, 2))]
)
def test_batches_broadcast(device, rows, batch_a, batch_b):
    a, b = values((*batch_a, rows, 7), 1), values((*batch_b, 7, 5), 2)
    check(device, MatMul(), (a, b), a @ b)


@pytest.mark.parametrize("rows", [2, 6])
@pytest.mark.parametrize("bias", ["scalar", "row", "column", "matrix"])
def test_the_bias_broadcasts(device, rows, bias):
    shape = {"scalar": (), "row": (5,), "column": (rows, 1), "matrix": (rows, 5)}[bias]
    a, b, c = values((7, rows), 1), values((5, 7), 2), values(shape, 3)
    check(device, MatMul(True, True, epilogue=ADD), (a, b, c), a.T @ b.T + c)


@pytest.mark.parametrize("rows", [2, 6])
def test_an_epilogue_reads_three_operands_of_any_types(device, rows):
    a, b, bias = values((3, rows, 7), 1), values((7, 5), 2), values((5,), 3)
    mask, other = values((3, 1, 5), 4) > 0, values((rows, 1), 5)
    op = MatMul(epilogue=call("where", Argument(2, mask.dtype), ADD, Argument(3)))
    check(device, op, (a, b, bias, mask, other), np.where(mask, a @ b + bias, other))


@pytest.mark.parametrize("depth", [0, 1])
def test_a_product_over_almost_nothing_is_right(device, depth):
    a, b, c = values((1, depth), 1), values((depth, 3), 2), values((3,), 3)
    check(device, MatMul(epilogue=ADD), (a, b, c), a @ b + c)


@targets
def test_a_sum_longer_than_the_loop_limit_takes_several_launches(device, target):
    a, b = values((5, 5000), 1), values((5000, 7), 2)
    recorder = Recorder(device, **target, **SHORT_LOOPS)
    assert_rounded(recorder.read(recorder.emit(MatMul(), a, b)), a @ b)
    assert len(recorder.calls) > 1


def test_half_precision_sums_in_float32(device):
    a, b = np.full((1, 8192), 100.0), np.full((4, 8192), 100.0)
    actual = run(
        device,
        MatMul(transpose_b=True, epilogue=call("mul", Argument(0), Immediate.of(2**-13))),
        a,
        b,
        storage=ROW_MAJOR_HALF,
    )
    assert (actual == 10_000).all()


@pytest.mark.parametrize("transposed", [False, True])
def test_the_last_layer_of_a_classifier_is_one_launch_of_many_workgroups(device, transposed):
    b = np.zeros((1000, 2048) if transposed else (2048, 1000))
    recorder = Recorder(device, **AS_GPU)
    recorder.emit(MatMul(transpose_b=transposed), np.zeros((1, 2048)), b)
    (call,) = recorder.calls
    assert call.groups[0] >= 64


def test_matrices_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match=r"rows of 4 elements, but got 3 in shape \(2, 3\)"):
        MatMul().shape((2, 3), (4, 5))
