import pytest

from wgconv import TranslationError, translate
from wgconv.compiler.frontends.glsl.reader import parse_shader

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


def test_an_ncnn_shader_is_refused_for_cooperative_matrices_unless_it_has_a_fallback():
    text = """layout(binding = 0) buffer B { sfp x[]; };
        void main() {
        #if ncnn_VK_KHR_cooperative_matrix
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA> a; x[0] = a[0];
        #elif ncnn_VK_NV_cooperative_matrix
            fcoopmatNV<32, gl_ScopeSubgroup, 8, 8> a; x[0] = a[0];
        #endif
        }"""
    with pytest.raises(TranslationError, match="cooperative matrices"):
        translate(text)
    assert "123" in translate(text.replace("#endif", "#else\nx[0] = 123;\n#endif")).wgsl
