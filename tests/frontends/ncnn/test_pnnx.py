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
LEFT_BY_PNNX = {*OF_ONE, *OF_TWO, "torch.where", "torch.unbind", "Tensor.reshape", "Gather"}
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


def test_blobs_are_joined_and_parted_along_the_batch(tmp_path, device):
    lines = ["Concat cat_0 2 1 a b c 0=-233", "Slice chunk_0 1 2 c y z -23300=2,1,-233 1=-233"]
    a, b = noise(2, 3), noise(2, 3, seed=1)
    got = wgconv.load(save(tmp_path, INPUTS + lines), device=device)(a, b)
    assert_close(got["y"], a[:1])
    assert_close(got["z"], np.concatenate([a[1:], b]))


def test_a_lost_shape_does_not_matter_before_a_new_one(tmp_path, device):
    lines = ["Input x 0 1 x", "Tensor.reshape a 1 1 x a", "BinaryOp b 1 1 a b 0=2 1=1 2=2"]
    model = wgconv.load(save(tmp_path, [*lines, "Reshape y 1 1 b y 0=2 1=6"]), device=device)
    assert_close(model(noise(1, 3, 4)), 2 * noise(1, 3, 4).reshape(1, 6, 2))
    with pytest.raises(wgconv.ModelError, match="without the place of its batch"):
        model(noise(2, 3, 4))


def test_unbind_takes_the_one_axis_that_suits_its_outputs(tmp_path, device):
    lines = [
        "Input x 0 1 x",
        "Tensor.reshape u_ncnnbatch2dim_0 1 1 x a",
        "torch.unbind u 1 2 a b c",
    ]
    lines += [f"Reshape {y} 1 1 {x} {y} 0=5 1=4 2=3 12=233 13=0" for x, y in ("by", "cz")]
    x = noise(3, 2, 4, 5)
    got = wgconv.load(save(tmp_path, lines), device=device)(x)
    assert_close(got["y"], x[:, 0])
    assert_close(got["z"], x[:, 1])


def test_a_stored_grid_has_the_batch_as_an_axis(tmp_path, device):
    x, grid = noise(3, 2, 4, 5), noise(3, 6, 7, 2)
    given = wgconv.load(save(tmp_path, [*INPUTS, "GridSample y 2 1 a b y"]), device=device)
    lines = [INPUTS[0], "MemoryData b 0 1 b 0=2 1=7 11=6 2=3", "GridSample y 2 1 a b y"]
    stored = wgconv.load(save(tmp_path, lines, plain(grid)), device=device)
    assert_close(stored(x), given(x, grid))


def test_gather_needs_no_axis_in_a_vector(tmp_path, device):
    lines = ["Input x 0 1 x", "MemoryData at 0 1 at 0=1 1=3", "Gather y 2 1 x at y"]
    path, x = save(tmp_path, lines, np.int32([4, 0, -2]).tobytes()), noise(2, 5)
    assert_close(wgconv.load(path, device=device)(x), x[:, [[4], [0], [-2]]])


@pytest.mark.parametrize(
    ("lines", "weights", "lost"),
    [
        (["torch.gt y 1 1 x y"], b"", "the operands that are numbers"),
        (["Tensor.reshape a 1 1 x a", "Reshape y 1 1 a y 0=0 1=-1"], b"", "its shape"),
        (["Reshape a 1 1 x a 0=2 1=2 2=-1", "torch.unbind y 1 2 a y z"], b"", "its axis"),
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
    path = save(tmp_path, ["Input x 0 1 x 0=3 1=4", *lines], weights)
    assert f"wrote it without {lost}" in refusal(path)
