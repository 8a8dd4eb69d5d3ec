"""Khronos's programs that make SPIR-V: glslang, slangc, spirv-opt and spirv-as."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.native.glslang import PROGRAM, RejectedError


def compile_source(source: str, *flags: str, suffix: str = "comp") -> bytes:
    """With glslang's flags, such as -D for HLSL or --target-env."""
    return _convert([PROGRAM, "-V", *flags], source.encode(), suffix)


def compile_slang(source: str, *flags: str) -> bytes:
    """Its entry point is `main`."""
    command = ["slangc", "-target", "spirv", "-entry", "main", "-stage", "compute", *flags]
    return _convert(command, source.encode(), "slang")


def optimize(binary: bytes, keep_interface: bool = True) -> bytes:
    """`spirv-opt -O`, which by itself drops the bindings and constants that are not used."""
    flags = ["--preserve-bindings", "--preserve-spec-constants"] * keep_interface
    return rewrite(binary, "-O", *flags)


def rewrite(binary: bytes, *passes: str) -> bytes:
    """Run some of spirv-opt's passes. It first checks that the module is valid."""
    return _convert(["spirv-opt", "--scalar-block-layout", *passes], binary, "spv")


def assemble(text: str, environment: str = "spv1.3") -> bytes:
    return _convert(["spirv-as", "--target-env", environment], text.encode(), "spvasm")


def _convert(command: Sequence[str], data: bytes, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, f"shader.{suffix}"), Path(folder, "result.spv")
        given.write_bytes(data)
        done = subprocess.run([*command, given, "-o", made], capture_output=True, check=False)
        if done.returncode:
            raise RejectedError((done.stdout + done.stderr).decode(errors="replace"))
        return made.read_bytes()
