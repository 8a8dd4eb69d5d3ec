"""Files as people save them, and errors as people need them."""

import pytest

from wgconv import TranslationError, translate, translate_file

CLEAN = """\
#version 450
#define TWICE(x) \\
    (2 * (x))
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { int data[]; };
void main() {
    // COMMENT
    data[0] = TWICE(data[1]);
}
"""


def code(shader):
    return [line for line in shader.wgsl.splitlines() if not line.lstrip().startswith("//")]


def failure(text, **options):
    with pytest.raises(TranslationError) as caught:
        translate(text, **options)
    return caught.value


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.rstrip()],
    ids=["byte-order mark", "CRLF", "CR", "no last newline"],
)
def test_line_ends_and_a_byte_order_mark_change_nothing(saved, tmp_path):
    path = tmp_path / "shader.comp"
    path.write_bytes(saved.encode())
    assert translate_file(path).wgsl == translate(saved).wgsl == translate(CLEAN).wgsl


@pytest.mark.parametrize(
    ("comment", "encoding"),
    [("Größe", "latin-1"), ("卷积核", "gbk"), ("ядро", "cp1251"), ("一覧表", "shift_jis")],
)
def test_a_comment_in_another_encoding_changes_no_code(comment, encoding, tmp_path):
    # The last byte of the Shift JIS one is a backslash, which must not swallow the next line.
    path = tmp_path / "shader.comp"
    path.write_bytes(CLEAN.replace("COMMENT", comment).encode(encoding))
    assert code(translate_file(path)) == code(translate(CLEAN))


@pytest.mark.parametrize(
    "breaker", ["\u2028", "\x85", "\v", "\f", "\0", "\u202e", "\x1b", "\udc80"]
)
def test_a_comment_cannot_break_out_into_the_wgsl(breaker):
    wgsl = translate(CLEAN.replace("COMMENT", f"a{breaker}data[0] = 7;")).wgsl
    assert "// a data[0] = 7;" in wgsl


def test_an_error_shows_place_cause_line_and_caret():
    error = failure("#version 450\nvoid main() {\n\tint a = 1 +;\n}\n")
    assert str(error).splitlines() == [
        "<shader>:3:13: expected an expression, found ';'",
        "     int a = 1 +;",
        "                ^",
    ]
    assert (error.file, error.line, error.column) == ("<shader>", 3, 13)


def test_an_error_leads_through_macros_and_includes(tmp_path):
    (tmp_path / "part.glsl").write_text("#define BAD(x) (x + missing)\nint f() { return BAD(1); }")
    (tmp_path / "main.comp").write_text('#version 450\n#include "part.glsl"\nvoid main() { f(); }')
    with pytest.raises(TranslationError) as caught:
        translate_file(tmp_path / "main.comp")
    error = caught.value
    assert (error.file, error.line, error.column) == (str(tmp_path / "part.glsl"), 2, 18)
    assert "part.glsl:1:21: note: in the macro BAD" in str(error)
    assert "main.comp:2:10: note: included from here" in str(error)


def test_an_error_inside_a_dialects_macro_shows_only_the_users_text():
    error = failure("#version 450\nconst int w = 0;\nvoid main() {\n    int n = psc(w);\n}")
    assert (error.line, error.column) == (4, 13)
    assert "in the predefined macro psc" in str(error)
    assert ".glsl" not in str(error)


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "empty.comp").touch()
    with pytest.raises(TranslationError, match=r"empty\.comp:1:1: .*main"):
        translate_file(tmp_path / "empty.comp")


def test_nesting_up_to_the_limit_is_taken():
    deep = "1 && 1 | 1 ^ 1 & 1 == 1 < 1 << 1 + 1 * (" * 95 + "1" + ")" * 95
    text = CLEAN.replace("data[1]", "abs(" * 90 + "data[1]" + ")" * 90) + f"#if {deep}\n#endif"
    assert translate(text).wgsl.count("abs(") == 90


def test_a_continued_line_keeps_its_own_number():
    error = failure("void main() { int a = \\\n  1 + \\\n  ; }")
    assert (error.line, error.column) == (3, 3)


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in str(failure("#error \x1b[2J"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.glsl", b"#version 450\nvoid main() { gl_Position = vec4(0); }", "a vertex shader"),
        ("a.glsl", b"#version 450\nvoid main() { discard; }", "a fragment shader"),
        ("a.frag", b"layout(location = 0) out vec4 c; void main() {}", "a fragment shader"),
        ("a.glsl", b"layout(location = 0) out vec4 c; void main() {}", "vertex or fragment"),
        ("a.vert", b"#version 450\nvoid main() {}", "a vertex shader"),
        ("a.glsl", b"#pragma shader_stage(fragment)\nvoid main() {}", "a fragment shader"),
        ("a.glsl", b"#[vertex]\n#version 450\nvoid main() {}", "a vertex shader"),
        ("a.comp", b"RWBuffer<int> b; [numthreads(8, 1, 1)] void main() {}", "this is HLSL"),
        ("a.comp", b"@compute @workgroup_size(1) fn main() {}", "this is WGSL"),
        ("a.comp", CLEAN.encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_no_compute_shader_is_told_apart(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TranslationError, match=cause):
        translate_file(tmp_path / name)


def test_godots_first_line_changes_nothing():
    assert translate("#[compute]\n" + CLEAN).wgsl == translate(CLEAN).wgsl


def test_defines_take_numbers_flags_and_parameters():
    text = CLEAN.replace("data[1]", "HALF(N)") + "#if !defined(EMPTY) || !ON\n#error\n#endif"
    defines = {"N": 84, "EMPTY": "", "ON": True, "HALF(x)": "data[x]"}
    assert "data[84" in translate(text, defines=defines).wgsl


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"dialect": "tnn"}, ValueError, "ncnn, mnn, opencv, plain, not 'tnn'"),
        ({"precision": "half"}, ValueError, "fp32, fp16-storage, fp16, not 'half'"),
        ({"defines": {"A B": 1}}, ValueError, "'A B'"),
        ({"defines": ["A"]}, TypeError, "defines"),
        ({"defines": {"A": [1]}}, TypeError, "'A'"),
    ],
)
def test_a_wrong_argument_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        translate(CLEAN, **options)
