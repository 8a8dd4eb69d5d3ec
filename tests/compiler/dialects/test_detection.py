import pytest

from wgconv.compiler.reader import parse_shader

VERSION = "#version 450\n"


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        (VERSION + "buffer B { sfp x[]; };", "ncnn"),
        (VERSION + "int f() { return psc(w); }", "ncnn"),
        (VERSION + "#if NCNN_fp16_storage\n#define sfp float16_t\n#endif", "ncnn"),
        ("buffer B { FLOAT4 x[]; };", "mnn"),
        ("#ifdef INT\n#define FLOAT int\n#endif\nFLOAT x;", "mnn"),
        ("#define TYPE FLOAT\nTYPE x;", "mnn"),
        (VERSION + "FLOAT x;", "mnn"),
        (VERSION + "#define FLOAT4 vec4\nFLOAT4 x;", "plain"),
        (VERSION + "#define sfp float\nsfp x;", "plain"),
        (VERSION + "struct afp { int a; }; afp x;", "plain"),
        (VERSION + "int psc(int a) { return a; } int b = psc(1);", "plain"),
        (VERSION + "int a, sfp, FLOAT; // sfp x; NCNN_fp16_storage", "plain"),
    ],
)
def test_a_dialect_is_found_from_the_words_that_a_shader_borrows(text, dialect):
    assert parse_shader(text).dialect == dialect


def test_words_that_the_caller_defines_are_not_borrowed():
    assert (
        parse_shader("FLOAT x; sfp y;", defines={"FLOAT": "int", "sfp": "int"}).dialect == "plain"
    )
