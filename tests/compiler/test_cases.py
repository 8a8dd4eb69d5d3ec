"""Programs with the results that native Vulkan gives, each for one way to be silently wrong."""

import json
from pathlib import Path

import numpy as np
import pytest

import wgconv

CASES = sorted((Path(__file__).parent / "cases").glob("*.comp"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_case_gives_the_native_results(path, device):
    case = json.loads(path.with_suffix(".json").read_text())
    shader = wgconv.translate_file(
        path,
        defines=case["defines"],
        constants=case["constants"],
        local_size=case.get("local_size"),
    )
    tensors = [
        wgconv.tensor(np.array(each.get("data") or [0] * each["size"], each["dtype"]), device)
        for each in case["buffers"]
    ]
    wgconv.Kernel(shader, device=device)(*tensors, push=case["push"], groups=case["groups"])
    for number, expected in case["expect"].items():
        result = tensors[int(number)].numpy()
        tolerance = case["tolerance"] if result.dtype.kind == "f" else 0
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
