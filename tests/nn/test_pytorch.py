"""Layers made from PyTorch's own modules, beside those modules."""

import pytest

from tests.compare import assert_close, noise
from wgconv import nn

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_layers_take_a_modules_parameters_and_options(dtype, device):
    conv, norm, prelu = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.PReLU(4)
    theirs = torch.nn.Sequential(conv, norm, prelu, torch.nn.LeakyReLU(0.2, True))
    theirs.to(getattr(torch, dtype)).eval()
    ours = nn.Sequential(
        nn.Conv2d(conv.weight, conv.bias, conv.stride, conv.padding),
        nn.BatchNorm2d(norm.weight, norm.bias, norm.running_mean, norm.running_var),
        nn.PReLU(prelu.weight),
        nn.LeakyReLU(0.2, True),
        device=device,
    )
    x = noise(2, 3, 6, 5)
    assert_close(ours(x), theirs.float()(torch.from_numpy(x)).detach().numpy())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("old", [3, 14, 26, 41, 100])
def test_nearest_upsampling_picks_pytorchs_pixels(mode, old, device):
    x = noise(1, 2, old, old + 1)
    sizes = [{"size": size} for size in (2, 7, 22, 46, 82, 123, 2 * old)]
    for options in sizes + [{"scale_factor": f} for f in (0.7, 1.01, 1.1, 1.7, 2.01, 3.3)]:
        wanted = torch.nn.Upsample(mode=mode, **options)(torch.from_numpy(x)).numpy()
        assert_close(nn.Upsample(mode=mode, device=device, **options)(x), wanted, 0)
