"""What 64-bit types ask of a target, and what becomes of them on one that lacks them."""

import numpy as np
import pytest

import wgconv
from tools.pipelines import build_on_dawn
from wgconv.compiler import Capabilities, variant

HEAD = "#version 450\nlayout(local_size_x = 8) in;\n"
WORDS = HEAD + "layout(binding = 0) buffer B { uint64_t keys[]; };\n"
FLOATS = HEAD + "layout(binding = 0) buffer B { float y[]; };\n"
NUMBERS = np.random.default_rng(0).integers(0, 2**64, 8, np.uint64)


def run_text(device, shader):
    """The text itself, since `Kernel` would translate again for what the device has."""
    gpu = device.wgpu
    buffer = gpu.create_buffer_with_data(data=NUMBERS, usage="STORAGE|COPY_SRC")
    module = gpu.create_shader_module(code=shader.wgsl)
    pipeline = gpu.create_compute_pipeline(layout="auto", compute={"module": module})
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    group = gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = gpu.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(1)
    compute.end()
    gpu.queue.submit([encoder.finish()])
    return np.frombuffer(gpu.queue.read_buffer(buffer), np.uint64).tolist()


@pytest.mark.parametrize("has_int64", [True, False])
@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("bitCount(k)", lambda k, _: k.bit_count()),
        ("findLSB(k << 9u * i)", lambda k, i: ((x := (k << 9 * i) % 2**64) & -x).bit_length() - 1),
        ("findMSB(k >> 9u * i)", lambda k, i: (k >> 9 * i).bit_length() - 1),
        ("findMSB(~int64_t(k >> 1 >> 8u * i))", lambda k, i: (k >> 1 + 8 * i).bit_length() - 1),
        ("int64_t(k) % -1000l", lambda k, _: ((k + 2**63) % 2**64 - 2**63) % -1000),
        ("k / 0xc000000000000001ul", lambda k, _: k // 0xC000000000000001),
        ("subgroupInclusiveAdd(k)", lambda _, i: sum(NUMBERS[: i + 1].tolist())),
        ("subgroupMax(u64vec2(k)).y", lambda *_: int(NUMBERS.max())),
        ("subgroupShuffleXor(u64vec2(k), 1).x", lambda _, i: int(NUMBERS[i ^ 1])),
    ],
)
def test_integer_functions_are_exact(device, has_int64, expression, want):
    body = f"uint i = gl_LocalInvocationIndex; uint64_t k = keys[i]; keys[i] = {expression};"
    features = device.features - (set() if has_int64 else {"shader-int64"})
    shader = wgconv.translate(WORDS + f"void main() {{ {body} }}")
    shader = variant(shader, capabilities=Capabilities.preset("wgpu").narrowed(features))
    assert ("shader-int64" in shader.interface.features) == has_int64
    assert run_text(device, shader) == [want(k, i) % 2**64 for i, k in enumerate(NUMBERS.tolist())]


def test_tint_takes_pairs_of_words(shared_programs):
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate_file(
        shared_programs / "builtins/int64.comp", include_dirs=[shared_programs], target="browser"
    )
    build_on_dawn(shader.wgsl, shader.interface.to_json())


@pytest.fixture
def shared_programs(request):
    return request.config.rootpath / "tests/conformance"


def test_64_bit_atomics_are_native_or_refused(device):
    source = WORDS + "void main() { atomicAdd(keys[0], 1ul << 33); }"
    shader = wgconv.translate(source)
    assert "shader-int64-atomic-all-ops" in shader.interface.features
    with pytest.raises(wgconv.TranslationError, match=r"4:15: .*64-bit atomics"):
        wgconv.translate(source, target="browser")
    if "shader-int64-atomic-all-ops" in device.features:
        assert run_text(device, shader)[0] == (int(NUMBERS[0]) + 2**36) % 2**64


def test_members_that_are_never_used_need_no_feature():
    block = "layout(binding = 0) buffer B { double d; uint64_t address; float y[]; };"
    for target in ("wgpu", "browser"):
        shader = wgconv.translate(HEAD + block + "void main() { y[0] = 1.0; }", target=target)
        assert shader.interface.features == ()


@pytest.mark.parametrize("target", ["wgpu", "browser"])
def test_a_double_that_folds_into_a_constant_needs_no_feature(target):
    source = (
        FLOATS
        + """const double BIG = 1e20lf;
    void main() { double third = BIG / 3.0lf; y[0] = float(third / BIG * 6.0); }"""
    )
    shader = wgconv.translate(source, target=target)
    assert shader.interface.features == ()
    assert "y[0] = 2.0;" in shader.wgsl


def test_any_other_double_is_refused_where_it_is_used():
    source = FLOATS + "void main() {\n y[1] = 0.0;\n y[0] = float(y[0] * 0.1lf); }"
    assert "shader-f64" in wgconv.translate(source).interface.features
    with pytest.raises(wgconv.TranslationError, match=r":6:2: .*double.*shader-f64"):
        wgconv.translate(source, target="browser")


@pytest.mark.parametrize(
    ("word", "attributes"), [("coherent", "@coherent var"), ("volatile", "@coherent @volatile var")]
)
def test_memory_qualifiers_reach_the_target_that_has_them(device, word, attributes):
    source = WORDS.replace("buffer", f"{word} buffer") + "void main() { keys[1] = 5ul; }"
    shader = wgconv.translate(source)
    assert attributes in shader.wgsl
    assert f"memory-decoration-{word}" in shader.interface.features
    assert run_text(device, shader)[1] == 5
    in_browser = wgconv.translate(source, target="browser").wgsl
    assert "@coherent" not in in_browser
    assert ("atomicStore" in in_browser) == (word == "volatile")
