import numpy as np
import pytest

from tests.ops.rig import AS_CPU, AS_GPU, SHORT_LOOPS, Recorder, assert_rounded, check, run, values
from wgconv.ops.recurrent import Cell, Recurrence


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gru(x, weights, vectors, initial, spans):
    hidden, outputs = initial[:, 0], []
    onward = np.split(weights, 3, -1)
    for time in range(x.shape[1]):
        update, reset, candidate = np.split(x[:, time], 3, -1)
        update, reset = sigmoid(update + hidden @ onward[0]), sigmoid(reset + hidden @ onward[1])
        candidate = np.tanh(candidate + (reset * hidden) @ onward[2] + vectors[:, :1])
        counts = (spans[..., :1] <= time) & (time < spans[..., 1:])
        hidden = np.where(counts, (1 - update) * candidate + update * hidden, hidden)
        outputs.append(hidden * counts)
    return np.stack([*outputs, hidden], 1)


@pytest.mark.parametrize("target", [AS_CPU, AS_GPU, SHORT_LOOPS], ids=["cpu", "gpu", "short"])
@pytest.mark.parametrize("units", [4, 136])
def test_every_way_to_spread_the_steps_gives_the_same(units, target, device):
    shapes = [(2, 4, 2, 3 * units), (2, units, 3 * units), (2, 3, units), (2, 1, 2, units)]
    arrays = [values(shape, seed) for seed, shape in enumerate(shapes)]
    arrays[1] /= 16
    arrays.append(np.int32([[[0, 4], [1, 3]], [[-5, 99], [2, 2]]]))
    check(device, Recurrence(Cell("gru", resets_first=True)), arrays, gru(*arrays), **target)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_workgroups_that_share_a_wide_layer_give_what_one_does(kind, device, monkeypatch):
    op, units = Recurrence(Cell(kind)), 40
    width = op.cell.gates * units
    shapes = [(2, 3, 2, width), (2, units, width), (2, 3, units), (2, op.cell.states, 2, units)]
    arrays = [values(shape, seed) / 4 for seed, shape in enumerate(shapes)]
    arrays.append(np.int32([[[0, 3], [1, 2]], [[0, 9], [2, 2]]]))
    expected = run(device, op, *arrays, **AS_CPU)
    monkeypatch.setattr("wgconv.ops.recurrent.WIDE_LAYER", 1)
    recorder = Recorder(device, **AS_GPU)
    assert_rounded(recorder.read(recorder.emit(op, *arrays)), expected)
    assert [call.repeats for call in recorder.calls] == [1, 3]
