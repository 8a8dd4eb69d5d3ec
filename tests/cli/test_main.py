import io
import subprocess
import sys

import pytest

import wgconv
from tests.cli.invoke import invoke
from wgconv.cli import main


def test_the_module_prints_the_version():
    command = [sys.executable, "-m", "wgconv", "--version"]
    assert subprocess.check_output(command, text=True) == f"wgconv {wgconv.__version__}\n"


def test_help_lists_the_commands():
    result = invoke("--help")
    assert result.status == 0
    assert all(command in result.out for command in ("translate", "run", "devices"))


@pytest.mark.parametrize("arguments", [[], ["transl8"], ["translate"], ["devices", "--all-of"]])
def test_bad_usage_gives_status_2(arguments):
    assert invoke(*arguments).status == 2


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (wgconv.ModelError("no [bold]such\x1b[2J node"), "error: no [bold]such\\x1b[2J node\n"),
        (PermissionError(13, "Permission denied", "a.png"), "error: a.png: Permission denied\n"),
        (ValueError("expected 3 channels"), "error: expected 3 channels\n"),
        (MemoryError(), "error: out of memory.\n"),
    ],
)
def test_bad_input_gives_status_1_and_one_harmless_line(error, message, monkeypatch):
    def fail(**_):
        raise error

    monkeypatch.setattr("wgconv.cli.app", fail)
    assert invoke() == (1, "", message)


def test_a_name_that_the_terminal_cannot_show_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "größe.comp").write_text("void main() { oops; }")
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    monkeypatch.setattr("sys.argv", ["wgconv", "translate", ".", "-o", "out"])
    with pytest.raises(SystemExit):
        main()
    assert b"failed: gr\\xf6\\xdfe.comp\n0 translated" in terminal.buffer.getvalue()


def test_translating_loads_no_driver_and_no_extra(tmp_path):
    shader = tmp_path / "empty.comp"
    shader.write_text("#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n")
    absent = dict.fromkeys(["wgpu.backends.wgpu_native", "onnx", "PIL", "av", "ray", "numpy"])
    program = f"import sys; sys.modules.update({absent}); import wgconv.__main__"
    command = [sys.executable, "-c", program, "translate", shader]
    assert "@compute" in subprocess.check_output(command, text=True)
