"""The public API must work forever: surface/ may gain lines, and none may change or go."""

import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import typer

import wgconv
from tests.runtime.shaders import SCALE, kernel
from wgconv import nn
from wgconv.cli import app


def call_shape(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def members(label, owner):
    for name in sorted(dir(owner)):
        if name[0] != "_" or (name == "__call__" and callable(owner)):
            member = inspect.getattr_static(owner, name)
            is_method = inspect.isfunction(member) or isinstance(member, classmethod)
            yield f"{label}.{name}{call_shape(getattr(owner, name)) if is_method else ''}"


def exports(module):
    made_by_functions = (wgconv.Image, wgconv.Interface, wgconv.Shader, wgconv.Tensor)
    made_by_functions += (wgconv.Model, nn.Layer)
    for name in dir(module):
        item = getattr(module, name)
        is_error = isinstance(item, type) and issubclass(item, Exception)
        called = callable(item) and not is_error and item not in made_by_functions
        yield f"{module.__name__}.{name}{call_shape(item) if called else ''}"


def objects(device):
    layer = nn.Conv2d(np.ones((1, 1, 1, 1)))
    x = wgconv.zeros((1, 1, 2, 2), device=device)
    shader = wgconv.translate(f"{SCALE}\nlayout(constant_id = 9) const int n = 1;")
    examples = {
        "device": device,
        "device.adapter": device.adapter,
        "device.stats": device.stats,
        "tensor": layer(x),
        "image": wgconv.image(np.ones((2, 4)), device=device),
        "kernel": kernel(SCALE, device),
        "shader": shader,
        "interface": shader.interface,
        "constant": shader.interface.constants[0],
        "binding": shader.interface.bindings[0],
        "member": shader.interface.bindings[0].members[0],
        "network": nn.Sequential(),
        "port": layer.inputs[0],
        "session": wgconv.InferenceSession,
        "profile row": layer.profile(x)[0],
    }
    for label, example in examples.items():
        yield from members(label, example)
    yield from (f"option {name}" for name in nn.layer.LayerOptions.__annotations__)


def command_line():
    main = typer.main.get_command(app)
    for command in (main, *main.commands.values()):
        label = "$ wgconv" if command is main else f"$ wgconv {command.name}"
        yield label
        for one in command.params:
            default = f" (default {one.default})" if one.default else ""
            yield f"{label} {' '.join(one.opts)}{default}"


def test_names_call_shapes_and_flags_are_those_that_were_released(device):
    present = [*exports(wgconv), *exports(nn), *objects(device), *command_line()]
    files = Path(__file__).with_name("surface").glob("*.txt")
    assert set(present) == {line for file in files for line in file.read_text().splitlines()}


def test_the_layers_are_reached_from_the_package_alone():
    subprocess.run([sys.executable, "-c", "import wgconv; wgconv.nn.ReLU()"], check=True)
