import numpy as np
import onnxruntime
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import parse

TEXT = """(float16[n, 3] x, int64[n, ?] ids) => (float16[n, 3] y, double[n, 3] z, bool[n, ?] b) {
    y = Neg (x)
    z = Cast <to = 11> (x)
    b = Greater (ids, two)
}"""
FEED = {"x": noise(2, 3).astype(np.float16), "ids": np.int64([[1, 2**40], [2, 3]])}


@pytest.fixture(scope="module")
def sessions(device):
    model = parse(TEXT, two=np.int64(2))
    model.producer_name, model.model_version, model.doc_string = "a test", 7, "About it"
    model.metadata_props.add(key="characters", value="a\nb")
    arguments = model.SerializeToString(), onnxruntime.SessionOptions(), ["CPUExecutionProvider"]
    ours = wgconv.InferenceSession(*arguments, enable_fallback=0, device=device)
    return ours, onnxruntime.InferenceSession(*arguments, enable_fallback=0)


@pytest.mark.parametrize("names", [None, [], ["b"], ["z", "y"]])
def test_results_come_as_onnxruntimes_do(sessions, names):
    ours, theirs = (session.run(names, FEED) for session in sessions)
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_ports_and_metadata_are_described_as_onnxruntime_does(sessions):
    def ports(session):
        return [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()]

    assert ports(sessions[0]) == ports(sessions[1])
    ours, theirs = (session.get_modelmeta() for session in sessions)
    fields = [name for name in dir(theirs) if not name.startswith("_")]
    assert [getattr(ours, name) for name in fields] == [getattr(theirs, name) for name in fields]


def test_one_output_comes_in_a_list(device):
    model = parse("(float[2] x) => (float[2] y) { y = Relu (x) }")
    session = wgconv.InferenceSession(model.SerializeToString(), precision="fp16", device=device)
    (y,) = session.run(None, {"x": [-1, 2]})
    assert_close(y, np.float32([0, 2]))
    assert session.get_providers() == list(session.get_provider_options())


def test_wrong_names_are_told(sessions):
    with pytest.raises(ValueError, match=r"among \['y', 'z', 'b'\], got 'w'"):
        sessions[0].run(["w"], FEED)
    with pytest.raises(ValueError, match=r"the inputs \['x', 'ids'\], got \['x'\]"):
        sessions[0].run(None, {"x": FEED["x"]})
    with pytest.raises(TypeError, match="precison"):
        wgconv.InferenceSession(b"", precison="fp16")
