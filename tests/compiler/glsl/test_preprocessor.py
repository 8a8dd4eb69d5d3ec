import pytest

from wgconv import TranslationError
from wgconv.compiler.frontends.glsl import limits
from wgconv.compiler.frontends.glsl.lexer import lex, make_source
from wgconv.compiler.frontends.glsl.preprocessor import Preprocessor
from wgconv.compiler.frontends.glsl.tokens import Kind


def expand(text, path=None, include_dirs=()):
    runs = lex(make_source(str(path or "test"), text))
    tokens = Preprocessor({}, include_dirs).run(runs, path)
    return " ".join(t.text for t in tokens if t.kind not in (Kind.COMMENT, Kind.REMARK))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define f 9\n1.0f f", "1.0f 9"),
        ("#define NEG -1\n-NEG", "- - 1"),
        ("#define K 4 // four\nK + 1", "4 + 1"),
        ("#define K 4 /* four\nor so */ + 2\nK", "4 + 2"),
        ("0x1e+2 1e+2 1.e2f .5 a.x", "0x1e + 2 1e+2 1.e2f .5 a . x"),
        ("lo\\\nng + \\\n1", "long + 1"),
        ("// continued \\\nhidden\nshown", "shown"),
        ("#define F (x)\nF(1)", "( x ) ( 1 )"),
        ("#define F(x) x\nF + F (1) F\n(2)", "F + 1 2"),
        ("#define F(a, b) b a\nF((1, 2), g(3, 4))", "g ( 3 , 4 ) ( 1 , 2 )"),
        ("#define F(a, b) [a b]\nF(,)", "[ ]"),
        ("#define F() 1\nF()", "1"),
        ("#define x x + 1\nx", "x + 1"),
        ("#define a b\n#define b a\na b", "a b"),
        ("#define x 1 + x\n#define I(v) v\nI(I(x))", "1 + x"),
        ("#define F(x) G\n#define G(x) x\nF(1)(2)", "2"),
        ("#define J(a, b) a##b\n#define N 4\nJ(vec, N) J(, N) J(x, ) J(<, <)", "vecN 4 x <<"),
        ("#define J(a, b) a##b\n#define K(a, b) J(a, b)\n#define N 4\nK(vec, N)", "vec4"),
        ("#define J(a, b, c) - a##b##c\nJ(x, , y) J(, , z) J(1, 2, u)", "- xy - z - 12u"),
        ("#define F(a) a\nF(1\n#if 0\n+ 2\n#else\n+ 3\n#endif\n)", "1 + 3"),
        ("#define A 1\nA\n#undef A\nA\n#define A 2\nA", "1 A 2"),
        ("#define A 1 + 2\n#define A 1  +  2\nA", "1 + 2"),
        ("#if 0\n#bad\n#if 1/0\n'\n#else\nno\n#endif\n#elif 1\nyes\n#elif 1/0\n#endif", "yes"),
        ("  /* c */ # /* c */ define A 1\n#\nA", "1"),
        ("\n__LINE__\n#line 40 7\n__LINE__ __FILE__", "2 40 7"),
        ("#define HERE __LINE__\n\nHERE", "3"),
        ("#version 310 es\n__VERSION__ GL_ES", "310 1"),
        ("#pragma optimize(off)\n#extension GL_made_up : require\n1", "1"),
    ],
)
def test_expansion_follows_the_rules_of_c(text, expected):
    assert expand(text) == expected


@pytest.mark.parametrize(
    "condition",
    [
        "1 + 2 * 3 == 7",
        "-7 / 2 == -3 && -7 % 2 == -1",
        "UNDEFINED == 0 && !UNDEFINED",
        "defined A && defined(A) && !defined B",
        "HAS_A",
        "0x10 == 020 && 1u << 4 == 16",
        "0x7FFFFFFF + 1 < 0",
        "1 || 1 / 0",
        "!(0 && 1 % 0)",
        "(~0 & 6 ^ 2 | 1) == 5",
        "+".join(["1"] * 1500) + " == 1500",
    ],
    ids=lambda condition: condition[:40],
)
def test_conditions_are_32_bit_integer_arithmetic(condition):
    text = f"#define A\n#define HAS_A defined(A)\n#if {condition}\nyes\n#else\nno\n#endif"
    assert expand(text) == "yes"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n#if 1\nx", 2, "has no #endif"),
        ("#endif", 1, "without #if"),
        ("#if 0\n#else\n#elif 1\n#endif", 3, "#elif after #else"),
        ("#if 0\n#else if 1\n#endif", 2, "write #elif"),
        ("#ifdef A || B\n#endif", 1, "takes one name"),
        ("#define A\n#if A\n#endif", 2, "define it as A=1"),
        ("#if 1.5\n#endif", 1, "only integers"),
        ("#if 1 2\n#endif", 1, "expected an operator"),
        ("#if 1 / 0\n#endif", 1, "division by zero"),
        ("#if defined(\n#endif", 1, "defined NAME"),
        ("#error  no way", 1, "#error no way"),
        ("#defin A", 1, "not a preprocessor directive"),
        ("#define A 1\n#define A 2", 2, "different definition at test:1:9"),
        ("#define F(a, a) a", 1, "new parameter"),
        ("#define F(...) 1", 1, "variable number"),
        ("#define F(a) a\nF(1, 2)", 2, "takes 1 argument, not 2"),
        ("#define F(a) a\nF(1", 2, "no closing"),
        ("#define J(a, b) a##b\nJ(+, x)", 2, "does not make one token"),
        ("#version four", 1, "expected a version"),
        ("#extension GL_EXT_x", 1, "#extension NAME"),
        ('#include "absent.glsl"', 1, "cannot find"),
        ("x\n/* open", 2, "no closing */"),
    ],
)
def test_a_bad_directive_is_named_with_its_line(text, line, cause):
    with pytest.raises(TranslationError) as caught:
        expand(text)
    assert cause in str(caught.value)
    assert caught.value.line == line


def test_includes_are_found_beside_the_includer_before_the_include_folders(tmp_path):
    for name, text in {
        "own/sub/a.glsl": '#pragma once\na\n#include "b.glsl"',
        "own/sub/b.glsl": "near",
        "other/b.glsl": "far",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    text = '#include "sub/a.glsl"\n#include "sub/../sub/a.glsl"\n#include <b.glsl>\nend'
    assert expand(text, tmp_path / "own/main.comp", [tmp_path / "other"]) == "a near far end"


def test_a_file_that_includes_itself_is_refused(tmp_path):
    path = tmp_path / "loop.glsl"
    path.write_text('#include "loop.glsl"')
    with pytest.raises(TranslationError, match="include itself"):
        expand(path.read_text(), path)


def test_includes_that_double_at_each_level_are_refused(tmp_path):
    for level in range(25):
        (tmp_path / f"{level}.h").write_text(f'#include "{level + 1}.h"\n' * 2)
    (tmp_path / "25.h").write_text("x")
    with pytest.raises(TranslationError, match=f"limit of {limits.MAX_INCLUDES}"):
        expand('#include "0.h"', tmp_path / "main.comp")


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(60)) + "#define M60\nM0",
        "#define D(x) x x\n" + "D(" * 60 + "1" + ")" * 60,
        "#define J(x) x##x\n#define D(x) J(x)\n" + "D(" * 60 + "a" + ")" * 60,
        "#define I(x) x\n" + "I(" * 150 + "1" + ")" * 150,
        " " * (limits.MAX_SOURCE + 1),
    ],
    ids=["doubling bodies", "doubling arguments", "doubling a name", "nested calls", "size"],
)
def test_runaway_input_is_refused_at_a_stated_limit(text):
    with pytest.raises(TranslationError, match="the limit of"):
        expand(text)
