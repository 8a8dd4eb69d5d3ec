import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wgconv
from tests.compare import assert_close
from tests.execution.networks import constant, conv, count_tiles, network, small_device
from tests.nn import reference
from tests.nn.geometry import convolutions, pairs, transposed_convolutions
from tests.nn.reference import filters, noise
from wgconv import nn
from wgconv.execution.executor import Executor
from wgconv.ops.movement import Concat
from wgconv.ops.pool import Pool
from wgconv.ops.reduce import Reduce
from wgconv.ops.resize import Resize
from wgconv.ops.shuffle import DepthToSpace
from wgconv.planning import config, tiling

BINDING = 1 << 14


@pytest.fixture(scope="module")
def small():
    return small_device(BINDING)


@settings(max_examples=20)
@given(case=convolutions(pairs(20, 40)) | transposed_convolutions(pairs(10, 20)))
def test_a_tiled_convolution_agrees_with_numpy_for_any_geometry(small, case):
    layer, x, wanted = case
    assert_close(nn.Sequential(layer, device=small)(x), wanted)


LINKS = [
    nn.Conv2d(filters(8, 8, 3, 3), noise(8), padding=1),
    nn.Conv2d(filters(8, 8, 3, 3), stride=2),
    nn.Conv2d(filters(8, 8, 2, 3), padding="same", dilation=(3, 2)),
    nn.Conv2d(filters(8, 1, 3, 3), padding=1, groups=8, padding_mode="reflect"),
    nn.ConvTranspose2d(filters(8, 8, 4, 4), stride=2, padding=1),
    nn.Sequential(nn.Conv2d(filters(72, 8, 1, 1)), nn.PixelShuffle(3), nn.AvgPool2d(2)),
    nn.PReLU(noise(8)),
    nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    nn.Upsample(scale_factor=1.5, mode="bicubic"),
    nn.Softmax(1),
    nn.ZeroPad2d((9, 0, 0, 2)),
]


@settings(max_examples=15)
@given(layers=st.lists(st.sampled_from(LINKS), min_size=2, max_size=4), size=pairs(33, 45))
def test_a_tiled_chain_equals_the_whole_one(device, small, layers, size):
    x = noise(1, 8, *size)
    got, tiles = count_tiles(nn.Sequential(*layers, device=small), x)
    assert tiles > 1
    assert_close(got, nn.Sequential(*layers, device=device)(x))


A, B, DOWN, MIX, WIDE = conv(8, 8), conv(8, 8, seed=1), conv(8, 8, 3, 2), conv(16, 8), conv(8, 32)
RELU, ADD, GATE = "relu", "add", conv(8, 8, 1)


def residual(add, x):
    return add(RELU, add(ADD, add(B, add(RELU, add(A, x))), x))


def u_net(add, x):
    skip = add(A, x)
    low = add(B, add(Pool("max", (2, 2), (2, 2), (0, 0), (0, 0)), skip))
    return add(MIX, add(Concat(1), add(Resize(x.shape, "linear"), low), skip))


def squeeze_and_excite(add, x):
    y = add(A, x)
    gate = add("sigmoid", add(GATE, add(Reduce("mean", (2, 3)), y)))
    return add(B, add("mul", y, gate))


def upscaler(add, x):
    n, c, h, w = x.shape
    detail = add(DepthToSpace(2, "CRD"), add(WIDE, add(A, x)))
    return add(ADD, detail, add(Resize((n, c, 2 * h, 2 * w)), x))


def side_by_side(add, x):
    return add(Concat(3), add(A, x), add(ADD, x, constant(noise(*x.shape))))


def pyramid(add, x):
    fine = add(A, x)
    return {"fine": fine, "coarse": add(DOWN, fine), "other": add(B, fine)}


@pytest.mark.parametrize("function", [residual, u_net, squeeze_and_excite, upscaler, side_by_side])
def test_a_tiled_graph_with_branches_equals_the_whole_one(device, small, function):
    x = noise(2, 8, 40, 52)
    got, tiles = count_tiles(network(function, device=small), x)
    assert tiles > 1
    assert_close(got, network(function, device=device)(x))


def test_a_concatenation_of_two_results_of_one_value_takes_few_tiles(small):
    x = noise(3 * BINDING // 4 + 2)
    net = network(lambda add, x: add(Concat(0), add("neg", x), add(RELU, x)), device=small)
    got, tiles = count_tiles(net, x)
    assert_close(got, np.concatenate([-x, x.clip(0)]))
    assert tiles < 30


def test_each_of_several_outputs_is_tiled(device, small):
    x = noise(1, 8, 40, 52)
    got, wanted = (network(pyramid, "x", "fine coarse other", device=d)(x) for d in (small, device))
    for name in wanted:
        assert_close(got[name], wanted[name])


@pytest.mark.parametrize(("outputs", "inputs"), [(96, 16), (8, 300)])
def test_weights_past_the_binding_are_cut_by_output_and_by_input_channels(small, outputs, inputs):
    x, weight, bias = noise(1, inputs, 4, 4), filters(outputs, inputs, 3, 3), noise(outputs)
    net = nn.Sequential(nn.Conv2d(weight, bias), nn.ReLU(), device=small)
    assert_close(net(x), reference.conv(x, weight, bias).clip(0))


def test_a_group_whose_filter_passes_the_binding_is_cut_by_input_channels(small):
    x, weight, bias = noise(1, 3 * 300, 4, 5), filters(6, 300, 3, 3), noise(6)
    net = nn.Sequential(nn.Conv2d(weight, bias, groups=3), nn.PReLU(np.arange(6)), device=small)
    y = reference.conv(x, weight, bias, groups=3)
    assert_close(net(x), np.where(y < 0, y * np.arange(6).reshape(6, 1, 1), y))


def test_a_classifier_whose_features_pass_the_binding_is_exact(small):
    x, weight, bias = noise(2, 3, 50, 41), filters(5, 3 * 50 * 41), noise(5)
    net = nn.Sequential(nn.ReLU(), nn.Flatten(), nn.Linear(weight, bias), device=small)
    got, tiles = count_tiles(net, x)
    assert_close(got, x.clip(0).reshape(2, -1).astype(float) @ weight.T + bias)
    assert tiles < 100


def test_a_reshape_past_the_binding_is_a_copy(small):
    x = noise(2, 3, 50, 41)
    for source in (x, wgconv.tensor(x, small)):
        got = np.asarray(nn.Flatten(device=small)(source))
        assert np.array_equal(got, x.reshape(2, -1))
        assert not np.shares_memory(got, x)


def test_global_pooling_of_a_plane_past_the_binding_is_exact(small):
    x = noise(1, 2, 101, 150) + 1
    assert_close(nn.AdaptiveAvgPool2d(1, device=small)(x), x.mean((2, 3), float, keepdims=True))
    assert_close(nn.AdaptiveMaxPool2d(1, device=small)(x), x.max((2, 3), keepdims=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_tensors_past_the_binding_are_tiled_on_the_device(device, small, dtype):
    x = noise(1, 8, 41, 53).astype(dtype)
    got = network(squeeze_and_excite, device=small)(wgconv.tensor(x, small))
    assert isinstance(got, wgconv.Tensor)
    assert_close(got, network(squeeze_and_excite, device=device)(x))


def test_tiles_in_fp16_equal_the_whole(device, small):
    x = noise(1, 8, 60, 52)
    got, wanted = (network(residual, precision="fp16", device=d)(x) for d in (small, device))
    assert_close(got, wanted, 2e-3)


def test_tiles_do_not_read_what_earlier_ones_wrote_in_place(device, small):
    x = noise(1, 8, 40, 52)
    wanted = network(residual, device=device)(x)
    on_device = wgconv.tensor(x, small)
    assert_close(network(residual, device=small)(on_device, out=on_device), wanted)
    assert_close(network(residual, device=small)(x, out=x), wanted)


@pytest.mark.parametrize("budget", [60_000, 400_000])
def test_memory_stays_within_a_budget_that_even_the_weights_may_pass(device, budget):
    layers = [nn.Conv2d(filters(32, 32, 3, 3, seed=i), padding=1) for i in range(3)]
    x, own = noise(1, 32, 48, 48), wgconv.Device()
    net = nn.Sequential(*layers, device=own, memory_budget=budget)
    assert_close(net(x), nn.Sequential(*layers, device=device)(x))
    net(x[..., :30])
    assert budget / 4 < own.stats.peak_bytes <= budget


def test_where_no_exact_tiles_exist_the_error_names_the_limit_and_the_size(device, small):
    x = noise(1, 8192)
    with pytest.raises(ValueError, match=r"Softmax.* 32768 bytes .*binding-size is 16384"):
        nn.Softmax(1, device=small)(x)
    with pytest.raises(ValueError, match=r"Softmax.* \d+ bytes .*memory_budget is 1000$"):
        nn.Softmax(1, device=device, memory_budget=1000)(x)


def test_hopeless_sizes_are_refused(device):
    with pytest.raises(ValueError, match=r"memory_budget of 200 .* \d+ tiles"):
        nn.ReLU(device=device, memory_budget=200)(np.broadcast_to(0.0, 10**7))
    with pytest.raises(wgconv.DeviceError, match=r"host memory .* \(1, 16, 20000001, 20000001\)"):
        nn.ZeroPad2d(10**7, device=device)(noise(1, 16, 1, 1))


@pytest.mark.parametrize(
    ("layers", "channels", "side", "budget"),
    [(3, 16, 512, 13_000), (8, 4, 1024, 9000), (1, 16, 128, 1500)],
    ids=["in stages", "in a chain", "in partial sums"],
)
def test_too_many_small_parts_are_refused_before_any_is_traced(
    device, monkeypatch, layers, channels, side, budget
):
    monkeypatch.delattr(tiling.Tiling, "tile_groups")
    conv = nn.Conv2d(filters(channels, channels, 3, 3), padding=1)
    net = nn.Sequential(*[conv] * layers, device=device, memory_budget=budget)
    with pytest.raises(ValueError, match=r"\d+ small parts, and the most is 50000"):
        net(np.broadcast_to(0.0, (1, channels, side, side)))


def test_tiles_that_are_far_too_large_are_not_lowered(device, monkeypatch):
    lowered, lower = [], config.lower
    monkeypatch.setattr(config, "lower", lambda g, *rest: lowered.append(g) or lower(g, *rest))
    monkeypatch.setattr(Executor, "_run_group", lambda *arguments: None)
    budget, conv = 4 << 20, nn.Conv2d(filters(16, 16, 3, 3), padding=1)
    nn.Sequential(*[conv] * 4, device=device, memory_budget=budget)(np.zeros((1, 16, 1000, 1000)))
    assert 0 < len(lowered) < 20
    assert max(4 * node.output.size for graph in lowered for node in graph.nodes) < budget


def test_large_parts_may_be_any_number(device, monkeypatch):
    monkeypatch.setattr(tiling, "_MOST_SMALL_PARTS", 2)
    x = noise(1, 4, 256, 256)
    got, tiles = count_tiles(nn.ReLU(device=device, memory_budget=1 << 19), x)
    assert tiles > 2
    assert np.array_equal(got, x.clip(0))


def convolve_a_gibibyte():
    x = np.empty((1, 64, 2048, 2048), np.float32)
    np.random.default_rng(0).random(dtype=np.float32, out=x)
    weight = filters(64, 64, 3, 3)
    y = nn.Conv2d(weight, padding=1)(x)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # A strip down and a strip across meet every seam between tiles.
    down = reference.conv(x[..., 1020:1028], weight, padding=(1, 0, 1, 0))
    across = reference.conv(x[..., 1020:1028, :], weight, padding=(0, 1, 0, 1))
    assert_close(y[..., 1021:1027], down)
    assert_close(y[..., 1021:1027, :], across)
    print(peak / x.nbytes)


@pytest.mark.slow
def test_a_gibibyte_is_convolved_in_less_than_three_times_its_input_plus_its_output():
    script = "from tests.planning.test_tiling import convolve_a_gibibyte as run; run()"
    root = Path(__file__).parents[2]
    assert float(subprocess.check_output([sys.executable, "-c", script], cwd=root)) < 3 + 1
