"""Where modules come from: other compilers, every version, files, and arrays in C."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import wgconv
from tools.native.job import Job
from tools.spirv.programs import compile_slang, compile_source, optimize

HLSL = Path(__file__).with_name("particles.hlsl").read_text()
SCALE = """#version 450
layout(local_size_x_id = 5) in;
layout(constant_id = 2) const float gain = 2.0;
layout(set = 1, binding = 3) buffer Data { float data[]; };
layout(push_constant) uniform Parameters { uint count; } p;
void main() { if (gl_GlobalInvocationID.x < p.count) data[gl_GlobalInvocationID.x] *= gain; }
"""


@pytest.fixture(scope="module")
def binary(needs_glslang):
    return compile_source(SCALE)


def words(binary):
    return struct.unpack(f"<{len(binary) // 4}I", binary)


def c_array(name, binary):
    return f"extern const unsigned int {name}[] = {{{','.join(map(hex, words(binary)))}\n}};\n"


@pytest.mark.parametrize("minor", range(7))
def test_every_version_keeps_the_interface_and_runs(minor, needs_glslang, device):
    binary = compile_source(SCALE, "--target-env", f"spirv1.{minor}")
    assert words(binary)[1] == 0x10000 | minor << 8
    shader = wgconv.translate(binary)
    data, push = shader.interface.bindings
    assert (data.source, push.members[0].name) == ((1, 3), "count")
    assert "@id(2) override gain" in shader.wgsl
    x = wgconv.tensor([1.0, 2.0, 3.0], device)
    wgconv.Kernel(shader, {"gain": 5}, (4,), device)(data=x, push={"count": 2}, groups=1)
    assert x.numpy().tolist() == [5, 10, 3]


@pytest.mark.parametrize(
    "form",
    [
        lambda binary: binary,
        lambda binary: struct.pack(f">{len(binary) // 4}I", *words(binary)),
        lambda binary: b"\xef\xbb\xbf// {1, 2}\r\n" + c_array("scale", binary).encode(),
        lambda binary: f"uint8_t code[] = {{{', '.join(map(str, binary))}}};".encode(),
        lambda binary: ",\n".join(f"0x{word:08x}u" for word in words(binary)).encode(),
    ],
    ids=["binary", "big-endian", "words in C", "bytes in C", "only the numbers"],
)
def test_a_module_is_found_whatever_its_file_is_called(form, binary, tmp_path):
    (path := tmp_path / "scale.inc").write_bytes(form(binary))
    assert wgconv.translate_file(path).wgsl == wgconv.translate(binary).wgsl


def test_one_of_several_arrays_is_chosen_by_name(binary):
    source = c_array("scale", binary) + c_array("shift", compile_source(SCALE.replace("*=", "+=")))
    assert "+= gain" in wgconv.translate(source, entry_point="shift").wgsl
    with pytest.raises(wgconv.TranslationError, match=r"2 modules.*scale, shift"):
        wgconv.translate(source)


def test_a_wrong_entry_point_or_stage_is_named(binary):
    with pytest.raises(ValueError, match=r"no entry point 'blur'.*main"):
        wgconv.translate(binary, entry_point="blur")
    with pytest.raises(wgconv.TranslationError, match="fragment shader"):
        wgconv.translate(compile_source("#version 450\nvoid main() {}", suffix="frag"))


def test_a_module_is_not_preprocessed(binary, tmp_path):
    (path := tmp_path / "scale.spv").write_bytes(binary)
    with pytest.raises(wgconv.TranslationError, match="this is SPIR-V"):
        wgconv.compiler.preprocess(path)


def assert_native_results(pair, binary):
    random = np.random.default_rng(0)
    particles = random.integers(1, 64, (32, 8)).astype(np.float32)
    table = random.integers(0, 64, 16).astype(np.uint32)
    job = Job(HLSL, [particles, table, np.zeros(9, np.uint32)], groups=(2, 1, 1))
    result = pair.compare_binary(job, binary)
    assert result.same_bits
    assert np.count_nonzero(result.native[2]) > 3


def test_hlsl_from_glslang_gives_native_results(pair, optimized):
    binary = compile_source(HLSL, "-D", "-e", "main", "--target-env", "vulkan1.1")
    assert_native_results(pair, optimize(binary) if optimized else binary)


@pytest.mark.skipif(not shutil.which("slangc"), reason="slangc is not installed")
def test_slang_gives_native_results(pair, optimized):
    binary = compile_slang(HLSL, "-O0")
    assert_native_results(pair, optimize(binary) if optimized else binary)
