"""The comparison itself: it must notice a wrong translation and a run that proves nothing."""

from dataclasses import replace

import numpy as np
import pytest

from tests.conformance.harness import FOLDER, faults, job_for
from tools.native.job import Job
from tools.native.tolerance import difference, vacuity

SCALE = """#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { float gain; float bias; };
void main() { data[gl_LocalInvocationIndex] = data[gl_LocalInvocationIndex] * gain + bias; }
"""


def test_a_wrong_translation_is_reported_by_line(pair):
    job = job_for(FOLDER / "builtins/geometric.comp")
    wrong = job.source.replace("cross(x.xyz, y.xyz)", "cross(y.xyz, x.xyz)")
    line = 1 + job.source[: job.source.index("cross(")].count("\n")
    [fault] = faults(pair, replace(job, source=wrong, native_source=job.source))
    assert fault.startswith(f"line {line}, value 4:")


@pytest.mark.parametrize(
    ("gain", "bias", "reason"),
    [
        (2.0, 1.0, None),
        (1.0, 0.0, "the outputs are untouched"),
        (0.0, 0.5, "only 1 distinct values were written"),
        (np.inf, 0.0, "the outputs are not finite"),
    ],
)
def test_a_run_that_proves_nothing_is_told_apart(pair, gain, bias, reason):
    job = Job(SCALE, [np.arange(1, 33, dtype=np.float32)], push={"gain": gain, "bias": bias})
    assert vacuity(job, pair.compare(job).native) == reason


@pytest.mark.parametrize(
    ("got", "want", "dtype", "differs"),
    [
        (1000.005, 1000, "f4", False),
        (1000.02, 1000, "f4", True),
        (np.nan, 1, "f4", True),
        (np.nan, np.nan, "f4", False),
        (3e38, np.inf, "f4", True),
        (1.001, 1, "f2", False),
        (1.004, 1, "f2", True),
        (2**30 + 1, 2**30, "i4", True),
    ],
)
def test_floats_have_a_tolerance_and_integers_none(got, want, dtype, differs):
    assert bool(difference(np.array([got], dtype), np.array([want], dtype))) == differs
