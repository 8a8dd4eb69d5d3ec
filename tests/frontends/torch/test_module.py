import pickle
from types import SimpleNamespace

import pytest

import wgconv
from tests.compare import assert_close

torch = pytest.importorskip("torch", reason="PyTorch comes with the group pytorch")


class Head(torch.nn.Module):
    """Nested arguments and results of several kinds, and a branch on a size."""

    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 4)

    def forward(self, ids, extras, scale):
        y = self.table(ids) * scale + extras["shift"]
        y = y if ids.shape[0] <= 6 else -y
        return {
            "y": y,
            "more": (y.argmax(-1), None, [y.half(), ids.shape[0], 7]),
            "box": SimpleNamespace(y=y),
        }


def arguments(count):
    shift = torch.rand(count, 4)
    return {"ids": torch.arange(count), "extras": {"shift": shift}, "scale": 2.0}


@pytest.fixture(scope="module")
def heads(device):
    head, open_size = Head().eval(), {0: torch.export.Dim.AUTO}
    dynamic = {"ids": open_size, "extras": {"shift": open_size}, "scale": None}
    return head, wgconv.from_torch(head, arguments(3), dynamic_shapes=dynamic, device=device)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_results_nest_and_have_types_as_the_modules_do(count, heads):
    given = dict(reversed(arguments(count).items()))
    theirs, ours = (module(**given) for module in heads)
    assert ours["more"][1] is None
    assert ours.pop("box").y is ours["y"]
    del theirs["box"]
    torch.testing.assert_close(ours, theirs)


def test_a_call_that_the_export_does_not_cover_is_refused(heads):
    _, fast = heads
    with pytest.raises(ValueError, match=r"shape \(0..6\), got \(7,\)"):
        fast(**arguments(7))
    with pytest.raises(ValueError, match=r"expected 2\.0"):
        fast(**arguments(3) | {"scale": 3.0})
    with pytest.raises(TypeError, match="like the example"):
        fast(torch.arange(3))


def test_a_call_that_needs_gradients_is_refused(heads):
    given = arguments(3)
    given["extras"]["shift"].requires_grad_()
    with pytest.raises(wgconv.Error, match="no gradients"):
        heads[1](**given)
    with torch.no_grad():
        assert heads[1](**given)["y"].shape == (3, 4)


def test_it_pickles(heads):
    given = arguments(2)
    torch.testing.assert_close(
        pickle.loads(pickle.dumps(heads[1]))(**given)["y"], heads[0](**given)["y"]
    )


@pytest.mark.slow
def test_a_module_in_training_is_told_so():
    with pytest.raises(wgconv.ModelError, match=r"try \.eval\(\)"):
        wgconv.from_torch(torch.nn.BatchNorm1d(3), torch.rand(2, 3))


def test_out_takes_a_torch_tensor_and_dlpack_takes_ours(device):
    x, out = torch.randn(4, 3), torch.empty(3, 4).T
    assert wgconv.nn.ReLU(device=device)(x, out=out) is out
    assert_close(out.numpy(), x.relu().numpy())
    assert torch.equal(torch.from_dlpack(wgconv.tensor(x, device)), x)
    with pytest.raises(TypeError, match="for out"):
        wgconv.nn.ReLU(device=device)(x, out=out.requires_grad_())
