"""A mistake is reported at its place, with its cause. A » marks the place in each source."""

import re

import pytest

import wgconv

HEAD = """#version 450
layout(binding = 0) buffer Data { float data[]; };
layout(binding = 1) readonly buffer Source { float source[]; };
layout(binding = 2) writeonly buffer Sink { float sink[]; };
layout(push_constant) uniform Push { int width; } p;
"""

STATEMENTS = {
    "data[0] = »dota[1];": "dota is not declared; did you mean data?",
    "data[0] = p.»widht;": "Push has no member widht; did you mean width?",
    "data[0] = »sqr(2.0);": "the function sqr is not declared; did you mean sqrt?",
    "data[0] = »dot(vec2(1), vec3(1));": "there is no built-in function dot(vec2, vec3)",
    "int n = »1.5;": "the value of n must be int, not float",
    "vec3 v = vec3(1) »+ vec2(1);": "the operator + does not take vec3 and vec2",
    "int n = 1; n »*= 0.5;": "the operator *= does not take int and float",
    "vec3 v = »vec3(1, 2);": "vec3 takes 3 components, not 2",
    "vec2 v; data[0] = v.»z;": "vec2 has no member z",
    "vec2 v; v.xx »= v;": "a swizzle that repeats a component cannot be written",
    "float a[2]; a[»2] = 1.0;": "the index 2 is outside float[2]",
    "float a[p.»width];": "an array's length must be a constant integer",
    "float a[2] = »{1, 2, 3};": "float[2] takes 2 items, not 3",
    "data[»1.0] = 0.0;": "an index must be an integer, not float",
    "source[0] »= 1.0;": "source is readonly and cannot be written",
    "data[0] = sink»[0];": "sink is writeonly and cannot be read",
    "p.width »= 1;": "width is uniform and cannot be written",
    "const int n = 1; n»++;": "n is const and cannot be written",
    "int n; float »n;": "n is already declared in this scope",
    "if (p.»width) return;": "a condition must be bool, not int",
    "»break;": "break is outside any loop or switch",
    "»return 1;": "main is void and cannot return a value",
    "switch (p.width) { case 1: »case 1: break; }": "this switch already has case 1",
    "int n; »atomicAdd(n, 1);": "an atomic function needs a buffer or a shared variable",
    "data[0] = float(»bfloat16_t(data[1]));": "WGSL cannot express bfloat16 types (bfloat16_t)",
    "bfloat16_t n; data[0] = float(»n);": "WGSL cannot express bfloat16 types (bfloat16_t)",
    "»switch (1ul) { default: break; }": "switch needs at most 32 bits",
}

SHADERS = {
    "layout(»local_size_x = 65536) in; void main() {}": "must be from 1 to 16384",
    "int f(int n) { return »f(n); } void main() { f(1); }": "f is recursive",
    "int f(); void main() { »f(); }": "f is declared but never defined",
    "void f(vec2 v) {} void main() { »f(1); }": "there is no f(int), only f(vec2)",
    "void f(out int n) {} void main() { »f(1); }": "only a variable, or a part of one,",
    "void unused() { »nothing = 1; } void main() {}": "nothing is not declared",
    "uniform float »gain; void main() {}": "the uniform gain must be in the push_constant block",
    "layout(binding = 3, »std431) buffer B { int n; }; void main() {}": "did you mean std430?",
    "layout(binding = 3) buffer B { int »a[]; int b; }; void main() {}": "only a buffer's last",
    "layout(binding = 3) buffer B { layout(offset = 2) int »a; }; void main() {}": "multiple of 4",
    "layout(buffer_reference) buffer Pointer { int n; }; "
    "void main() { data[0] = »Pointer(uvec2(0)).n; }": "WGSL cannot express buffer references",
    "spirv_instruction(id = 1) int f(spirv_literal int n); void main() { »f(1); }": (
        "WGSL cannot express SPIR-V instructions (f)"
    ),
    "void main() { data[0] = »cubeFaceIndexAMD(vec3(0)); }": "this extension (cubeFaceIndexAMD)",
    "void unused() { »CONV(1); } void main() {}": "the function CONV is not declared",
    "layout(binding = 3) buffer B { int n; } b[]; void main() { »b[0].n = 1; }": (
        "WGSL cannot express arrays of bindings, other than"
    ),
    "void main() { if (p.width > 0) {} else if (»clockARB() > 0) {} }": "shader clocks",
    "void main() { data[0] = p.width > 0 ? float(»clockARB()) : 0.0; }": "shader clocks",
    "void main() { coopmat<float, 3, 8, 8, 0> m; coopMatLoad(»m, data, 0, 8, 0); }": (
        "WGSL cannot express cooperative matrices"
    ),
}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        *((f"void main() {{ {text} }}", cause) for text, cause in STATEMENTS.items()),
        *SHADERS.items(),
    ],
)
def test_a_mistake_is_named_and_placed(source, cause):
    with pytest.raises(wgconv.TranslationError, match=re.escape(cause)) as caught:
        wgconv.translate(HEAD + source.replace("»", ""))
    assert (caught.value.line, caught.value.column) == (6, source.index("»") + 1)


def test_a_shader_needs_main():
    with pytest.raises(wgconv.TranslationError, match="no function main"):
        wgconv.translate(HEAD)


def test_what_wgsl_lacks_is_refused_only_where_the_constants_reach_it():
    source = (
        HEAD
        + """
        layout(constant_id = 0) const bool EXACT = false;
        layout(binding = 3) buffer Wide { bfloat16_t wide; float narrow; };
        float exact(float x) { return float(wide * x); }
        void main() { data[0] = EXACT ? exact(data[1]) : narrow; }
    """
    )
    assert "exact" not in wgconv.translate(source, constants={"EXACT": False}).wgsl
    with pytest.raises(wgconv.TranslationError, match="bfloat16"):
        wgconv.translate(source, constants={"EXACT": True})


@pytest.mark.parametrize(
    "statement",
    [
        "if (!WIDE) data[0] = 1.0; else if (clockARB() > 0) data[0] = 2.0;",
        "data[0] = WIDE ? float(clockARB()) : 1.0;",
        "if (!WIDE || clockARB() > 0) data[0] = 1.0;",
    ],
)
def test_an_operand_that_a_constant_rules_out_is_not_refused(statement):
    shader = wgconv.translate(f"{HEAD}const bool WIDE = false; void main() {{ {statement} }}")
    assert "data[0] = 1.0;" in shader.wgsl


@pytest.mark.parametrize("use", ["vector<float, 5> v;", "void main() { vector v; }"])
def test_an_error_names_the_unsupported_extensions_that_may_be_its_cause(use):
    lines = "#extension GL_EXT_long_vector : require\n#extension GL_EXT_null_initializer : enable\n"
    with pytest.raises(wgconv.TranslationError, match="enables GL_EXT_long_vector, which wgconv"):
        wgconv.translate(HEAD + lines + use)


def test_a_function_whose_only_write_is_refused_is_not_dropped_in_silence():
    text = """#version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Cell { float value; };
    layout(push_constant) uniform Push { Cell cell; };
    void store() { cell.value = 1.0; }
    void main() { store(); }
    """
    with pytest.raises(wgconv.TranslationError, match="buffer references"):
        wgconv.translate(text)
