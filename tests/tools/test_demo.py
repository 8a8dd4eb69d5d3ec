import re

import numpy as np
from PIL import Image

from tools import demo


def test_the_demo_prints_wgsl_the_adapter_the_error_and_the_time(
    device, tmp_path, monkeypatch, capsys
):
    output = tmp_path / "edges.png"
    monkeypatch.setattr("sys.argv", ["demo", "-o", str(output)])
    assert demo.main() == 0
    printed = capsys.readouterr().out
    assert "@compute" in printed
    assert device.name in printed
    assert float(re.search(r"error +(\S+)", printed)[1]) < 1e-5
    assert float(re.search(r"time +(\S+) ms", printed)[1]) > 0
    picture, edges = np.split(np.asarray(Image.open(output)), 2, axis=1)
    assert picture.std() > 10
    assert edges.std() > 10
