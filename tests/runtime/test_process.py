"""Forks, exits and finalisers. Each runs in a process of its own, as it could hang or abort."""

import os
import platform
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import atexit, gc, os, signal, sys, threading
import numpy as np
import wgconv
from tests.runtime.shaders import DOUBLE, SCALE, kernel
from wgconv import nn

conv, X = nn.Conv2d(np.full((1, 1, 1, 1), 2)), np.ones((1, 1, 2, 2))
"""


on_one_engine = pytest.mark.parametrize("device", ["wgpu"], indirect=True)


@pytest.fixture
def run(device, pytestconfig):
    def run(script):
        done = subprocess.run(
            [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
            cwd=pytestconfig.rootpath,
            env={**os.environ, "WGCONV_DEVICE": device.name, "WGCONV_ENGINE": device.engine},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout.split()

    return run


@on_one_engine
def test_the_translator_is_loaded_only_when_the_disk_cache_misses(run, tmp_path, monkeypatch):
    monkeypatch.setenv("WGCONV_CACHE_DIR", str(tmp_path))
    script = """print(conv(X).sum(), "wgconv.compiler.passes" in sys.modules)"""
    assert [run(script), run(script)] == [["8.0", "True"], ["8.0", "False"]]


def test_threads_and_exit_handlers_go_on_after_the_main_thread(run):
    script = """
        def late():
            threading.main_thread().join()
            print(conv(X).sum(), wgconv.tensor(np.ones(1 << 22)).numpy().sum())

        threading.Thread(target=late).start()
        atexit.register(lambda: print(nn.ReLU()(X).sum()))
    """
    assert list(map(float, run(script))) == [8, 1 << 22, 4]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_forked_child_gets_errors_and_can_exit(run):
    script = """
        y = conv(wgconv.tensor(X))
        y.device.flush()
        if os.fork() == 0:
            signal.alarm(30)
            for use in (y.numpy, lambda: conv(X), wgconv.Device):
                try:
                    use()
                except wgconv.DeviceError as error:
                    print('"spawn"' in str(error))
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), y.numpy().sum())
    """
    assert run(script) == ["True", "True", "True", "3", "8.0"]


UNFINISHED = """
        net = nn.Sequential(*[nn.Conv2d(np.ones((1, 1, 1, 1))) for _ in range(60)])
        device = wgconv.Device(max_submit_ms=1e6)
        x, y, go = wgconv.tensor(X, device), wgconv.tensor(X, device), threading.Event()
        begun, real = threading.Event(), device._engine._call

        def held_up(action, function, *arguments):
            if action != "run the queued work" or threading.current_thread().name == "MainThread":
                return real(action, function, *arguments)
            begun.set()
            go.wait()  # As if whatever comes next came just after the check for a lost device.
            try:
                return getattr(device._engine.lib, function)(*arguments)
            finally:
                os.write(1, b"finished ")

        device._engine._call = held_up
        net(x, out=y).numpy()
        begun.wait()
"""


@on_one_engine
def test_a_device_can_be_destroyed_while_a_thread_finishes_a_recording(run):
    script = """
        device.wgpu.destroy()
        go.set()
        try:
            net(x, out=y)
        except wgconv.DeviceError as error:
            os.write(1, b"lost " if "lost" in str(error) else b"other ")
    """
    assert set(run(UNFINISHED + script)) == {"finished", "lost"}


def test_python_does_not_end_while_a_thread_is_in_the_driver(run):
    script = """
        timer = threading.Timer(0.5, go.set)
        timer.daemon = True
        timer.start()
    """
    assert "finished" in run(UNFINISHED + script)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
@on_one_engine
def test_a_forked_child_does_not_wait_for_a_recording(run):
    script = """
        if os.fork() == 0:
            signal.alarm(30)
            try:
                net(x, out=y)
            except wgconv.DeviceError:
                sys.exit(3)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        go.set()
        os.write(1, b"%d %d " % (status, net(x, out=y).numpy().sum()))
    """
    assert [word for word in run(UNFINISHED + script) if word != "finished"] == ["3", "4"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has on_exit")
@on_one_engine
def test_a_forked_child_leaves_the_drivers_exit_handlers_to_its_parent(run):
    script = """
        import ctypes
        conv(X)
        libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(b"handler")
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(text))
        libc["__cxa_atexit"](libc.puts, text, None)
        if os.fork() == 0:
            print("child")
        else:
            os.wait()
    """
    assert run(script) == ["child", "handler"]


def test_a_finaliser_in_a_cycle_can_use_what_its_object_holds(run):
    script = """
        class Holder:
            def use(self):
                self.scale(self.x, self.x, push={"n": 4, "factor": 2}, groups=1)
                self.double(self.source, self.target, groups=(2, 2))
                print(self.x.numpy().sum(), self.target.numpy().sum(), self.net(X).sum())

            __del__ = use

        device = wgconv.Device()
        held = {
            "x": wgconv.tensor(X, device),
            "source": wgconv.image(np.ones((2, 2, 1)), device=device),
            "target": wgconv.image(np.ones((2, 2, 1)), device=device),
            "scale": kernel(SCALE, device),
            "double": kernel(DOUBLE, device),
            "net": nn.Sequential(conv, device=device),
        }
        Holder.use(type("Stand-in", (), held))
        holder = Holder()
        vars(holder).update(held, itself=holder)
        del device, held, holder
        gc.collect()
    """
    assert list(map(float, run(script))) == [8, 8, 8, 16, 8, 8]
