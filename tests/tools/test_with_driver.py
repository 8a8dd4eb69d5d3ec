"""The installers are stand-ins, so these tests change nothing on the system."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tools import with_driver

CONDA = """
prefix=$5
/bin/mkdir -p "$prefix/share/vulkan/icd.d"
: > "$prefix/share/vulkan/icd.d/lvp_icd.x86_64.json"
"""


class Machine:
    """Has only the programs that a test gives it, and an adapter once one was installed."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "log"
        self.log.touch()

    def give(self, program, script=""):
        path = self.folder / program
        path.write_text(f'#!/bin/sh\necho {program} "$@" >> "{self.log}"\n{script}\n')
        path.chmod(0o755)

    @property
    def commands(self):
        return self.log.read_text().splitlines()

    def adapters(self, environment):
        from_debian = any("mesa-vulkan-drivers" in command for command in self.commands)
        return ["llvmpipe"] if from_debian or "VK_DRIVER_FILES" in environment else []


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(with_driver, "PREFIX", tmp_path / ".vulkan")
    monkeypatch.setattr(with_driver, "vulkan_adapters", machine.adapters)
    return machine


def test_nothing_is_installed_or_said_where_there_is_an_adapter(machine, capfd):
    machine.give("micromamba", CONDA)
    machine.give("apt-get")
    environment = {"VK_DRIVER_FILES": "a GPU's"}
    assert with_driver.find_driver(environment) == environment
    assert machine.commands == []
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("tool", ["micromamba", "mamba", "conda"])
def test_conda_forge_comes_before_debian_and_is_installed_once(machine, capfd, tool):
    machine.give(tool, CONDA)
    machine.give("apt-get")
    for _ in range(2):
        environment = with_driver.find_driver({"LD_LIBRARY_PATH": "mine"})
        assert "lavapipe" in capfd.readouterr().err
    [command] = machine.commands
    assert "--channel conda-forge mesa-lavapipe" in command
    assert Path(environment["VK_DRIVER_FILES"]).is_relative_to(with_driver.PREFIX)
    assert environment["LD_LIBRARY_PATH"] == f"{with_driver.PREFIX / 'loader'}:mine"


def test_debian_serves_where_conda_fails(machine, capfd):
    machine.give("conda", "exit 1")
    machine.give("apt-get")
    assert with_driver.find_driver({}) == {}
    assert machine.commands[-1].startswith("apt-get install")
    assert "mesa-vulkan-drivers" in capfd.readouterr().err


def test_an_ordinary_user_installs_through_sudo(machine, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    machine.give("apt-get")
    machine.give("sudo")
    with_driver.find_driver({})
    assert machine.commands[-1].startswith("sudo apt-get install")


def test_without_an_installer_the_message_says_what_to_install(machine):
    with pytest.raises(SystemExit, match="Install your GPU's Vulkan driver"):
        with_driver.find_driver({})


def test_each_adapter_is_named_to_the_command_and_a_failure_is_passed_on(device):
    script = "import os; print(os.environ['WGCONV_DEVICE']); exit(3)"
    command = [sys.executable, with_driver.__file__, "--each-adapter", sys.executable, "-c", script]
    result = subprocess.run(command, capture_output=True, text=True)
    assert device.name in result.stdout
    assert result.returncode == 1
