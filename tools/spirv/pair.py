"""Runs one SPIR-V module natively and through wgconv."""

from dataclasses import replace
from unittest.mock import patch

from tools.native.compare import Comparison, Pair
from tools.native.glslang import compile_glsl
from tools.native.job import Job
from tools.native.spirv import Module
from tools.spirv.programs import optimize


class SpirvPair:
    """A `Pair` whose two sides take what glslang makes of a job's GLSL, or spirv-opt of that."""

    def __init__(self, pair: Pair, optimized: bool = False) -> None:
        self._pair, self._optimized = pair, optimized
        self.vulkan = pair.vulkan

    def compare(self, job: Job) -> Comparison:
        binary = compile_glsl(job.native_source or job.source, job.include_dirs)
        return self.compare_binary(job, optimize(binary) if self._optimized else binary)

    def compare_binary(self, job: Job, binary: bytes) -> Comparison:
        """With a module in the place of the job's source."""
        options = {name: job.options[name] for name in job.options.keys() - {"dialect", "defines"}}
        module = Module(binary)
        push = {} if module.push_type is None else job.push

        def declared(constants: dict) -> dict:
            """glslang leaves out those that the shader does not use."""
            return {name: value for name, value in constants.items() if name in module.constants}

        options["constants"] = declared(options.get("constants", {}))
        job = replace(job, push=push, constants=declared(job.constants), options=options)
        with patch("tools.native.native_run.compile_glsl", return_value=binary):
            return self._pair.compare(replace(job, source=binary))
