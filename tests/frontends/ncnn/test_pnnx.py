"""The operators that pnnx leaves under PyTorch's names, which ncnn cannot run."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import plain, save
from tests.frontends.onnx.test_bad_models import refusal

OF_ONE = {
    **dict.fromkeys(("torch.isnan", "IsNaN"), np.isnan),
    **dict.fromkeys(("F.softsign", "nn.Softsign"), lambda x: x / (1 + abs(x))),
    **dict.fromkeys(("F.tanhshrink", "nn.Tanhshrink"), lambda x: x - np.tanh(x)),
    "torch.logical_not": np.logical_not,
}
OF_TWO = {
    **{"torch.eq": np.equal, "torch.ne": np.not_equal, "torch.lt": np.less},
    **{"torch.le": np.less_equal, "torch.gt": np.greater, "torch.ge": np.greater_equal},
    **{f"torch.logical_{name}": getattr(np, f"logical_{name}") for name in ("and", "or", "xor")},
}
LEFT_BY_PNNX = {*OF_ONE, *OF_TWO, "torch.where"}
INPUTS = ["Input a 0 1 a", "Input b 0 1 b"]


def test_operators_of_nothing_but_tensors_are_pytorchs(tmp_path, device):
    lines = [f"{name} {name} 1 1 a {name}" for name in OF_ONE]
    lines += [f"{name} {name} 2 1 a b {name}" for name in OF_TWO]
    a, b = noise(2, 3, 5).round(), noise(2, 1, 5, seed=1).round()
    got = wgconv.load(save(tmp_path, INPUTS + lines), device=device)(a, b)
    for name, function in OF_ONE.items():
        assert_close(got[name], function(a))
    for name, function in OF_TWO.items():
        assert_close(got[name], function(a, b))


def test_a_stored_mask_selects_and_multiplies(tmp_path, device):
    lines = ["MemoryData m 0 1 m 0=5 21=3", "torch.where c 3 1 m a b c", "BinaryOp y 2 1 c m y 0=0"]
    mask, a, b = np.array([1, 0, 0, 1, 1], bool), noise(2, 5), noise(2, 5, seed=1)
    model = wgconv.load(save(tmp_path, INPUTS + lines, mask.tobytes() + bytes(3)), device=device)
    assert_close(model(a, b), np.where(mask, a, b) + mask)


def test_a_maximum_along_an_axis_may_come_with_its_indices(tmp_path, device):
    lines = ["Input x 0 1 x", "Reduction y 1 2 x best at 0=4 1=0 -23303=1,0 5=1"]
    x = noise(2, 4, 5)
    got = wgconv.load(save(tmp_path, lines), device=device)(x)
    assert_close(got["best"], x.max(1))
    assert_close(got["at"], x.argmax(1).astype(np.float32))


@pytest.mark.parametrize(
    ("lines", "weights", "lost"),
    [
        (["torch.gt y 1 1 x y"], b"", "the operands that are numbers"),
        (["torch.argmax y 1 1 x y"], b"", "its axis"),
        (["MemoryData c 0 1 c 0=3", "torch.gt y 2 1 x c y"], plain([1, 2, 3]), "the axes"),
        (
            ["MemoryData c 0 1 c 0=3 1=1", "torch.eq y 2 1 x c y"],
            np.int32([0, 1, 2]).tobytes(),
            "the type of its constant",
        ),
    ],
)
def test_what_pnnx_has_lost_is_not_guessed(lines, weights, lost, tmp_path):
    path = save(tmp_path, ["Input x 0 1 x 0=3 1=2", *lines], weights)
    assert f"wrote it without {lost}" in refusal(path)
