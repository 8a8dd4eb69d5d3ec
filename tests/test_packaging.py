"""Installed outside the checkout, the package has all that it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("hatchling", reason="the build backend is not installed")

ROOT = Path(__file__).resolve().parent.parent
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")

USE = '''
import sys
sys.modules.update(onnx=None, PIL=None)  # The extras are optional.

import numpy as np
import wgconv
from wgconv import nn

source = """#version 450
layout(binding = 0) buffer Data { %s values[]; };
void main() { values[gl_GlobalInvocationID.x] += values[0]; }
"""
for dialect, element in [("ncnn", "sfp"), ("mnn", "FLOAT")]:
    assert "array<f32>" in wgconv.translate(source % element, dialect=dialect).wgsl
y = nn.Conv2d(np.ones((2, 3, 3, 3)), padding=1)(np.ones((1, 3, 4, 4)))
assert y[0, 1, :2, :2].tolist() == [[12, 18], [18, 27]], y
print(wgconv.__file__)
'''


def run(*command, cwd, path=""):
    environment = os.environ | {"PYTHONPATH": str(path)}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the files that a build reads, as they are now."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("wgconv", "shaders_glsl"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(project, tmp_path_factory):
    """Built from the source distribution, so that a file which either lacks is missed."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=project)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(project):
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        run("git", *identity, *command, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_the_installed_package_translates_and_convolves(origin, request, device, tmp_path):
    site = tmp_path / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site)
    run(sys.executable, *PIP_INSTALL, *offline, request.getfixturevalue(origin), cwd=tmp_path)
    assert run(sys.executable, "-c", USE, cwd=tmp_path, path=site).startswith(str(site))
    assert device.name in run(site / "bin" / "wgconv", "devices", cwd=tmp_path, path=site)
    assert (site / "wgconv" / "py.typed").exists()


@pytest.mark.slow
def test_the_declared_dependencies_are_enough(wheel, device, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv" / "bin" / "python"
    run(python, *PIP_INSTALL, wheel, cwd=tmp_path)
    assert run(python, "-c", USE, cwd=tmp_path).startswith(str(tmp_path))
    assert device.name in run(python, "-m", "wgconv", "devices", cwd=tmp_path)
