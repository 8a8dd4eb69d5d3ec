import pytest

from wgconv import TranslationError
from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.reader import parse_shader


def declarations(text):
    return parse_shader(text, dialect="plain").declarations


def statements(text):
    return declarations(f"void main() {{\n{text}\n}}")[0].body.statements


def expression(text):
    return statements(f"return {text};")[0].value


def bracketed(node):
    match node:
        case syntax.Identifier(name=text) | syntax.LiteralExpression(text=text):
            return text
        case syntax.BinaryExpression(_, symbol, left, right) | syntax.Assignment(
            _, symbol, left, right
        ):
            return f"({bracketed(left)} {symbol} {bracketed(right)})"
        case syntax.UnaryExpression(_, symbol, operand) | syntax.Increment(
            _, symbol, operand, True
        ):
            return f"({symbol}{bracketed(operand)})"
        case syntax.Increment(_, symbol, operand):
            return f"({bracketed(operand)}{symbol})"
        case syntax.ConditionalExpression(_, test, then, otherwise):
            return f"({bracketed(test)} ? {bracketed(then)} : {bracketed(otherwise)})"
        case syntax.Comma(_, items):
            return f"({', '.join(map(bracketed, items))})"
        case syntax.CallExpression(_, callee, arguments):
            sizes = "".join(f"<{bracketed(n) if n else ''}>" for n in callee.dimensions)
            return f"{callee.name}{sizes}({', '.join(map(bracketed, arguments))})"
        case syntax.FieldSelection(_, base, name):
            return f"{bracketed(base)}.{name}"
        case syntax.Subscript(_, base, index):
            return f"{bracketed(base)}[{bracketed(index)}]"
        case syntax.Length(_, base):
            return f"length of {bracketed(base)}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - c * d % e", "((a - b) - ((c * d) % e))"),
        ("a || b ^^ c && d | e ^ f & g", "(a || (b ^^ (c && (d | (e ^ (f & g))))))"),
        ("a & b == c < d << e + f", "(a & (b == (c < (d << (e + f)))))"),
        ("a * b + c << d > e != f", "(((((a * b) + c) << d) > e) != f)"),
        ("a = b += c", "(a = (b += c))"),
        ("a ? b : c ? d : e", "(a ? b : (c ? d : e))"),
        ("x = a ? b, c : d = e", "(x = (a ? (b, c) : (d = e)))"),
        ("-a++ - --b.c[1]", "((-(a++)) - (--b.c[1]))"),
        ("a+++b", "((a++) + b)"),
        ("float[2][](a, b)[0]", "float<2><>(a, b)[0]"),
        ("a[b[0]].length() + v.length", "(length of a[b[0]] + v.length)"),
        ("f(void), g((a, b), c)", "(f(), g((a, b), c))"),
    ],
)
def test_operators_group_as_the_specification_says(text, expected):
    assert bracketed(expression(text)) == expected


@pytest.mark.parametrize(
    ("text", "value", "type"),
    [
        ("017", 15, "int"),
        ("0XfFu", 255, "uint"),
        ("0xFFFFFFFF", 2**32 - 1, "int"),
        ("7us", 7, "uint16_t"),
        ("5UL", 5, "uint64_t"),
        ("010.5", 10.5, "float"),
        ("25e-1F", 2.5, "float"),
        ("1.hf", 1.0, "float16_t"),
        (".5LF", 0.5, "double"),
        ("true", True, "bool"),
    ],
)
def test_literals_keep_their_value_and_type(text, value, type):
    literal = expression(text)
    assert (literal.value, literal.type) == (value, type)


def test_declarations_are_told_from_expressions_without_knowing_the_types():
    found = statements("S[2] a; a[2] = b; S(1); const S c = {1, {2},}; float sample; sample = 1;")
    assert [isinstance(node, syntax.VariableDeclaration) for node in found] == [1, 0, 0, 1, 1, 0]


def test_every_form_of_global_declaration_is_read():
    layout, default, block, struct, prototype, matrix = declarations("""
        precision highp float;;
        layout(local_size_x = 8) layout(LOCAL_SIZE_Y = 2) in;
        layout(std430, shared) buffer;
        layout(binding = 0) readonly buffer B { layout(offset = 4) int a, b[]; } items[2];
        const struct { int n; } one = {1};
        [[subgroup_uniform_control_flow]] float f(in const int, out float x[2]);
        shared coopmat<float16_t, gl_ScopeSubgroup, M * 2, 16, gl_MatrixUseA> tiles[4];
    """)
    assert [item.name for item in layout.qualifiers.layout] == ["local_size_x", "local_size_y"]
    assert list(default.qualifiers.words) == ["buffer"]
    assert (block.instance.name, block.members[0].declarators[1].dimensions) == ("items", [None])
    assert (struct.type.name, struct.declarators[0].name) == ("", "one")
    assert [parameter.name for parameter in prototype.parameters] == ["", "x"]
    assert bracketed(matrix.type.parameters[2]) == "(M * 2)"


def test_what_wgsl_lacks_is_read_so_that_it_can_go_unused():
    (prototype,) = declarations('spirv_instruction(extensions = ["SPV_x"], id = 5) int f(int a);')
    assert prototype.body is None
    made, declared = statements("coopmat<float, 3, 8, 8, 0>(1); coopmat<float, 3, 8, 8, 0> m;")
    assert (type(made), type(declared)) == (syntax.ExpressionStatement, syntax.VariableDeclaration)


def test_an_else_belongs_to_the_nearest_if():
    (outer,) = statements("if (a) if (b) x(); else y();")
    assert outer.otherwise is None
    assert outer.branches[0].body.statements[0].otherwise is not None


def test_long_chains_need_no_recursion():
    (chain,) = statements(" else ".join(f"if (a == {n}) b = {n};" for n in range(3000)))
    assert len(chain.branches) == 3000
    assert expression(" + ".join(["a"] * 1500)).operator == "+"
    assert isinstance(expression("a ? b : " * 1500 + "c"), syntax.ConditionalExpression)


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "(" * 5000 + "1" + ")" * 5000 + ";",
        "x = " + "f(" * 5000 + "1" + ")" * 5000 + ";",
        "x = " + "- " * 5000 + "1;",
        "x = " + "1 + " * 5000 + "1;",
        "x = v" + ".x" * 5000 + ";",
        "x = " + "(" * 50 + "1" + ("+1" * 100 + ")") * 50 + ";",
        "{" * 5000 + "}" * 5000,
        "if (a) " * 5000 + ";",
        "int x" + "[1]" * 5000 + ";",
        "int x = " + "{" * 5000 + "}" * 5000 + ";",
        "struct S { " * 5000,
        "coopmat<" * 5000,
    ],
    ids=lambda text: text[:12],
)
def test_nesting_past_the_limit_is_refused(text):
    with pytest.raises(TranslationError, match="the limit of"):
        statements(text)


def test_comments_and_blank_lines_stay_with_their_statements():
    (main,) = declarations("""
        void main() {
            // above
            int a = f(1, /* inside */ 2);  // beside


            /* one
             * two */
            if (a > 0) {  // opens
                a++;
                // closes
            }
        }""")
    first, second = main.body.statements
    assert first.comments == syntax.Comments(("// above", "// inside"), "// beside")
    assert second.comments.leading == ("", "// one", "// two")
    body = second.branches[0].body
    assert (body.statements[0].comments.leading, body.closing) == (("// opens",), ("// closes",))


def test_braces_that_only_hold_a_macro_together_leave_no_block():
    macros = "#define SET(x) { x = 1; }\n#define SWAP(x) { int t = x; }\n"
    store, swap = statements(macros + "// above\nSET(a);  // beside\nSWAP(a)")
    assert isinstance(store, syntax.ExpressionStatement)
    assert store.comments == syntax.Comments(("// above",), "// beside")
    assert isinstance(swap, syntax.CompoundStatement)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("int a = 1\nint b;", 10, "expected ';', found 'int'"),
        ("a = (1 + );", 10, "expected an expression, found ')'"),
        ("int if;", 5, "expected a name"),
        ("a = 09;", 5, "makes it octal"),
        ("a = 1f;", 5, "needs a point"),
        ("a = 4294967296;", 5, "does not fit"),
        ("a = b \u2212 c;", 7, "U+2212"),
        ("a = \\ \n1;", 5, "very last character"),
        ("else a = 1;", 1, "no 'if'"),
        ("switch (a) { a++; }", 14, "'case' or 'default'"),
        ("void g() {}", 7, "inside another"),
    ],
)
def test_a_syntax_error_points_at_its_place(text, column, cause):
    with pytest.raises(TranslationError) as caught:
        statements(text)
    assert cause in str(caught.value)
    assert (caught.value.line, caught.value.column) == (2, column)
