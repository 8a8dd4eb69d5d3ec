"""Files that are damaged, incomplete or unsupported."""

import struct
import tracemalloc

import flatbuffers
import numpy as np
import pytest

import wgconv
from tests.compare import noise
from tests.frontends.mnn.models import Given, from_onnx, from_operator, small_network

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


@pytest.mark.parametrize("count", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_a_damaged_file_loads_or_raises_model_error_in_little_memory(count, tmp_path):
    path = from_onnx(tmp_path, NETWORK, "--weightQuantBits", "4", **WEIGHTS)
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


def test_an_unsupported_operator_is_named(tmp_path):
    with pytest.raises(
        wgconv.ModelError, match="Where operator 't1': the operator is not supported"
    ):
        wgconv.load(from_operator(tmp_path, "Where", None, [Given(noise(3))]))
