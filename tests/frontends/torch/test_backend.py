import tomllib
import warnings
from pathlib import Path
from pkgutil import resolve_name

import pytest

import wgconv

torch = pytest.importorskip("torch", reason="PyTorch comes with the group pytorch")

PYPROJECT = Path(__file__).resolve().parents[3] / "pyproject.toml"

pytestmark = pytest.mark.filterwarnings("error:wgconv leaves")


@pytest.fixture
def exports(monkeypatch):
    """The modules that PyTorch is asked to export."""
    export, modules = torch.onnx.export, []

    def counted(module, *args, **options):
        modules.append(module)
        return export(module, *args, **options)

    monkeypatch.setattr(torch.onnx, "export", counted)
    return modules


@pytest.fixture
def compiled(device):
    entry_points = tomllib.loads(PYPROJECT.read_text())["project"]["entry-points"]
    backend = resolve_name(entry_points["torch_dynamo_backends"]["wgconv"])
    yield lambda module, **more: torch.compile(
        module, backend=backend, options={"device": device}, **more
    )
    torch.compiler.reset()


def small_network():
    layers = (torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(inplace=True))
    return torch.nn.Sequential(*layers, torch.nn.Flatten(2)).eval()


def test_one_export_serves_all_sizes_until_a_weight_changes(compiled, exports, device):
    module = small_network()
    fast = compiled(module, dynamic=True)
    for shape in [(2, 3, 8, 9), (4, 3, 11, 5)]:
        x, before = torch.rand(shape), device.stats.dispatches
        torch.testing.assert_close(fast(x), module(x))
        assert device.stats.dispatches > before
    assert len(exports) == 1
    module[0].weight.data[-1, -1, -1, -1] += 1
    torch.testing.assert_close(fast(x), module(x))

    with pytest.raises(wgconv.Error, match="no gradients"):
        fast(x).sum().backward()
    with pytest.raises(wgconv.Error, match="no gradients"):
        fast(x.requires_grad_())


@pytest.mark.slow
def test_modules_that_share_a_graph_keep_their_own_weights(compiled, exports):
    modules, x = [small_network(), small_network()], torch.rand(1, 3, 5, 5)
    with torch.no_grad():
        for module in modules * 2:
            torch.testing.assert_close(compiled(module)(x), module(x))
        assert len(exports) == 2
        module[1].running_mean[2] = -1
        torch.testing.assert_close(compiled(module)(x), module(x))


@pytest.mark.parametrize(
    "weight",
    [
        lambda: torch.full((5, 7), torch.nan),
        lambda: torch.zeros(9, 8)[1:, 1::2].T,
        lambda: torch.zeros((), dtype=torch.bfloat16),
    ],
)
def test_a_write_that_pytorch_does_not_count_is_seen_unless_freezing(weight):
    from wgconv.frontends.torch.frozen import WeightStamp

    tensor = weight()
    watching, freezing = (WeightStamp(tensor, freezing) for freezing in (False, True))
    assert watching.matches(tensor)
    tensor.data[(-1,) * tensor.ndim] = 1
    assert not watching.matches(tensor)
    assert freezing.matches(tensor)


def changes_its_input(x):
    return x.add_(1) * 2


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: x + 1e-12, "float64"),
        (lambda x: x.view(-1), "float32"),
        pytest.param(changes_its_input, "float32", marks=pytest.mark.slow),
        pytest.param(lambda x: torch.linalg.svdvals(x), "float32", marks=pytest.mark.slow),
    ],
)
def test_a_graph_that_cannot_be_taken_runs_in_pytorch_with_one_warning(function, dtype, compiled):
    ours = torch.rand(3, 3, dtype=getattr(torch, dtype))
    theirs, fast = ours.clone(), compiled(function)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            assert torch.equal(fast(ours), function(theirs))
    assert sum("wgconv leaves a graph to PyTorch" in str(each.message) for each in caught) == 1
    assert torch.equal(ours, theirs)
