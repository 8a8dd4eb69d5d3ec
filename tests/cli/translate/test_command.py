import json

import pytest

from tests.cli.invoke import invoke
from tools.native import glslang
from wgconv import translate

SHADER = """\
#version 450
// Größe
layout(constant_id = 3) const int count = 1;
layout(constant_id = 4) const float slope = 1.0;
layout(constant_id = 5) const bool on = false;
layout(binding = 0) buffer Data { float data[]; };
void main() { if (on) data[count] = slope; }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path):
    (tmp_path / "a.comp").write_text(SHADER, encoding="utf-8")
    return tmp_path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_one_file_goes_to_standard_output():
    assert invoke("translate", "a.comp") == (0, translate(SHADER).wgsl, "")


def test_the_interface_is_printed_instead_or_written_beside(folder):
    printed = json.loads(invoke("translate", "a.comp", "--interface").out)
    assert invoke("translate", "a.comp", "--interface", "-o", "new/b.wgsl").status == 0
    assert (folder / "new/b.wgsl").read_text(encoding="utf-8") == translate(SHADER).wgsl
    assert json.loads((folder / "new/b.json").read_text()) == printed
    assert printed == json.loads(translate(SHADER).interface.to_json())


def test_constants_and_the_local_size_reach_the_translator():
    options = "--constant 3=0x10 --constant slope=-.5f --constant on=true --local-size 8,4"
    interface = json.loads(invoke("translate", "a.comp", "--interface", *options.split()).out)
    values = {constant["name"]: constant["value"] for constant in interface["constants"]}
    assert (values["count"], values["slope"], values["on"]) == (16, -0.5, True)
    assert interface["workgroup_size"] == [8, 4, 1]


def test_defines_includes_dialect_precision_and_format_reach_the_translator(folder):
    image = "layout(binding = 0) writeonly uniform image2D picture;"
    main = "void main() { imageStore(picture, ivec2(N), FLOAT4(EMPTY gl_GlobalInvocationID.x)); }"
    write(folder, {"lib/image.glsl": image, "b.comp": f'#include "image.glsl"\n{main}'})
    options = "-DN=77 -D EMPTY -I lib --dialect mnn --precision fp16 --format picture=rgba8unorm"
    wgsl = invoke("translate", "b.comp", "--target", "browser", *options.split()).out
    assert all(word in wgsl for word in ("77", "f16", "rgba8unorm"))


def test_a_folder_goes_on_past_failures_skips_includes_and_sums_up(folder):
    files = {
        "in/bad.comp": "void main() { oops; }",
        "in/helper.comp": "float f(UNKNOWN x) { return x; }",
        "in/lost.comp": '#version 450\n#include "absent.glsl"',
        "in/notes.txt": "not a shader",
        "in/sub/[red]good.comp": SHADER,
        "in/wrapper.comp": '#version 450\n#include "../a.comp"',
    }
    write(folder, files)
    status, out, err = invoke("translate", "in", "-o", "out")
    assert status == 1
    assert listing(folder / "out") == ["sub/[red]good.wgsl", "wrapper.wgsl"]
    assert "in/bad.comp:1:15:" in err
    assert "[5/5] in/sub/[red]good.comp" in err
    assert out.splitlines() == [
        "failed: in/bad.comp",
        "failed: in/lost.comp",
        "2 translated, 2 failed, 1 skipped (include-only)",
    ]


def test_shaders_of_one_name_do_not_overwrite_each_other(folder):
    write(folder, {"x/a.comp": SHADER, "y/a.comp": SHADER, "y/b.comp": SHADER})
    assert invoke("translate", "x", "y", "-o", "out").status == 0
    assert listing(folder / "out") == ["b.wgsl", "x/a.comp.wgsl", "y/a.comp.wgsl"]


def test_a_failure_leaves_the_old_output_alone(folder):
    write(folder, {"bad.comp": "void main() {", "bad.wgsl": "old"})
    status, out, err = invoke("translate", "bad.comp", "-o", "bad.wgsl")
    assert (status, out, (folder / "bad.wgsl").read_text()) == (1, "", "old")
    assert err.startswith("bad.comp:1:13: ")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("absent.comp", 1, "absent.comp"),
        ("a.comp --constant cuont=1", 1, "cuont"),
        ("a.comp --constant count=1.5", 1, "count"),
        ("a.comp --constant count", 2, "--constant"),
        ("a.comp --constant count=many", 2, "many"),
        ("a.comp --local-size 0,1", 2, "--local-size"),
        ("a.comp --dialect tnn", 2, "tnn"),
        ("a.comp -D 1=2", 2, "-D"),
        ("a.comp -o a.comp", 2, "overwrite"),
        (". -o all.wgsl", 2, "folder"),
        (".", 2, "-o"),
    ],
)
def test_bad_input_and_bad_usage_have_their_statuses(arguments, status, words):
    result = invoke("translate", *arguments.split())
    assert (result.status, result.out) == (status, "")
    assert words in result.err


def test_no_two_shaders_share_a_result(folder):
    names = ("a.comp", "a.glsl", "a.comp.glsl", "A.comp.csh", "a.glsl.comp")
    write(folder, {f"in/{n}": SHADER.replace("= slope", f"= {i}.5") for i, n in enumerate(names)})
    assert invoke("translate", "in", "-o", "out", "--interface").status == 0
    results = list((folder / "out").iterdir())
    assert len({path.name.casefold() for path in results}) == 2 * len(names)
    assert len({path.read_bytes() for path in results if path.suffix == ".wgsl"}) == len(names)


@pytest.mark.parametrize(
    "arguments",
    [
        "in/b.comp -o in/a.json",
        "in/b.comp -o link",
        "in/b.comp -o in/a.wgsl --interface",
        "in/b.comp -o b.wgsl --depfile in/a.json",
        "in -o in --interface",
    ],
)
def test_an_include_is_never_overwritten(arguments, folder):
    write(folder, {"in/a.json": SHADER, "in/a.comp": SHADER, "in/b.comp": '#include "a.json"'})
    (folder / "link").symlink_to("in/a.json")
    result = invoke("translate", *arguments.split())
    assert (result.status, "overwrite" in result.err) == (1, True)
    assert (folder / "in/a.json").read_text(encoding="utf-8") == SHADER


@pytest.mark.parametrize("suffix", ["comp", "glsl"])
def test_a_shader_that_is_cut_off_anywhere_is_no_include(suffix, folder):
    cuts = range(len(SHADER) - 2)
    write(folder, {f"in/{length}.{suffix}": SHADER[:length] for length in cuts})
    assert f"0 translated, {len(cuts)} failed" in invoke("translate", "in", "-o", "out").out


def test_what_another_shader_includes_is_an_include_whatever_it_declares(folder):
    head, _, main = SHADER.partition("void")
    write(folder, {"in/head.comp": head, "in/b.comp": f'#include "head.comp"\nvoid{main}'})
    assert "1 translated, 0 failed, 1 skipped" in invoke("translate", "in", "-o", "out").out


def test_a_library_may_end_on_a_comment_and_an_mpv_hook_is_no_library(folder):
    files = {
        "in/library.glsl": "float f(float x) { return x; }\n// The end.\n",
        "in/hook.glsl": "//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() { return vec4(1); }\n",
    }
    write(folder, files)
    out = invoke("translate", "in", "-o", "out").out
    assert out.splitlines() == [
        "failed: in/hook.glsl",
        "0 translated, 1 failed, 1 skipped (include-only)",
    ]


def test_standard_input_is_a_shader_in_the_current_folder(folder):
    result = invoke(
        "translate", "-", "-o", "b.wgsl", "--depfile", "b.d", piped=b'#include "a.comp"'
    )
    assert result.status == 0
    assert "data[" in (folder / "b.wgsl").read_text(encoding="utf-8")
    assert (folder / "b.d").read_text() == "b.wgsl: \\\n  a.comp\na.comp:\n"
    assert invoke("translate", "-", piped=b"void main() { oops; }").err.startswith("<stdin>:1:15")


def test_preprocessing_alone_expands_macros_and_spares_includes(folder):
    write(
        folder, {"b.comp": '#include "c.glsl"\nint n = TWICE(N);', "c.glsl": "#define TWICE(x) x+x"}
    )
    out = invoke("translate", "-E", "b.comp", "-DN=4").out
    assert "".join(out.split()) == "intn=4+4;"
    assert invoke("translate", "-E", "b.comp", "-DN=4", "-o", "b.i").status == 0
    assert (folder / "b.i").read_text() == out
    assert "overwrite" in invoke("translate", "-E", "b.comp", "-o", "c.glsl").err


def test_another_entry_point_is_no_reason_to_skip_a_bad_shader(folder):
    files = {"in/good.cs": SHADER.replace("main", "start"), "in/bad.glsl": "void start() { oops; }"}
    write(folder, files | {"in/App.cs": "using System;\nclass App { static void Main() {} }"})
    out = invoke("translate", "in", "-o", "out", "--entry-point", "start").out
    assert "1 translated, 1 failed, 0 skipped" in out


def test_several_errors_are_reported_in_one_run(folder):
    write(folder, {"b.comp": "void main() {\n  one;\n  two;\n}"})
    err = invoke("translate", "b.comp").err
    assert all(place in err for place in ("b.comp:2:3", "b.comp:3:3"))


@pytest.mark.skipif(not glslang.available(), reason="needs glslang")
def test_spirv_comes_from_folders_and_standard_input(folder):
    binary = glslang.compile_glsl(SHADER)
    (folder / "a.comp.spv").write_bytes(binary)
    (folder / "cut.spv").write_bytes(binary[:60])
    assert "2 translated, 1 failed" in invoke("translate", ".", "-o", "out").out
    assert "data[" in (folder / "out/a.comp.wgsl").read_text()
    assert "data[" in invoke("translate", "-", piped=binary).out
