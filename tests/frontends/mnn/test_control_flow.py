"""Branches, loops and sequences, as the converter writes ONNX's, beside MNN on the CPU."""

import json

import numpy as np
import pytest

import wgconv
from tests.compare import noise
from tests.frontends.mnn.models import assert_agrees, convert, from_onnx, peer

slow = pytest.mark.slow

BRANCH_IN_LOOP = """(float[2, 3] x, int32 n) => (float[2, 3] y, float[t, 2, 3] rows) {
    count = Cast <to = 7> (n)
    y, rows = Loop (count, , x) <body = body (int64 i, bool go, float[2, 3] a)
        => (bool on, float[2, 3] b, float[2, 3] row) {
        total = ReduceSum <keepdims = 0> (a)
        small = Less(total, limit)
        b = If (small) <
            then_branch = grow () => (float[2, 3] grown) { grown = Add(a, w) },
            else_branch = shrink () => (float[2, 3] shrunk) { shrunk = Sub(x, w) }>
        step = Cast <to = 1> (i)
        row = Mul(b, step)
        on = Less(step, limit)
    }> }"""
LOOP_WEIGHTS = {"w": abs(noise(2, 3)), "limit": np.float32(4)}

SEQUENCES = """(float[2, 7] x) => (float[2, k] y, float[2, 3] second) {
    parts = SplitToSequence <axis = 1> (x, three)
    second = SequenceAt(parts, one)
    fewer = SequenceErase(parts, one)
    more = SequenceInsert(fewer, x)
    first = ConcatFromSequence <axis = 1> (more)
    pair = SequenceConstruct(first, second)
    y = ConcatFromSequence <axis = 1> (pair) }"""
SEQUENCE_WEIGHTS = {"three": np.int64(3), "one": np.int64(1)}


def recurrent(folder, kind, settings, *options, steps=7):
    directions, width = 1 + ("bidirectional" in settings), 6 * {"LSTM": 4, "GRU": 3}[kind]
    text = f"""(float[{steps}, 2, 5] x, float[{directions}, 2, 6] h)
        => (float[t, d, 2, 6] y, float[d, 2, 6] last) {{
        y, last{", cell" * (kind == "LSTM")} = {kind} <hidden_size = 6, {settings}>
            (x, w, r, b, , h{", h" * (kind == "LSTM")}) }}"""
    shapes = {"w": (width, 5), "r": (width, 6), "b": (2 * width,)}
    weights = {name: noise(directions, *shape) / 2 for name, shape in shapes.items()}
    return from_onnx(folder, text, *options, **weights), noise(directions, 2, 6)


@pytest.mark.parametrize("count", [3, pytest.param(9, marks=slow)])
def test_a_branch_in_a_loop_agrees_with_mnn(count, tmp_path, device):
    path = from_onnx(tmp_path, BRANCH_IN_LOOP, **LOOP_WEIGHTS)
    assert_agrees(path, device, noise(2, 3), np.array(count, np.int32))


@slow
def test_sequences_agree_with_mnn(tmp_path, device):
    assert_agrees(from_onnx(tmp_path, SEQUENCES, **SEQUENCE_WEIGHTS), device, noise(2, 7))


BOTH_WAYS = 'direction = "bidirectional"'


@pytest.mark.parametrize(
    ("kind", "settings", "options"),
    [
        ("LSTM", BOTH_WAYS, "--weightQuantBits 8 --weightQuantAsymmetric"),
        pytest.param("LSTM", BOTH_WAYS, "", marks=slow),
        pytest.param("GRU", f"{BOTH_WAYS}, linear_before_reset = 1", "", marks=slow),
        pytest.param("GRU", "linear_before_reset = 1", "--weightQuantBits 4", marks=slow),
    ],
)
def test_the_converters_loop_of_a_recurrent_layer_is_one_layer(
    kind, settings, options, tmp_path, device
):
    (path, state), x = recurrent(tmp_path, kind, settings, *options.split()), noise(7, 2, 5)
    assert_agrees(path, device, x, state)
    assert "Recurrence" in wgconv.load(path, device=device).profile(x, state).totals()


@slow
@pytest.mark.parametrize(
    ("kind", "settings"),
    [("GRU", "linear_before_reset = 0"), ("LSTM", 'activations = ["Sigmoid", "Relu", "Tanh"]')],
)
def test_other_recurrent_cells_run_step_by_step(kind, settings, tmp_path, device):
    path, state = recurrent(tmp_path, kind, settings)
    assert_agrees(path, device, noise(7, 2, 5), state)


@slow
def test_an_open_length_stays_open_though_the_file_says_1(tmp_path, device):
    path, state = recurrent(tmp_path, "LSTM", BOTH_WAYS, steps="t")
    assert_agrees(path, device, noise(4, 2, 5), state)


def named_as_backward(net):
    (body,), (loop,) = net["subgraphs"], [op for op in net["oplists"] if op["type"] == "While"]
    body["name"] = loop["main"]["body_graph"] = "y_main1"


def always_at_the_first_step(net):
    (body,) = net["subgraphs"]
    step = body["tensors"].index("i")
    (product,) = [op for op in body["nodes"] if step in op.get("inputIndexes", ())]
    (zero,) = [op for op in body["nodes"] if op.get("main", {}).get("int32s") == [0]]
    body["nodes"].sort(key=lambda op: op is not zero)
    product["inputIndexes"][1] = zero["outputIndexes"][0]


@slow
@pytest.mark.parametrize("change", [named_as_backward, always_at_the_first_step])
def test_a_loop_that_only_looks_like_the_converters_does_what_it_says(change, tmp_path, device):
    path, state = recurrent(tmp_path, "LSTM", 'direction = "forward"', steps=3)
    text = tmp_path / "changed.json"
    peer.apart(peer.convert, "-f", "MNN", "--modelFile", path, "--JsonFile", text)
    net = json.loads(text.read_text())
    change(net)
    text.write_text(json.dumps(net))
    assert_agrees(convert(text, "JSON"), device, noise(3, 2, 5), state)
