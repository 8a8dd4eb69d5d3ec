"""The host's half of harness.glsl."""

from pathlib import Path

import numpy as np

from tools.native.glslang import compile_glsl
from tools.native.job import Job
from tools.native.spirv import Module
from tools.native.tolerance import mismatches

FOLDER = Path(__file__).parent
INVOCATIONS, ROWS = 16, 256
EDGES = [0, 1, -1, 2**31 - 1, -(2**31), 255, 256, -128, 65535, -32768]


def job_for(path, *, constant_inputs=False, as_text=False, images=(), **options):
    """A program's own buffers, which follow the harness's, start as zeros."""
    source = native = path.read_text()
    if constant_inputs:
        fixed = source.replace("#version 460", "#version 460\n#define FIXED_INPUTS\n#line 2")
        source = fixed.replace("FIXED_INPUTS", "FIXED_INPUTS const")
        # glslang folds some functions of narrow integers wrongly, so there the driver computes.
        native = fixed if "NARROW_TYPES" in source else source
    random = np.random.default_rng(0)
    reals = (random.integers(-255, 255, 256) + 0.5).astype(np.float32) / 64
    integers = random.integers(-(2**31), 2**31, 256)
    integers = np.where(random.random(256) < 0.3, random.choice(EDGES, 256), integers)
    arguments = [np.zeros((ROWS, INVOCATIONS), np.int32)]
    arguments += [np.zeros((ROWS, INVOCATIONS, 4), dtype) for dtype in ("u4", "f4", "f2")]
    arguments += [np.concatenate([reals.view(np.int32), integers.astype(np.int32)]), *images]
    declared = len(Module(compile_glsl(native, [FOLDER])).bindings)
    arguments += [np.zeros(1024, np.uint32) for _ in range(declared - len(arguments))]
    return Job(
        source,
        arguments,
        include_dirs=[FOLDER],
        options=options,
        native_source=native,
        as_text=as_text,
    )


def faults(pair, job):
    """The first difference of each SEE, with its line, and any in the program's own outputs."""
    result = pair.compare(job)
    lines = result.native[0]
    assert lines[0].all(), "some invocation saw nothing"
    assert not lines[-1].any(), "the program sees more than the harness has rows for"
    found = {}
    for index in range(4):
        got, want = result.translated[index], result.native[index]
        for row, lane, *_ in np.argwhere(mismatches(got, want)):
            line = lines[row, lane]
            place = f"line {line}, value {(lines[: row + 1, lane] == line).sum()}"
            found.setdefault(place, f"{got[row, lane]}, not {want[row, lane]}")
    return [f"{place}: {text}" for place, text in found.items()] or result.differences()
