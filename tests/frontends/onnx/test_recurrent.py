"""RNN, GRU and LSTM beside onnxruntime."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, run_onnxruntime, save

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FEATURES, UNITS = 5, 6


def layer(folder, kind, attributes="", both=True):
    directions, width = 1 + both, GATES[kind] * UNITS
    weights = {
        "w": noise(directions, width, FEATURES),
        "r": noise(directions, width, UNITS) / 3,
        "b": noise(directions, 2 * width),
        "h": noise(directions, 3, UNITS),
    }
    results = "float[t, d, n, u] y, float[d, n, u] y_h"
    outputs, inputs = "y, y_h", "x, w, r, b, lengths, h"
    if kind == "LSTM":
        weights |= {"c": noise(directions, 3, UNITS, seed=1), "p": noise(directions, 3 * UNITS)}
        results, outputs = f"{results}, float[d, n, u] y_c", f"{outputs}, y_c"
        inputs += ", c, p"
    given = [f"hidden_size = {UNITS}", 'direction = "bidirectional"' * both, attributes]
    text = f"""(float[t, n, {FEATURES}] x, int32[n] lengths) => ({results}) {{
        {outputs} = {kind} <{", ".join(filter(None, given))}> ({inputs}) }}"""
    return save(folder, text, **weights)


@pytest.mark.parametrize(
    ("kind", "attributes", "both"),
    [
        ("RNN", "", True),
        ("RNN", 'activations = ["Relu", "Softsign"]', True),
        ("GRU", "clip = 0.8", True),
        ("GRU", 'linear_before_reset = 1, direction = "reverse"', False),
        ("LSTM", "", True),
        ("LSTM", "input_forget = 1, clip = 0.8", False),
        (
            "LSTM",
            'activations = ["HardSigmoid", "Elu", "ScaledTanh"], '
            "activation_alpha = [0.3, 0.7, 1.5], activation_beta = [0.4, 0.6]",
            False,
        ),
        (
            "LSTM",
            'activations = ["LeakyRelu", "ThresholdedRelu", "Affine"], clip = 1.0, '
            "activation_alpha = [0.1, 0.2, 0.5], activation_beta = [0.1]",
            False,
        ),
        ("GRU", 'activations = ["Sigmoid", "Softplus"]', False),
    ],
)
def test_sequences_of_different_lengths_agree(kind, attributes, both, tmp_path, device):
    path = layer(tmp_path, kind, attributes, both)
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, noise(7, 3, FEATURES), np.int32([7, 1, 4]))
    assert_agrees(model, path, noise(7, 3, FEATURES), np.int32([0, 2, 5]))


@pytest.mark.parametrize("length", [-1, 8])
def test_a_length_outside_the_sequence_raises(length, tmp_path, device):
    model = wgconv.load(layer(tmp_path, "RNN"), device=device)
    with pytest.raises(ValueError, match="out of range"):
        model(noise(7, 3, FEATURES), np.int32([7, length, 4]))


def test_a_long_sequence_has_the_layers_of_a_short_one(tmp_path, device):
    path, lengths = layer(tmp_path, "LSTM"), np.int32([5, 4, 3])
    model = wgconv.load(path, device=device)
    short, long = (model.profile(noise(steps, 3, FEATURES), lengths) for steps in (5, 5000))
    assert len(short) == len(long)


def test_a_sequence_that_does_not_fit_runs_in_parts(tmp_path, device):
    path = layer(tmp_path, "LSTM")
    model = wgconv.load(path, device=device, memory_budget=40_000)
    assert_agrees(model, path, noise(600, 3, FEATURES), np.int32([600, 17, 333]))


def test_fp16_keeps_the_states_in_float32(tmp_path, device):
    path, inputs = layer(tmp_path, "GRU"), (noise(200, 3, FEATURES), np.int32([200, 9, 150]))
    got = wgconv.load(path, "fp16", device)(*inputs)
    assert_close(got["y"], run_onnxruntime(path, *inputs)[0], 5e-3)
