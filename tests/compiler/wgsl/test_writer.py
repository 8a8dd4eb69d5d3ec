"""The WGSL reads like the GLSL."""

import re

import pytest

import wgconv
from tools.pipelines import build_on_wgpu

HEAD = "#version 450\nlayout(binding = 0) buffer Data { float data[]; };\n"


def test_names_comments_and_loops_survive():
    source = """
        layout(push_constant) uniform Push {
            int width; // In floats.
        } p;
        // One invocation.
        layout(local_size_x = 1) in;
        void main() {
            int row = 2;

            // Sum one row.
            float total = 0;
            for (int i = 0; i < p.width; i++)
                total += data[row * p.width + i];
            data[0] = total; /* Done. */
        }"""
    wgsl = wgconv.translate(HEAD + source).wgsl
    assert "    width: i32, // In floats.\n" in wgsl
    assert wgsl.endswith("""
// One invocation.
@compute @workgroup_size(1)
fn main() {
    let row = 2i;

    // Sum one row.
    var total = 0.0f;
    for (var i = 0i; i < p.width; i++) {
        total += data[row * p.width + i];
    }
    data[0] = total; // Done.
}
""")


def test_a_name_changes_only_where_it_would_hide_what_is_needed(device):
    source = """
        float select = 2.0, step = 1.0;
        void main() {
            float type = data[0], type_ = data[1], mod_f32 = 3.0;
            data[0] = type < type_ ? select : mod(step, mod_f32);
        }"""
    shader = wgconv.translate(HEAD + source)
    names = re.findall(r"(?:var<private>|let) (\w+)", shader.wgsl)
    assert names == ["select_", "step", "type_", "type_2", "mod_f32"]
    build_on_wgpu(shader.wgsl, shader.interface.to_json())


@pytest.mark.parametrize(
    ("glsl", "wgsl"),
    [
        ("(a + (b * c)) - (a - b)", "a + b * c - (a - b)"),
        ("a + b << c | a & b", "((a + b) << u32(c)) | (a & b)"),
        ("a < b || b < c && c < a", "a < b || (b < c && c < a)"),
        ("- -a - -1", "-(-a) - -1"),
        ("any(bvec2(a < b, c > a))", "any(vec2<bool>((a < b), c > a))"),
    ],
)
def test_parentheses_stand_only_where_wgsl_needs_them(glsl, wgsl):
    source = f"int a, b, c; void main() {{ data[0] = float({glsl}); }}"
    assert f"data[0] = f32({wgsl});" in wgconv.translate(HEAD + source).wgsl


def test_each_seed_is_under_one_and_a_half_times_its_length(shared):
    seeds = list((shared / "seeds").glob("*.comp"))
    assert seeds
    for path in seeds:
        lines = len(wgconv.translate_file(path).wgsl.splitlines())
        assert lines < 1.5 * len(path.read_text().splitlines()), path.name
