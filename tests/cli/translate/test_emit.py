import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.invoke import invoke
from wgconv import translate

ROOT = Path(__file__).resolve().parents[3]
SHADER = """\
#version 450
// Größe "quoted" `ticks` ${one} \\u0041 \\7 ??/ */ here
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float data[]; };
void main() { data[0] = 1.5; }
"""


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.check_output(command, encoding="utf-8")


def test_a_javascript_module_exports_the_very_code():
    Path("a.comp").write_text(SHADER, encoding="utf-8")
    assert invoke("translate", "a.comp", "-o", "a.mjs").status == 0
    program = "import('./a.mjs').then(module => console.log(JSON.stringify({...module})))"
    shader = translate(SHADER)
    assert "${one}" in shader.wgsl
    assert json.loads(output_of("node", "-e", program)) == {
        "default": shader.wgsl,
        "wgsl": shader.wgsl,
        "shaderInterface": json.loads(shader.interface.to_json()),
    }


def test_a_c_header_holds_the_very_code():
    Path("in/3d").mkdir(parents=True)
    Path("in/3d/a-b.comp").write_text(SHADER, encoding="utf-8")
    assert invoke("translate", "in", "-o", "out", "--emit", "c").status == 0
    call = 'printf("%s%s", shader_3d_a_b_wgsl, shader_3d_a_b_interface)'
    includes = "#include <stdio.h>\n" + '#include "out/3d/a-b.h"\n' * 2
    Path("main.c").write_text(f"{includes}int main(void) {{ {call}; }}\n")
    output_of("cc", "-std=c99", "-Wall", "-Werror", "main.c", "-o", "app")
    shader = translate(SHADER)
    assert output_of("./app") == shader.wgsl + shader.interface.to_json()


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_the_documented_build_follows_an_edited_include(tool, tmp_path, monkeypatch):
    page = (ROOT / "docs/building.md").read_text(encoding="utf-8")
    recipe = re.search(rf"```{tool}\n(.*?)```", page, re.DOTALL)[1]
    Path("Makefile" if tool == "make" else "CMakeLists.txt").write_text(recipe)
    Path("main.c").write_text('#include "conv.h"\nint main(void) { return !conv_wgsl[0]; }\n')
    Path("wgconv").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m wgconv "$@"\n')
    Path("wgconv").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    include = Path("shaders/two words.glsl")
    include.parent.mkdir()
    source = SHADER.replace("1.5", "K").replace("void", f'#include "{include.name}"\nvoid')
    Path("shaders/conv.comp").write_text(source, encoding="utf-8")
    if tool == "cmake":
        output_of("cc", "--version")
        output_of("cmake", "-B", "build")
    command = ["make"] if tool == "make" else ["cmake", "--build", "build"]
    result = Path("build/conv.wgsl" if tool == "make" else "build/conv.h")

    include.write_text("#define K 2.5\n")
    output_of(*command)
    built = result.stat().st_mtime_ns
    output_of(*command)
    assert result.stat().st_mtime_ns == built
    include.write_text("#define K 7.5\n")
    os.utime(include, ns=(built + 10**7, built + 10**7))
    output_of(*command)
    assert "7.5" in result.read_text(encoding="utf-8")
