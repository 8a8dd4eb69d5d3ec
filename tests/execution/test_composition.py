import numpy as np

from tests.compare import assert_close
from wgconv import nn
from wgconv.execution.composition import derive
from wgconv.execution.ports import Port
from wgconv.ir import FLOAT

BYTE = np.dtype("uint8")


def test_a_wrapped_network_goes_from_bytes_to_bytes(device):
    def function(g, given, body):
        x = g.transpose(g.apply("div", g.cast(given["x"], FLOAT), 255), (0, 3, 1, 2))
        y = g.transpose(body({"input": x})["output"], (0, 2, 3, 1))
        return {"y": g.cast(g.apply("round", g.linear(y, 255)), BYTE)}

    inner = nn.Upsample(scale_factor=2, precision="fp16", device=device)
    outer = derive(inner, [Port("x", dtype=BYTE)], [Port("y", dtype=BYTE)], function)
    picture = np.arange(255, dtype=BYTE).reshape(1, 5, 17, 3)
    assert outer.precision == "fp16"
    assert_close(outer(picture), picture.repeat(2, 1).repeat(2, 2))
