import threading
from queue import SimpleQueue

import numpy as np
import pytest

import wgconv
from tests.runtime.clock import Clock
from tests.runtime.shaders import SCALE, sibling
from wgconv.compiler import stages
from wgconv.runtime import CommandList, KernelCall, Slot, empty, load_kernel
from wgconv.runtime.kernels import timing, trusted
from wgconv.runtime.memory import host
from wgconv.runtime.scheduling import replay
from wgconv.runtime.support import tasks

SIZE = 1000
DATA = np.arange(SIZE, dtype="float32")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "offset.glsl").write_text("#define OFFSET 0\n")
    text = SCALE.replace("void main", '#include "offset.glsl"\nvoid main')
    (tmp_path / "scale.comp").write_text(text.replace("p.factor;", "p.factor + OFFSET;"))
    return tmp_path / "scale.comp"


def times_six(path, device, x=None, y=None, flops=0.0):
    """A program of two calls, and between them one that is empty."""
    kernel, between = load_kernel(path, device), empty((SIZE,), "float32", device)
    steps = [
        (x or Slot(0), between, 16, 2),
        (between, between, 0, 9),
        (between, y or Slot(1), 16, 3),
    ]
    calls = [
        KernelCall(kernel, (source, target), (groups, 1, 1), {"n": SIZE, "factor": factor}, flops)
        for source, target, groups, factor in steps
    ]
    return CommandList(device, calls)


def negation(device, path, x):
    """Two calls that negate a tensor."""
    kernel, between = load_kernel(path, device), empty((SIZE,), "float32", device)
    return [
        KernelCall(kernel, (x, between), (16, 1, 1), {"n": SIZE, "factor": -1}),
        KernelCall(kernel, (between, x), (16, 1, 1), {"n": SIZE, "factor": 1}),
    ]


def watch(device, monkeypatch):
    """The list of the device's recordings and submissions from now on."""
    events = []
    for name in ("record", "record_ahead", "submit"):
        real = getattr(device._engine, name)
        monkeypatch.setattr(
            device._engine, name, lambda a, n=name, f=real: events.append(n) or f(a)
        )
    return events


LIMITS = [{}, {"max-compute-workgroups-per-dimension": 3}]


@pytest.mark.parametrize("limits", LIMITS)
def test_each_run_takes_its_own_tensors(device, path, limits):
    device = sibling(device, limits=limits)
    program = times_six(path, device)
    x, y = wgconv.tensor(DATA, device), wgconv.zeros(SIZE + 1, device=device).view(SIZE, offset=4)
    for source, target in [(x, y), (y, x), (x, x), (x, x)]:
        program.run(source, target)
    np.testing.assert_array_equal(x.numpy(), DATA * 6**4)


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("chunk", [1 << 20, 1024])
def test_an_exchange_converts_on_the_way_in_and_out(device, path, limits, chunk):
    device = sibling(device, limits=limits)
    device._transfers._chunk = chunk
    x, y = (empty((SIZE,), "float32", device) for _ in range(2))
    program = times_six(path, device, x, y)
    results = [program.exchange([(x, DATA.astype(">f8")[::-1] + n)], [y])[0] for n in range(3)]
    np.testing.assert_array_equal(results, [6 * (DATA[::-1] + n) for n in range(3)])
    out = np.zeros((SIZE, 2))
    program.exchange([(x, DATA)], [y, x], out=[out[:, 1], out[:, 0]])
    np.testing.assert_array_equal(out, np.outer(DATA, [1, 6]))


def test_an_exchange_is_one_submission_that_was_recorded_during_the_last(device, path, monkeypatch):
    device = sibling(device, max_submit_ms=1e6)
    x, y = (empty((SIZE,), "float32", device) for _ in range(2))
    program = times_six(path, device, x, y)
    program.exchange([(x, DATA)], [y])
    events = watch(device, monkeypatch)
    np.testing.assert_array_equal(program.exchange([(x, -DATA)], [y])[0], -6 * DATA)
    assert events == ["submit", "record_ahead"]


def test_a_run_of_many_calls_is_submitted_at_once_and_recorded_ahead(device, path, monkeypatch):
    device = sibling(device, max_submit_ms=1e6)
    program = CommandList(device, negation(device, path, Slot(0)) * 15)
    x = wgconv.tensor(DATA, device)
    program.run(x)
    events = watch(device, monkeypatch)
    program.run(x)
    program.run(x)
    assert events == ["submit", "record_ahead"] * 2
    np.testing.assert_array_equal(x.numpy(), -DATA)


def long_program(device, path):
    """Many calls that negate a tensor between them, and that tensor."""
    x = empty((SIZE,), "float32", device)
    return CommandList(device, negation(device, path, x) * 51), x


def test_a_long_program_stays_two_runs_ahead_with_other_threads(device, path, monkeypatch):
    device = sibling(device, max_submit_ms=1e6)
    program, x = long_program(device, path)
    program.exchange([(x, DATA)], [])
    device.wait()
    events, finish, elsewhere = (
        watch(device, monkeypatch),
        device._engine._finish,
        threading.Event(),
    )

    def noted(*arguments):
        if threading.current_thread().name == "wgconv":
            elsewhere.set()
        return finish(*arguments)

    monkeypatch.setattr(device._engine, "_finish", noted)
    monkeypatch.setattr(replay, "_TIMEOUT_PER_COMMAND", 1)
    for n in range(20):
        np.testing.assert_array_equal(program.exchange([(x, DATA + n)], [x])[0], -DATA - n)
    assert events[:4] == ["record", "submit", "record_ahead", "record_ahead"]
    assert events[4:] == ["submit", "record_ahead"] * 19
    assert elsewhere.wait(60)


def test_a_run_does_not_wait_for_a_thread_that_wants_the_device(device, path, monkeypatch):
    device = sibling(device, max_submit_ms=1e6)
    program, x = long_program(device, path)
    finish, stuck = device._engine._finish, threading.Event()

    def with_finaliser(*arguments):
        if threading.current_thread().name == "wgconv":
            stuck.set()
            with device._lock:
                pass
        return finish(*arguments)

    monkeypatch.setattr(device._engine, "_finish", with_finaliser)
    with device._lock:
        for n in range(4):
            np.testing.assert_array_equal(program.exchange([(x, DATA + n)], [x])[0], -DATA - n)
            assert stuck.wait(60)


def test_a_recording_can_be_finished_while_its_staging_buffers_are_mapped(
    device, path, monkeypatch
):
    device = sibling(device, max_submit_ms=1e6)
    program, x = long_program(device, path)
    waiting, copy = SimpleQueue(), host.copy

    def copy_after_finishing(*arguments, **named):
        while not waiting.empty():
            if task := waiting.get()():
                task._run()
        copy(*arguments, **named)

    monkeypatch.setattr(tasks, "_waiting", lambda: waiting)
    monkeypatch.setattr(host, "copy", copy_after_finishing)
    for n in range(4):
        np.testing.assert_array_equal(program.exchange([(x, DATA + n)], [x])[0], -DATA - n)


def test_what_was_recorded_ahead_serves_only_the_same_copies(device, path):
    device = sibling(device, max_submit_ms=1e6)
    program, x = long_program(device, path)
    for n in range(1, 4):
        program.exchange([(x, n * DATA)], [])
        program.run()
        np.testing.assert_array_equal(program.exchange([], [x])[0], -n * DATA)


@pytest.mark.parametrize("limits", LIMITS)
def test_a_timed_run_takes_what_its_dispatches_take(device, path, limits, monkeypatch):
    clock = Clock(sibling(device, limits=limits), monkeypatch)
    monkeypatch.setattr(timing, "time", clock)
    clock.seconds = lambda groups: 1e-6 * groups
    x = wgconv.tensor(DATA, clock.device)
    assert times_six(path, clock.device).time(x, x) == pytest.approx(32e-6)
    np.testing.assert_array_equal(x.numpy(), 6 * DATA)


def test_ctrl_c_in_a_transfer_leaves_no_staging_buffer_mapped(device, path, monkeypatch):
    device = sibling(device)
    x, y = (empty((SIZE,), "float32", device) for _ in range(2))
    program = times_six(path, device, x, y)
    for survivals in range(2):
        real, left = device._engine.unmap, iter(range(survivals))

        def unmap(buffer, real=real, left=left):
            if next(left, None) is None:
                raise KeyboardInterrupt
            real(buffer)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(device._engine, "unmap", unmap)
            program.exchange([(x, DATA)], [y])
        np.testing.assert_array_equal(program.exchange([(x, DATA)], [y])[0], 6 * DATA)


def test_a_long_program_is_cut_from_its_first_run_and_a_short_one_soon_is_not(
    device, path, monkeypatch
):
    clock = Clock(sibling(device, max_submit_ms=100), monkeypatch)
    x, y = wgconv.tensor(DATA, clock.device), wgconv.zeros(SIZE, device=clock.device)
    program = times_six(path, clock.device, flops=1e12)
    clock.seconds = lambda groups: 0.02 * groups
    for _ in range(3):
        program.run(x, y)
    np.testing.assert_array_equal(y.numpy(), 6 * DATA)
    assert max(clock.submissions) <= 0.1

    clock.seconds = lambda groups: 1e-5 * groups
    program.run(x, y)
    clock.device.wait()
    clock.submissions.clear()
    program.run(y, x)
    np.testing.assert_array_equal(x.numpy(), 36 * DATA)
    assert len(clock.submissions) == 1


@pytest.mark.parametrize("timestamps", [True, False])
def test_a_profile_runs_the_program_and_times_each_call(device, path, timestamps):
    device = sibling(device)
    if not timestamps:
        device.features -= {"timestamp-query"}
    x = wgconv.tensor(DATA, device)
    first, nothing, last = times_six(path, device).profile(x, x)
    assert (first > 0, nothing, last > 0) == (True, 0, True)
    np.testing.assert_array_equal(x.numpy(), 6 * DATA)


def counted(monkeypatch, name):
    calls, function = [], getattr(stages, name)
    monkeypatch.setattr(stages, name, lambda *a, **k: calls.append(a) or function(*a, **k))
    return calls


def test_a_kernel_is_parsed_once_and_translated_once_for_each_set_of_constants(
    device, tmp_path, monkeypatch
):
    path = tmp_path / "sized.comp"
    path.write_text("""#version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const float left_open = 2;
        layout(binding = 0) buffer Data { float x[]; };
        void main() { x[gl_LocalInvocationIndex] = left_open; }""")
    parsed, translated = (counted(monkeypatch, n) for n in ("parse_shader", "translate_unit"))
    sizes = [load_kernel(path, device, constants={0: n}).local_size[0] for n in (4, 8)]
    assert (sizes, len(parsed), len(translated)) == ([4, 8], 1, 2)


def test_a_translation_is_read_from_disk_until_an_include_or_the_compiler_changes(
    device, path, monkeypatch
):
    translated = counted(monkeypatch, "translate_unit")

    def first_result():
        fresh = sibling(device)
        x = wgconv.tensor(DATA + 1, fresh)
        times_six(path, fresh).run(x, x)
        return x.numpy()[0]

    assert first_result() == 6
    translated.clear()
    assert (first_result(), len(translated)) == (6, 0)
    path.with_name("offset.glsl").write_text("#define OFFSET 1\n")
    assert (first_result(), len(translated)) == (10, 1)
    monkeypatch.setattr(trusted, "_COMPILER", "another")
    assert (first_result(), len(translated)) == (10, 2)


def test_a_compiler_that_changed_before_it_was_loaded_stores_nothing(device, path, monkeypatch):
    translated = counted(monkeypatch, "translate_unit")
    monkeypatch.setattr(trusted, "_COMPILER", "the one that was imported")
    monkeypatch.setattr(trusted, "_same_compiler", trusted._same_compiler.__wrapped__)
    for _ in range(2):
        times_six(path, sibling(device))
    assert len(translated) == 2
