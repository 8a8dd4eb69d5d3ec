"""Every built-in function, and variations on each kind of fault, against native Vulkan."""

import numpy as np
import pytest

from tests.conformance.harness import FOLDER, faults, job_for
from tools.native.job import Picture

LANGUAGE = sorted(FOLDER.glob("language/*.comp"))
PROGRAMS = sorted(FOLDER.glob("builtins/*.comp")) + LANGUAGE
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


# Where the lavapipe of Debian 12 gives no native result to compare with.
OLD_LAVAPIPE_LACKS = {"subgroups": "rotations", "subgroup_scans": "clustered operations"}


def skip_old_lavapipe(device, fault):
    if fault and device.adapter.max_loop_iterations:
        pytest.skip(f"natively, this lavapipe lacks {fault}")


def texels(shape, dtype):
    # Small whole numbers, which every driver's filter blends exactly.
    return np.random.default_rng(1).integers(0, 64, shape).astype(dtype)


@each_program
def test_program_gives_native_results(pair, device, path):
    skip_old_lavapipe(device, OLD_LAVAPIPE_LACKS.get(path.stem))
    assert faults(pair, job_for(path)) == []


@each_program
def test_text_gives_native_results_from_constant_inputs(pair, device, path):
    lacks = OLD_LAVAPIPE_LACKS | {"integers": "a right packSnorm4x8 of constants"}
    skip_old_lavapipe(device, lacks.get(path.stem))
    assert faults(pair, job_for(path, constant_inputs=True, as_text=True)) == []


@pytest.mark.parametrize(
    "path", [*LANGUAGE, FOLDER / "builtins/int64.comp"], ids=lambda path: path.stem
)
def test_text_for_the_browser_gives_native_results(pair, path):
    assert faults(pair, job_for(path, as_text=True, target="browser")) == []


@pytest.mark.parametrize(
    ("filter", "address"),
    [("nearest", "clamp-to-edge"), ("linear", "repeat"), ("linear", "mirror-repeat")],
)
def test_textures_are_sampled_as_natively(pair, device, filter, address):
    skip_old_lavapipe(device, "a working textureGatherOffsets")
    shapes = (8, 4), (4, 8, 4), (2, 4, 8, 4)
    images = [Picture(texels(shape, np.float16), filter, address) for shape in shapes]
    images += [Picture(texels((4, 8, 4), np.int32), "nearest", address)]
    assert faults(pair, job_for(FOLDER / "images/sampling.comp", images=images)) == []


def test_storage_images_are_read_and_written_as_natively(pair):
    kinds = [((20, 1), "f4"), ((4, 5, 4), "u1"), ((2, 4, 6, 4), "f4"), ((4, 4, 1), "i4")]
    images = [Picture(texels(*kind)) for kind in [*kinds, ((4, 4, 4), "f2")]]
    assert faults(pair, job_for(FOLDER / "images/storage.comp", images=images)) == []
