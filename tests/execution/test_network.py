import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.execution.networks import constant, graph_of, network
from tests.nn import reference
from tests.nn.reference import filters, noise
from wgconv import nn
from wgconv.execution import graph_cache
from wgconv.execution.network import Network, Port
from wgconv.execution.plan import Plans
from wgconv.ir import Constant, Graph, Value
from wgconv.ops.conv import Conv
from wgconv.ops.movement import Concat, Reshape
from wgconv.runtime import CommandList, tensor_core_device

WEIGHT, X = filters(4, 4, 3, 3), noise(2, 4, 6, 7)


def expected(x):
    return reference.conv(x, WEIGHT, padding=(1,) * 4).clip(0)


def block():
    return nn.Sequential(nn.Conv2d(WEIGHT, padding=1), nn.ReLU())


@pytest.fixture
def net(device):
    return nn.Sequential(block(), device=device)


@pytest.mark.parametrize(
    "x",
    [
        X.astype(np.float64),
        X.astype(">f4"),
        X.astype(np.float16),
        (9 * X).astype(np.int8),
        np.asfortranarray(X),
        X[:, ::-1, ::2],
        np.broadcast_to(X[:1], X.shape),
        X.tolist(),
    ],
)
def test_any_array_of_numbers_gives_float32(net, x):
    assert_close(net(x), expected(np.array(x)))


def test_a_result_is_not_changed_by_later_calls(net, device):
    results = [net(X), net(wgconv.tensor(X, device))]
    net(-X), net(wgconv.tensor(-X, device))
    for result in results:
        assert_close(result, expected(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_tensor_gives_a_tensor_on_its_own_device(device, dtype):
    y = block()(wgconv.tensor(X.astype(dtype), device))
    assert isinstance(y, wgconv.Tensor)
    assert y.device is device
    assert_close(y, expected(X.astype(dtype)))


@pytest.mark.parametrize("x_on_device", [False, True])
@pytest.mark.parametrize("out_on_device", [False, True])
def test_out_is_filled_and_returned(net, device, x_on_device, out_on_device):
    out = wgconv.zeros(X.shape, device=device) if out_on_device else np.zeros_like(X)
    assert net(wgconv.tensor(X, device) if x_on_device else X, out=out) is out
    assert_close(out, expected(X))


def test_the_input_can_be_the_output(net, device):
    x = wgconv.tensor(X, device)
    net(net(x, out=x), out=x)
    assert_close(x, expected(expected(X)))


def test_an_empty_batch_gives_an_empty_batch(net, device):
    assert net(X[:0]).shape == (0, 4, 6, 7)
    y = net(wgconv.tensor(X[:0], device))
    assert isinstance(y, wgconv.Tensor)
    assert y.shape == (0, 4, 6, 7)


def test_an_empty_input_beside_others_is_left_out(device):
    joined = network(lambda add, a, b: add(Concat(0), a, b), "a b", device=device)
    assert np.array_equal(joined(X[:0], X), X)


def test_inputs_go_by_position_by_name_or_in_a_dict(device):
    minus = network(lambda add, a, b: add("sub", a, b), "a b", device=device)
    a, b = noise(5), noise(5, seed=1)
    mixed = minus(a, wgconv.tensor(b, device))
    for result in (minus(a, b), minus(a, b=b), minus(b=b, a=a), minus({"b": b, "a": a}), mixed):
        assert np.array_equal(result, a - b)
    with pytest.raises(TypeError, match=r"\['a', 'b'\], got 1 by position and \['c'\] by name"):
        minus(a, c=b)


@pytest.mark.parametrize("on_device", [False, True])
def test_outputs_may_be_inputs_constants_or_each_other(device, on_device):
    def odd(add, x):
        y = add("add", x, x)
        flat = {"flat_x": add(Reshape((6,)), x), "flat_y": add(Reshape((6,)), y)}
        return {"x": x, "y": y, "again": y, **flat, "sizes": constant(np.array([2, 3]))}

    x = noise(2, 3)
    net = network(odd, outputs="x y again flat_x flat_y sizes", device=device)
    got = net(wgconv.tensor(x, device) if on_device else x)
    wanted = [x, 2 * x, 2 * x, x.ravel(), 2 * x.ravel(), np.array([2, 3])]
    for result, array in zip(got.values(), wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(result), array, strict=True)


def test_each_value_of_an_input_on_the_host_gets_its_own_plan(device):
    def build(shapes, values):
        return graph_of(lambda add, x: add(Reshape(tuple(values["size"])), x), **shapes)

    net = Network(
        [Port("x"), Port("size", on_host=True, dtype=np.dtype("int64"))],
        [Port("y")],
        [],
        build,
        device=device,
    )
    assert [net(noise(6), size).shape for size in ([2, 3], [3, 2])] == [(2, 3), (3, 2)]


def test_declared_sizes_are_checked_and_printed_as_plain_text(device):
    net = Network([Port("x", ("n", 3, None, 5))], [Port("y\x1b[2J")], ["a"], None, device=device)
    with pytest.raises(ValueError, match=r"\(n, 3, \?, 5\) for input 'x', got .*channels-last"):
        net(noise(1, 4, 5, 3))
    assert "x: (n, 3, ?, 5)" in str(net)
    assert r"y\x1b[2J: any shape" in str(net)


def test_misuse_is_named_and_the_network_goes_on_working(net, device):
    other = wgconv.tensor(X, wgconv.Device())
    for x, out, error, message in [
        (X.astype(complex), None, TypeError, "input 'input', got dtype complex128"),
        (None, None, TypeError, "input 'input', got NoneType"),
        (wgconv.zeros(X.shape, "int32", device), None, TypeError, "got int32"),
        (other, None, ValueError, "another device"),
        (X, other, ValueError, "another device"),
        (X, X[:1].copy(), ValueError, r"out of shape \(2, 4, 6, 7\), got \(1, 4, 6, 7\)"),
        (X, X.astype(int), TypeError, "floats for out, got int64"),
        (X, np.broadcast_to(X, X.shape), ValueError, "writable"),
        (X, [], TypeError, "for out, got list"),
    ]:
        with pytest.raises(error, match=message):
            net(x, out=out)
    assert_close(net(X), expected(X))


def test_a_weight_beyond_float16_is_clipped_with_a_warning(device):
    layer = nn.Linear(np.float32([[0.5], [-1e9]]), precision="fp16", device=device)
    with pytest.warns(RuntimeWarning, match="clipped to float16"):
        assert layer(np.ones(1)).tolist() == [0.5, -65504]


@pytest.mark.filterwarnings("error")
def test_a_mask_beyond_float16_stays_float32(device):
    mask = constant(np.array([0, -1e9], np.float32))
    net = network(lambda add, x: add("add", x, mask), precision="fp16", device=device)
    assert net(np.zeros(2)).tolist() == [0, -1e9]


@pytest.mark.filterwarnings("error")
def test_an_input_beyond_float16_gets_a_warning(device):
    layer = nn.MaxPool2d(1, precision="fp16", device=device)
    layer(np.float32([[[[65504, -np.inf, np.nan]]]]))
    for x in (np.float32([1, -7e4, np.nan]), np.int32([1, -70000, 0])):
        with pytest.warns(RuntimeWarning, match="input 'input' reaches 70000.*fp32"):
            layer(x.reshape(1, 1, 1, 3))


def test_the_range_warning_names_the_callers_line_in_a_repeated_call_too(device):
    layer = nn.MaxPool2d(1, precision="fp16", device=device)
    with pytest.warns(RuntimeWarning) as caught:
        for _ in range(2):
            layer(np.full((1, 1, 1, 3), 7e4, np.float32))
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_the_last_element_of_a_large_input_counts_for_that_warning(device):
    layer, x = nn.MaxPool2d(32, precision="fp16", device=device), np.zeros((1, 3, 640, 640), "f4")
    layer(x)
    x[-1, -1, -1, -1] = -7e4
    with pytest.warns(RuntimeWarning, match="reaches 70000"):
        layer(x)


def test_a_scale_after_a_convolution_does_not_flush_its_weights_in_fp16(device):
    layer = Conv(Constant.of(np.full((1, 4, 1, 1), 1e-4)))
    net = network(lambda add, x: add("mul", add(layer, x), 1e-4), precision="fp16", device=device)
    assert_close(net(np.full((1, 4, 1, 1), 30000)), np.full((1, 1, 1, 1), 1.2e-3), 1e-3)


def test_a_network_tiles_when_the_device_runs_out_of_memory(device, limit_memory):
    x, own = noise(1, 4, 300, 300), wgconv.Device()
    limit_memory(own, 2 * x.nbytes)
    assert_close(nn.Sequential(block(), device=own)(x), expected(x))
    assert own.stats.dispatches > 3  # Without tiles: two conversions and the convolution.


def test_tiles_for_one_input_do_not_shut_out_another_that_cannot_be_tiled(
    limit_memory, monkeypatch
):
    own, row = wgconv.Device(), noise(1, 1 << 18)
    layer = nn.Softmax(1, device=own)
    limit_memory(own, 1 << 20)
    layer(noise(1 << 10, 1 << 8))
    monkeypatch.undo()  # Another program has freed its memory.
    assert_close(layer(row), np.exp(row) / np.exp(row).sum())


def test_running_out_of_memory_is_an_error_where_no_tiles_fit(limit_memory):
    own = wgconv.Device()
    limit_memory(own, 1 << 20)
    layer = nn.Softmax(1, device=own)
    with pytest.raises(wgconv.OutOfMemoryError):
        layer(noise(1, 1 << 19))
    assert_close(layer(np.zeros((1, 4))), np.full((1, 4), 0.25))


def test_a_repeated_call_is_one_submission_with_the_same_bits(net, device):
    first = net(X)
    net(X)
    submissions, allocated = device.stats.submissions, device.stats.bytes_allocated
    assert np.array_equal(net(X), first)
    assert device.stats.submissions == submissions + 1
    assert device.stats.bytes_allocated <= allocated


def test_a_profile_has_a_time_for_each_fused_layer(device):
    rows = nn.Sequential(block(), nn.MaxPool2d(2), device=device).profile(X)
    layers = [(row.name, row.shape) for row in rows if row.operator != "Convert"]
    assert layers == [("0: Conv2d", (2, 4, 6, 7)), ("2: MaxPool2d", (2, 4, 3, 3))]
    assert all(row.milliseconds > 0 for row in rows)


def test_a_profile_times_the_layers_on_the_given_input(device, monkeypatch):
    """Later layers reuse its memory, and a kernel's time may depend on the values."""
    seen, get, profile = [], Plans.get, CommandList.profile

    def watched(plans, *arguments, **named):
        plan = get(plans, *arguments, **named)
        monkeypatch.setattr(
            CommandList, "profile", lambda c: seen.append(plan.inputs[0].numpy()) or profile(c)
        )
        return plan

    monkeypatch.setattr(Plans, "get", watched)
    nn.Sequential(block(), block(), device=device).profile(X)
    np.testing.assert_array_equal(seen, [X])


def test_threads_that_share_a_layer_get_their_own_results(net, device):
    def calls(thread):
        for i in range(15):
            x = noise(1, 4, 5 + i % 3, 5, seed=100 * thread + i)
            assert_close(net(wgconv.tensor(x, device) if thread % 2 else x), expected(x))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(calls, range(4)))


def test_more_plans_are_kept_of_those_that_take_less_memory(monkeypatch, device):
    monkeypatch.setattr(graph_cache, "_ALWAYS_KEPT", 2)
    monkeypatch.setattr(graph_cache, "_MOST_BYTES", 4 << 20)
    built = []

    def with_table(shapes, on_host):
        built.append(shapes["x"])
        x, table = Value(shapes["x"]), Value.literal(np.ones(shapes["x"], np.float32))
        graph = Graph({"x": x})
        graph.outputs["y"] = graph.add(Concat(0), x, table, name="join")
        return graph

    def planned_again(sizes):
        net = Network([Port("x")], [Port("y")], [], with_table, device=device)
        built.clear()
        for size in [*sizes, *sizes]:
            net(np.zeros(size, np.float32))
        return len(built) - len(sizes)

    assert planned_again(range(1, 9)) == 0
    assert planned_again(range(1 << 18, (1 << 18) + 8)) == 8


def test_memory_levels_off_over_many_shapes(monkeypatch):
    monkeypatch.setattr(graph_cache, "_MOST_BYTES", 8 << 20)
    device = wgconv.Device()
    net = nn.Sequential(block(), device=device)

    def held_after(sizes):
        for size in sizes:
            net(np.zeros((1, 4, 3 + size % 16, 3 + size // 16), np.float32))
        gc.collect()
        return device.stats.bytes_allocated, tracemalloc.get_traced_memory()[0]

    held_after(range(256, 272))
    tracemalloc.start()
    try:
        early, late = held_after(range(255, 191, -1)), held_after(range(192))
    finally:
        tracemalloc.stop()
    assert late[0] < 1.5 * early[0]
    assert late[1] < 1.5 * early[1]


def test_dropping_a_network_frees_its_memory_at_once():
    device = wgconv.Device()
    net = nn.Sequential(block(), device=device)
    net(X)
    assert device.stats.bytes_allocated > 0
    del net
    device.wait()
    assert device.stats.bytes_allocated == 0


def test_fp16_runs_on_dawn_unless_a_device_or_a_tensor_says_otherwise(device):
    dawn = tensor_core_device()
    if dawn is None or dawn is device:
        pytest.skip("needs Dawn as a second engine, with matrices")

    def ran_on_dawn(x, **options):
        before = dawn.stats.dispatches
        assert_close(nn.ReLU(**options)(x), X.clip(0), 1e-3)
        return dawn.stats.dispatches > before

    assert ran_on_dawn(X, precision="fp16")
    assert not ran_on_dawn(X)
    assert not ran_on_dawn(X, precision="fp16", device=device)
    assert not ran_on_dawn(wgconv.tensor(X, device), precision="fp16")
