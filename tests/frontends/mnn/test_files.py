"""Files that are damaged, incomplete or unsupported."""

import json
import struct
import tracemalloc

import flatbuffers
import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import Given, convert, from_onnx, from_operator, small_network
from tests.frontends.mnn.test_control_flow import (
    BRANCH_IN_LOOP,
    LOOP_WEIGHTS,
    SEQUENCE_WEIGHTS,
    SEQUENCES,
    recurrent,
)
from tests.frontends.mnn.test_static import STATIC, STATIC_WEIGHTS

NETWORK = """(float[1, 4, 6, 6] x) => (float[1, 3, 2] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w)
    b = AveragePool <kernel_shape = [3, 3], strides = [2, 2]> (a)
    c = Resize <mode = "linear"> (b, , scales)
    d = Conv(c, pruned)
    e = Pad(d, pads)
    f = Reshape(e, flat)
    g = Slice(f, start, end, axis)
    h = LayerNormalization(g, gain, gain)
    y = Softmax(h) }"""
WEIGHTS = {
    "w": noise(8, 4, 3, 3),
    "pruned": noise(3, 8, 3, 3) * (noise(3, 8, 3, 3, seed=1) > 1.5),
    "scales": np.float32([1, 1, 2, 2]),
    "pads": np.int64([0, 0, 1, 0, 0, 0, 0, 1]),
    "flat": np.int64([1, 3, -1]),
    "gain": noise(2),
    **{name: np.int64([number]) for name, number in (("start", 1), ("end", 3), ("axis", 2))},
}
WORDS = (0, 1, 2, 7, 255, 65535, 1 << 20, 2**31 - 1, 2**31, 2**32 - 4, 2**32 - 1, 0x7FC00000)


def damaged(data, rng):
    """Cut short, or with some bytes or aligned words changed."""
    data = bytearray(data)
    if rng.random() < 0.05:
        return data[: rng.integers(len(data))]
    for at in rng.integers(len(data) // 4, size=rng.integers(1, 4)):
        if rng.random() < 0.5:
            struct.pack_into("<I", data, 4 * at, rng.choice(WORDS))
        else:
            data[4 * at + rng.integers(4)] = rng.integers(256)
    return data


DETECTOR = """(float[1, 6, 4] x) => (int64[k, 3] kept, int64[3, m] places) {
    scores = Transpose <perm = [0, 2, 1]> (x)
    kept = NonMaxSuppression(x, scores, most, overlap)
    places = NonZero(x) }"""
MODELS = {
    "network": lambda folder: from_onnx(folder, NETWORK, "--weightQuantBits", "4", **WEIGHTS),
    "loop": lambda folder: from_onnx(folder, BRANCH_IN_LOOP, **LOOP_WEIGHTS),
    "lstm": lambda folder: recurrent(folder, "LSTM", 'direction = "forward"', steps=3)[0],
    "sequences": lambda folder: from_onnx(folder, SEQUENCES, **SEQUENCE_WEIGHTS),
    "static": lambda folder: from_onnx(folder, STATIC, "--saveStaticModel", **STATIC_WEIGHTS),
    "detector": lambda folder: from_onnx(
        folder, DETECTOR, most=np.int64(3), overlap=np.float32(0.5)
    ),
}


@pytest.mark.parametrize(
    ("model", "count"),
    [
        ("network", 60),
        ("loop", 30),
        *(pytest.param(model, 500, marks=pytest.mark.slow) for model in MODELS),
    ],
)
def test_a_damaged_file_loads_or_raises_model_error_in_little_memory(model, count, tmp_path):
    path = MODELS[model](tmp_path)
    data, rng, refused = path.read_bytes(), np.random.default_rng(count), 0
    wgconv.load(path)
    tracemalloc.start()
    try:
        for _ in range(count):
            path.write_bytes(damaged(data, rng))
            try:
                wgconv.load(path)
            except wgconv.ModelError as error:
                refused += 1
                assert "a bug in wgconv" not in str(error)
        assert tracemalloc.get_traced_memory()[1] < 256 << 20
    finally:
        tracemalloc.stop()
    assert refused > count // 4


@pytest.mark.parametrize("data", [b"", b"\x04", b"not a model at all", bytes(64)])
def test_another_kind_of_file_is_named_as_such(data, tmp_path):
    (tmp_path / "model.mnn").write_bytes(data)
    with pytest.raises(wgconv.ModelError, match="is damaged, or is no MNN model"):
        wgconv.load(tmp_path / "model.mnn")


def test_offsets_that_all_lead_to_one_long_name_are_refused(tmp_path):
    builder, count = flatbuffers.Builder(), 20_000
    name = builder.CreateString("x" * 100_000)
    builder.StartVector(4, count, 4)
    for _ in range(count):
        builder.PrependUOffsetTRelative(name)
    names = builder.EndVector()
    builder.StartObject(8)
    builder.PrependUOffsetTRelativeSlot(7, names, 0)
    builder.Finish(builder.EndObject())
    (tmp_path / "model.mnn").write_bytes(builder.Output())
    with pytest.raises(wgconv.ModelError, match="more data than it holds"):
        wgconv.load(tmp_path / "model.mnn")


@pytest.mark.slow
def test_a_subgraph_that_holds_itself_is_refused(tmp_path):
    aliases = [{"data": ["x"]}]
    branches = {"then_graph": "g", "else_graph": "g", "aliases_inputs": aliases}
    wiring = {"inputIndexes": [0], "outputIndexes": [1]}
    nodes = [
        {"type": "Input", "main_type": "Input", "main": {"dims": [1]}, "outputIndexes": [0]},
        {"type": "If", "main_type": "IfParam", "main": branches, **wiring},
    ]
    graph = {"name": "g", "tensors": ["x", "y"], "inputs": [0], "outputs": [1], "nodes": nodes}
    net = {"oplists": nodes, "tensorName": ["x", "y"], "subgraphs": [graph], "bizCode": "." * 9999}
    (tmp_path / "model.json").write_text(json.dumps(net))
    with pytest.raises(wgconv.ModelError, match="nest more than 32 deep"):
        wgconv.load(convert(tmp_path / "model.json", "JSON"))


def test_external_weights_that_are_short_or_missing_are_named(tmp_path):
    path, weights = small_network(tmp_path, "--saveExternalData"), tmp_path / "model.mnn.weight"
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(wgconv.ModelError, match=r"model\.mnn\.weight is truncated"):
        wgconv.load(path)
    weights.unlink()
    with pytest.raises(wgconv.ModelError, match=r"model\.mnn\.weight is missing"):
        wgconv.load(path)


def test_a_model_without_weights_is_refused(tmp_path):
    parameters = ("Convolution2D", {"common": {"outputCount": 4}})
    with pytest.raises(wgconv.ModelError, match="saved only for timing"):
        wgconv.load(from_operator(tmp_path, "Convolution", parameters, [Given(noise(1, 3, 2, 2))]))


UNKNOWN = """(float[2, 3] x) => (float[2, 3] y) {
    a = Relu(x)
    b = Sharpen <amount = 0.5, taps = [1, 2], mode = "soft"> (a)
    c = Sharpen <amount = 4.0, taps = [1, 2], mode = "soft"> (b)
    y = Blur(c) }"""


def test_unknown_operators_are_counted_and_have_ways_out(tmp_path, device):
    def sharpen(x, amount, taps, mode):
        assert (taps.tolist(), mode) == ([1, 2], "soft")
        return wgconv.tensor(x.numpy() * amount, x.device)

    path, x = from_onnx(tmp_path, UNKNOWN, "--allowCustomOp"), noise(2, 3)
    with pytest.raises(wgconv.ModelError) as refusal:
        wgconv.load(path)
    assert "Sharpen operator 'b' (the first of 2): the operator is not" in str(refusal.value)
    assert "Blur operator 'y'" in str(refusal.value)
    assert_close(wgconv.load(path, device=device, outputs=["a"])(x), x.clip(0))
    model = wgconv.load(path, device=device, operators={"Sharpen": sharpen, "Blur": lambda x: x})
    assert_close(model(x), 2 * x.clip(0))
