import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import SCALE, SPIN, kernel, scale, sibling

CHOICES = """#version 450
layout(local_size_x = 1) in;
layout(constant_id = 3) const int amount = 1;
layout(constant_id = 4) const bool biased = false;
layout(set = 2, binding = 0) buffer Total { int total[]; };
layout(set = 0, binding = 7) readonly buffer Spare { int spare[]; };
layout(set = 0, binding = 5) readonly buffer Bias { int values[]; } bias;
layout(set = 0, binding = 1) readonly buffer Terms { ivec4 terms[]; };
void main() {
    total[0] = amount * terms[0].x + terms.length();
    if (biased) total[0] += bias.values[0];
}
"""

OPEN = """#version 450
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(push_constant) uniform Push { uint width; uint height; } p;
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x < p.width && (p.height == 1 || at.y < p.height))
        atomicAdd(cells[at.x + (p.height == 1 ? 0 : at.y * p.width)], 1);
}
"""

SHARED = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int room = 4;
layout(binding = 0) buffer Result { uint result[]; };
shared uint tile[room];
void main() {
    tile[0] = gl_WorkGroupSize.x;
    barrier();
    result[0] = tile[0];
}
"""


def ints(device, *values):
    return wgconv.tensor(np.array(values, "int32"), device)


def test_every_queued_call_keeps_its_own_push_values(device):
    x = wgconv.tensor(np.ones(1), device)
    results = wgconv.zeros((3000, 64), device=device)
    for row in range(3000):
        scale(device)(x, results.view(1, offset=256 * row), row)
    np.testing.assert_array_equal(results.numpy()[:, 0], np.arange(3000))


def test_arguments_go_in_binding_order_or_by_name_with_or_without_the_unused(device):
    choices = kernel(CHOICES, device, constants={"amount": 10, 4: True})
    terms, bias, spare = ints(device, 2, 0, 0, 0), ints(device, 100), ints(device, 0)
    for call in [
        lambda total: choices(terms, bias, spare, total, groups=1),
        lambda total: choices(terms, bias, None, total, groups=1),
        lambda total: choices(terms, bias, total, groups=1),
        lambda total: choices(terms, total=total, bias=bias, groups=1),
        lambda total: choices(Total=total, Bias=bias, Terms=terms, spare=spare, groups=1),
        lambda total: choices(terms.numpy(), np.array([100]), total, groups=1),
    ]:
        total = ints(device, 0)
        call(total)
        assert total.numpy()[0] == 121


def test_constants_that_are_not_given_keep_their_defaults(device):
    total = ints(device, 0)
    kernel(CHOICES, device)(ints(device, *[5] * 8), None, None, total, groups=1)
    assert total.numpy()[0] == 5 + 2


@pytest.mark.parametrize(("values", "expected"), [((5,), 6), ((), 0)])
def test_a_tensor_may_be_smaller_than_one_element(device, values, expected):
    total = ints(device, -1)
    kernel(CHOICES, device)(ints(device, *values), total, groups=1)
    assert total.numpy()[0] == expected


def test_one_tensor_may_be_both_input_and_output(device):
    x = wgconv.tensor(np.arange(100.0), device)
    scale(device)(x, x, 2)
    scale(device)(x, x, 3)
    np.testing.assert_array_equal(x.numpy(), 6 * np.arange(100))


@pytest.mark.parametrize(("read", "write"), [(0, 64), (64, 0), (1, 64), (0, 67), (3, 70), (5, 5)])
def test_views_of_one_tensor_bind_at_any_offset(device, read, write):
    expected = np.arange(128, dtype="float32")
    x = wgconv.tensor(expected, device)
    for _ in range(2):
        scale(device)(x.view(9, offset=4 * read), x.view(9, offset=4 * write), -2)
        expected[write : write + 9] = -2 * expected[read : read + 9]
    np.testing.assert_array_equal(x.numpy(), expected)


def test_a_users_kernel_cannot_write_outside_its_tensor(device):
    x = wgconv.tensor(np.ones(256), device)
    kernel(SCALE, device)(np.ones(256), x.view(64), push={"n": 256, "factor": 7}, threads=256)
    assert (x.numpy()[64:] == 1).all()


@pytest.mark.parametrize("grid", [{"groups": 0}, {"groups": (4, 0, 1)}, {"threads": (0,)}])
def test_an_empty_grid_runs_nothing(device, grid):
    nothing, before = wgconv.zeros((0, 3), device=device), device.stats.dispatches
    kernel(SCALE, device)(nothing, nothing, push={"n": 0, "factor": 1}, **grid)
    assert device.stats.dispatches == before


@pytest.mark.parametrize(("width", "height"), [(300, 1), (21, 13), (1, 40)])
def test_a_picked_local_size_runs_each_thread_once(device, width, height):
    cells = wgconv.zeros((height, width), "uint32", device)
    kernel(OPEN, device)(cells, push={"width": width, "height": height}, threads=(width, height))
    assert (cells.numpy() == 1).all()


def test_a_picked_local_size_respects_the_limits(device):
    small = sibling(device, limits={"max-compute-invocations-per-workgroup": 8})
    assert wgconv.Kernel(wgconv.translate(OPEN, dialect="mnn"), device=small).local_size == (
        8,
        1,
        1,
    )


def test_a_local_size_that_matters_is_asked_for(device):
    with pytest.raises(ValueError, match="pass local_size"):
        kernel(SHARED, device)
    for options in ({"local_size": (6,)}, {"constants": {0: 6}}):
        result = wgconv.zeros(1, "uint32", device)
        kernel(SHARED, device, **options)(result, groups=1)
        assert result.numpy()[0] == 6


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"local_size": (4096, 1, 1)}, ValueError, "local_size.*max-compute-workgroup-size-x"),
        ({"local_size": (0, 1, 1)}, ValueError, "local_size"),
        ({"local_size": "big"}, TypeError, "local_size"),
        ({"local_size": 1, "constants": {"room": 1 << 15}}, ValueError, "workgroup-storage-size"),
        ({"local_size": 1, "constants": {"rom": 1}}, (TypeError, ValueError), "rom"),
        ({"local_size": 1, "constants": {"room": 1.5}}, (TypeError, ValueError), "room"),
        ({"constants": [1]}, TypeError, "constants must be a dict"),
    ],
)
def test_a_wrong_specialisation_is_named(device, options, error, message):
    with pytest.raises(error, match=message):
        kernel(SHARED, device, **options)


def test_a_workgroup_of_too_many_invocations_is_refused(device):
    with pytest.raises(ValueError, match="max-compute-invocations-per-workgroup"):
        kernel(OPEN, device, local_size=(64, 64, 1))


@pytest.mark.parametrize("limit", ["max-storage-buffers-per-shader-stage", "max-bind-groups"])
def test_bindings_beyond_a_lowered_limit_are_refused(device, limit):
    with pytest.raises(ValueError, match=f"{limit} is 1"):
        kernel(CHOICES, sibling(device, limits={limit: 1}))


def test_source_text_is_no_shader(device):
    with pytest.raises(TypeError, match=r"wgconv\.translate"):
        wgconv.Kernel(SCALE, device=device)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda k, x: k(x, groups=1), TypeError, "takes 2 arguments.*got 1: missing 'target'"),
        (lambda k, x: k(x, x, x, groups=1), TypeError, "takes 2 arguments.*got 3"),
        (lambda k, x: k(x, targett=x, groups=1), TypeError, "unknown argument 'targett'"),
        (lambda k, x: k(x, target=x, Target=x, groups=1), TypeError, "given twice"),
        (lambda k, x: k(x, x.numpy(), groups=1), TypeError, "'target'.*may write.*ndarray"),
        (lambda k, x: k({}, x, groups=1), TypeError, "'source' is a buffer.*dict"),
        (lambda k, x: k(None, x, groups=1), TypeError, "'source'"),
        (lambda k, x: k(np.array(["a"]), x, groups=1), TypeError, "'source'"),
        (lambda k, x: k(x, x), TypeError, "groups.*threads"),
        (lambda k, x: k(x, x, groups=1, threads=1), TypeError, "groups.*threads"),
        (lambda k, x: k(x, x, groups=(1, -1)), ValueError, "groups must not be negative"),
        (lambda k, x: k(x, x, threads=(2.0,)), TypeError, "threads must be integers"),
        (lambda k, x: k(x, x, groups=(1, 1, 1, 1)), ValueError, "one to three axes"),
        (lambda k, x: k(x, x, groups=1 << 27), ValueError, "32 bits"),
        (
            lambda k, x: k(wgconv.zeros(4, device=sibling(x.device)), x, groups=1),
            ValueError,
            "'source' is a tensor of another device",
        ),
    ],
)
def test_a_wrong_call_is_named_and_the_device_goes_on(device, misuse, error, message):
    compiled, x = kernel(SCALE, device), wgconv.tensor(np.ones(4), device)
    scale(device)(x, x, 2)
    with pytest.raises(error, match=message):
        misuse(lambda *args, **rest: compiled(*args, push={"n": 4, "factor": 5}, **rest), x)
    scale(device)(x, x, 2)
    assert (x.numpy() == 4).all()


def test_too_large_a_tensor_is_refused_with_the_limit_and_the_size(device):
    small = sibling(device, limits={"max-storage-buffer-binding-size": 1024})
    x = wgconv.zeros(257, device=small)
    with pytest.raises(ValueError, match=r"1028 bytes.*max-storage-buffer-binding-size is 1024"):
        scale(small)(x, x, 1)


def test_a_missing_feature_is_named(wgpu_device):
    plain = wgconv.Device.from_wgpu(wgpu_device.wgpu.adapter.request_device_sync())
    text = SCALE.replace("float target", "float16_t target").replace(
        "source[i] * p.factor", "float16_t(source[i]) * float16_t(p.factor)"
    )
    extension = "#extension GL_EXT_shader_explicit_arithmetic_types : require\nlayout(local"
    x = wgconv.zeros(4, device=plain)
    with pytest.raises(wgconv.DeviceError, match="shader-f16"):
        kernel(text.replace("layout(local", extension), plain)(
            x, x, push={"n": 1, "factor": 1}, groups=1
        )


def test_a_kernel_with_loops_warns_once_where_the_driver_ends_them(device, recwarn):
    old = sibling(device)
    old.adapter = replace(old.adapter, name="llvmpipe", driver="Mesa 22.3.6")
    x = wgconv.zeros(4, "uint32", old)
    scale(old)(x, x, 1)
    spin = kernel(SPIN, old)
    for rounds in (1, 2):
        spin(x, push={"rounds": rounds}, groups=1)
    assert ["65535" in str(warning.message) for warning in recwarn] == [True]


def test_a_grid_may_come_from_the_device(device):
    plan = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Grid { uint grid[3]; uint seen; };
        void main() { if (atomicAdd(seen, gl_NumWorkGroups.y) == 0) grid[0] += 2; }"""
    compiled, state = kernel(plan, device), ints(device, 3, 2, 1, 0)
    for _ in range(2):
        compiled(state, groups=state.view(3))
    compiled(state, groups=ints(device, 0, 1, 1))
    assert state.numpy().tolist() == [5, 2, 1, 2 * (3 * 2 + 5 * 2)]
    with pytest.raises(ValueError, match="groups: expected three"):
        compiled(state, groups=state)


def test_a_grid_from_the_device_that_is_beyond_the_limit_is_reported_once(device):
    low = sibling(device, limits={"max-compute-workgroups-per-dimension": 2})
    x, y = wgconv.zeros(4, device=low), wgconv.zeros(4, device=low)
    kernel(SCALE, low)(x, y, push={"n": 4, "factor": 1}, groups=ints(low, 3, 1, 1))
    with pytest.raises(wgconv.DeviceError, match="per-dimension is 2"):
        y.numpy()
    low.wait()


def test_a_timed_call_runs_once_and_gives_its_seconds(device):
    x, y = wgconv.tensor(np.ones(64), device), wgconv.zeros(64, device=device)
    compiled, before = kernel(SCALE, device), device.stats.dispatches
    assert 0 < compiled.time(x, y, push={"n": 64, "factor": 2}, threads=64) < 60
    assert compiled.time(x, y, push={"n": 0, "factor": 2}, threads=0) == 0
    assert (device.stats.dispatches - before, y.numpy().sum()) == (1, 128)


def test_the_subgroup_size_is_what_the_shader_sees(device):
    text = """#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Result { int lanes; };
        void main() { lanes = subgroupAdd(1); }"""
    compiled, lanes = kernel(text, device), ints(device, 0)
    compiled(lanes, groups=1)
    assert compiled.subgroup_size == lanes.numpy()[0]


def test_values_of_64_bits_reach_a_shader_that_declares_them(device):
    text = """#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(local_size_x = 1) in;
        layout(binding = 0) readonly buffer Keys { int64_t keys[]; };
        layout(binding = 1) buffer Sum { int64_t sum; };
        layout(push_constant) uniform Push { int small; int64_t offset; };
        void main() { sum = keys[1] + offset + small; }"""
    total = wgconv.zeros(1, "int64", device, narrow=False)
    push = {"small": 1, "offset": -(2**40)}
    kernel(text, device)(np.int64([0, 2**62 + 5]), total, push=push, groups=1)
    assert total.numpy()[0] == 2**62 - 2**40 + 6
    for narrowed in (wgconv.tensor(np.int64([1, 2, 3, 4]), device), wgconv.zeros(4, "i8", device)):
        with pytest.raises(ValueError, match=r"'keys'.*narrow=False"):
            kernel(text, device)(narrowed, total, push=push, groups=1)


@pytest.mark.parametrize(("kind", "dtype"), [("uint8_t", "u1"), ("float16_t", "f2"), ("int", "i4")])
def test_a_length_is_the_tensors_whatever_must_be_bound(device, kind, dtype):
    text = f"""#version 450
        layout(binding = 0) readonly buffer Data {{ {kind} data[]; }};
        layout(binding = 1) buffer Count {{ int count; }};
        void main() {{ count = data.length(); }}"""
    measure, count = kernel(text, device), wgconv.zeros(1, "int32", device)
    for length in (5, 0, 8):
        measure(wgconv.zeros(9, dtype, device).view(length), count, groups=1)
        assert count.numpy()[0] == length


def test_a_finaliser_never_runs_in_the_middle_of_a_call(device, monkeypatch):
    device = sibling(device)
    x, y, seen = wgconv.tensor(np.ones(4), device), wgconv.zeros(4, "uint32", device), []

    class Garbage:
        def __del__(self):
            seen.append(y.numpy()[0])

    def littering(commands, record=device._engine.record):
        if not seen:
            garbage = Garbage()
            garbage.itself = garbage
            del garbage
            [[] for _ in range(10_000)]
        return record(commands)

    count = SCALE.replace("writeonly ", "").replace("float target", "uint target")
    kernel(count.replace("= source[i] * p.factor", "+= uint(source[i])"), device)(
        x, y, push={"n": 4, "factor": 0}, groups=1
    )
    with monkeypatch.context() as patch:
        patch.setattr(device._engine, "record", littering)
        device.flush()
    assert gc.isenabled()
    gc.collect()
    assert set(seen) == {1}


def test_threads_may_share_a_kernel(device):
    call = scale(device)

    def work(factor):
        for step in range(30):
            x = wgconv.zeros(100, device=device)
            x.write(np.full(100, step))
            call(x, x, factor)
            assert (x.numpy() == step * factor).all()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
