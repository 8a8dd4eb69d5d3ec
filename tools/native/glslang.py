"""GLSL to SPIR-V, by the reference compiler."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from unittest import SkipTest

PROGRAM = "glslangValidator"
# A folder of compiled shaders, keyed by their own text and not by what they include. Filled on one
# machine, it serves another that has no glslang.
CACHE_VARIABLE = "WGCONV_SPIRV_CACHE"


class RejectedError(Exception):
    """glslang does not accept the shader."""


class OldGlslangError(SkipTest):
    """This glslang is older than an extension. A test that meets this is skipped, and says why."""


def available() -> bool:
    """Whether shaders can be compiled here."""
    return shutil.which(PROGRAM) is not None or CACHE_VARIABLE in os.environ


def compile_glsl(source: str, include_dirs: Sequence[Path] = ()) -> bytes:
    """Compile a compute shader for Vulkan 1.1, unoptimised and with its names."""
    if CACHE_VARIABLE not in os.environ:
        return _compile(source, include_dirs)
    cached = Path(os.environ[CACHE_VARIABLE], hashlib.sha256(source.encode()).hexdigest() + ".spv")
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(_compile(source, include_dirs))
    return cached.read_bytes()


def compile_file(path: Path, defines: Mapping[str, object]) -> bytes:
    """Compile a file that may have includes without asking for them, as wgconv lets it."""
    lines = ["#extension GL_GOOGLE_include_directive : require"]
    lines += [f"#define {name} {value}" for name, value in defines.items()]
    text = path.read_text(encoding="utf-8")
    # glslang's option for a preamble, -P, is newer than Debian 12.
    source = re.sub(r"(?m)^#version.*", lambda line: "\n".join([line[0], *lines]), text, count=1)
    return compile_glsl(source, [path.parent])


def _compile(source: str, include_dirs: Sequence[Path]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        shader, output = Path(folder, "shader.comp"), Path(folder, "shader.spv")
        shader.write_text(source, encoding="utf-8")
        command = [PROGRAM, "--target-env", "vulkan1.1", "-o", str(output), str(shader)]
        command += [f"-I{path}" for path in include_dirs]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if missing := re.search(r"extension not supported: (\w+)", done.stdout):
            raise OldGlslangError(f"this {PROGRAM} is too old for {missing[1]}")
        if done.returncode:
            raise RejectedError((done.stdout + done.stderr).replace(f"{folder}/", ""))
        return output.read_bytes()
