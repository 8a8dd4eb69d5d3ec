"""A translation asks no more of a device, or of its reader, than it must."""

import numpy as np
import pytest

import wgconv
from tools.native.job import Job
from tools.native.text_run import TextRun
from tools.pipelines import build_on_dawn
from wgconv.compiler import variant

HEAD = "#version 450\nlayout(local_size_x = 4) in;\n"
HALVES = (
    HEAD
    + """struct Block { float16_t scale; uint8_t bytes[2]; };
    layout(binding = 0) readonly buffer A { float16_t a[]; };
    layout(binding = 0) readonly buffer Blocks { Block blocks[]; };
    layout(binding = 1) buffer B { float16_t b[4]; f16vec2 pairs[4]; float wide[4]; };
    void main() {
        uint i = gl_LocalInvocationIndex;
        Block block = blocks[i];
        b[i] = i < 2u ? block.scale : float16_t(float(a[i]) * 3.0);
        pairs[i] = f16vec2(a[i], 1e-6 * float(i));
        wide[i] = float(float16_t(float(a[i]) / 3.0));
        MORE
    }"""
)


def run_text(device, source, arguments, **options):
    run = TextRun(device, Job(source, arguments, options=options))
    run.dispatch()
    return run.output(len(arguments) - 1)


@pytest.mark.parametrize("target", ["wgpu", "browser"])
def test_halves_that_are_only_stored_need_no_f16(device, target):
    options = {"defines": {"MORE": ""}, "target": target}
    assert wgconv.translate(HALVES, **options).interface.features == ()
    a = np.float16([1.5, -2, 0.1, 7, 6e-7, 5, 65504, 3])
    got = run_text(device, HALVES, [a, np.zeros(20, np.float16)], **options)
    wide, small = a[:4].astype(np.float32), np.float32(1e-6) * np.arange(4, dtype=np.float32)
    # A device may round to either neighbour.
    close = {"rtol": 2**-10, "atol": 2**-24}
    np.testing.assert_allclose(got[:4], [a[0], a[2], *(wide[2:] * 3)], **close)
    np.testing.assert_allclose(got[4:12], np.stack([wide, small], 1).ravel(), **close)
    rounded = got[12:].view(np.float32)
    np.testing.assert_allclose(rounded, wide / 3, **close)
    np.testing.assert_array_equal(rounded, rounded.astype(np.float16))


def test_tint_takes_halves_as_words():
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate(HALVES, defines={"MORE": ""}, target="browser")
    build_on_dawn(shader.wgsl, shader.interface.to_json())


@pytest.mark.parametrize("more", ["b[i] += a[i];", "b[i] = abs(a[i]);", "b[i] = -a[i];"])
def test_arithmetic_in_halves_needs_f16(more):
    assert wgconv.translate(HALVES, defines={"MORE": more}).interface.features == ("shader-f16",)


def test_a_pipeline_uses_f16_where_the_device_has_it():
    shader = wgconv.translate(HALVES, defines={"MORE": ""})
    assert "array<f16>" in variant(shader, fold_defaults=True).wgsl


def views(bindings):
    kinds = {"f": "float", "v": "vec4", "b": "uint8_t"}
    declarations = [
        f"layout(binding = {i}) readonly buffer {name.upper()}{i} {{ {kind} {name}{i}[]; }};"
        for i in range(bindings)
        for name, kind in kinds.items()
    ]
    total = " + ".join(f"f{i}[1] + v{i}[1].z + float(b{i}[7])" for i in range(bindings))
    result = f"layout(binding = {bindings}) buffer Out {{ float total; }};"
    return HEAD + "\n".join([*declarations, result, f"void main() {{ total = {total}; }}"])


def test_read_only_views_share_one_binding(device):
    shader = wgconv.translate(views(7), target="browser")
    assert [each.access for each in shader.interface.bindings] == ["read"] * 7 + ["read_write"]
    assert shader.interface.limits == {}
    data = np.arange(8, dtype=np.float32)
    got = run_text(device, views(7), [data] * 7 + [np.zeros(1, np.float32)])
    assert got == 7 * (1 + 6 + int(data.view(np.uint8)[7]))


@pytest.mark.parametrize(("declared", "bound"), [(2, 7), (3, 4)])
def test_a_pipeline_keeps_views_apart_while_any_device_has_the_bindings(declared, bound):
    shader = variant(wgconv.translate(views(declared)), fold_defaults=True)
    assert len(shader.interface.bindings) == bound


@pytest.mark.parametrize(
    ("body", "unrolled"),
    [
        ("own[i] = data[i];", True),
        ("int at = 3 - i; own[at] = data[i];", True),
        ("[[unroll]] for (int j = 0; j < i; j++) own[j] += 1.0;", True),
        ("data[i] += own[0];", False),
        ("tile[i] = data[i];", False),
        ("own[(i + int(gl_LocalInvocationIndex)) % 4] = data[i];", False),
    ],
)
def test_text_is_unrolled_only_to_keep_a_local_array_in_registers(body, unrolled):
    source = f"""{HEAD} layout(binding = 0) buffer B {{ float data[]; }}; shared float tile[4];
        void main() {{ float own[4]; [[unroll]] for (int i = 0; i < 4; i++) {{ {body} }} }}"""
    assert wgconv.translate(source).interface.has_loops != unrolled
    rolled = wgconv.translate(source, unroll=False)
    assert rolled.interface.has_loops
    assert not variant(rolled, fold_defaults=True).interface.has_loops


def test_a_binding_tells_whether_it_is_really_written():
    source = f"""{HEAD} layout(binding = 0) buffer A {{ float a[]; }};
        layout(binding = 1) buffer B {{ float b[]; }}; layout(binding = 1) buffer C {{ int c[]; }};
        void main() {{ c[0] = int(a[0] + b[1]); }}"""
    assert [each.written for each in wgconv.translate(source).interface.bindings] == [False, True]
