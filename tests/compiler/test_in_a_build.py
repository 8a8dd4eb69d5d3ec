"""What a build needs around a translation: includes, entry points, plain GLSL and all errors."""

import pytest

import wgconv
from wgconv.compiler import preprocess

HEAD = "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer B { int n[]; };\n"


@pytest.fixture
def main(tmp_path):
    (tmp_path / "inner.glsl").write_text("#pragma once\n#define NEGATIVE -1\n")
    (tmp_path / "outer.glsl").write_text('#include "inner.glsl"\n#define AT(i) n[i]\n')
    body = '#include "outer.glsl"\n#include "inner.glsl"\n#if 0\n#include "absent.glsl"\n#endif\n'
    body += "#extension GL_EXT_null_initializer : enable\n"
    body += "void main() {\n    AT(0) = -NEGATIVE + SIZE; // why\n}\n"
    (tmp_path / "main.comp").write_text(HEAD + body)
    return tmp_path / "main.comp"


def test_a_shader_lists_each_file_that_it_read_once(main):
    shader = wgconv.translate_file(main, defines={"SIZE": 4})
    assert shader.includes == (main.with_name("outer.glsl"), main.with_name("inner.glsl"))
    assert shader.specialize().includes == shader.includes


def test_preprocessed_text_stands_alone(main):
    text = preprocess(main, defines={"SIZE": 4})
    assert text.startswith("#version 450\n#extension GL_EXT_null_initializer : enable\n")
    assert "\n    n[0] = - -1 + 4;\n" in text
    assert "n[0] = 5;" in wgconv.translate(text).wgsl


def test_any_function_can_be_the_entry_point():
    source = HEAD + "void main() { n[0] = 1; } void clear() { main(); n[1] = 0; }"
    wgsl = wgconv.translate(source, entry_point="clear").wgsl
    assert "n[1] = 0;" in wgsl.partition("@compute")[2].partition("fn main() {")[2]
    with pytest.raises(wgconv.TranslationError, match="no function fill"):
        wgconv.translate(source, entry_point="fill")


def test_several_mistakes_are_reported_without_those_that_follow_from_them():
    lines = ["flaot gain;", "void main() {", "int a = b;", "n[a] = int(gain);", "n[0] = 1.5;", "}"]
    with pytest.raises(wgconv.TranslationError) as caught:
        wgconv.translate(HEAD + "\n".join(lines), name="sum.comp")
    heads = [line.split(":")[1] for line in str(caught.value).splitlines() if "sum.comp" in line]
    assert heads == ["4", "6", "8"]
    assert (caught.value.file, caught.value.line) == ("sum.comp", 4)


def test_a_flood_of_mistakes_is_cut_short():
    with pytest.raises(wgconv.TranslationError, match="only the first 20 errors") as caught:
        wgconv.translate(HEAD + "void main() {\n" + "n[0] = x;\n" * 5000 + "}")
    assert str(caught.value).count("is not declared") == 20


def test_each_unsupported_feature_is_reported():
    source = HEAD + "void main() { n[0] = int(clockARB()); n[1] = int(bfloat16_t(1)); }"
    with pytest.raises(wgconv.TranslationError, match=r"(?s)shader clocks.*bfloat16"):
        wgconv.translate(source)
