import subprocess
import sys

import numpy as np
import onnx
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse, save
from wgconv.builder import Builder

ADD = "(float[300] x) => (float[300] y) { y = Add (x, w) }"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def refusal(path):
    with pytest.raises(wgconv.ModelError) as caught:
        wgconv.load(path)
    return str(caught.value)


def with_external_data(folder, location="weights.data"):
    model = parse(ADD, w=noise(300))
    tensor = model.graph.initializer[0]
    (folder / location).write_bytes(bytes(8) + tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, "placeholder", 8, len(tensor.raw_data))
    tensor.external_data[0].value = str(location)
    tensor.ClearField("raw_data")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_everything_unsupported_is_named_at_once_with_its_node(tmp_path):
    text = """(int64[n] ids, float[9, 3, 4, 4] table) => (float[] y, float[] more) {
        x = Gather (table, ids)
        [first] a = Unheard (x)
        [second] b = Pad <mode = "mirror", colour = 2> (a, pads)
        [third] c = Conv <kernel_shape = [1, 1, 1, 1]> (b, w)
        [fourth] d, more = Relu (c)
        [fifth] y = vendor.Relu (d)
    }"""
    message = refusal(save(tmp_path, text, pads=np.zeros(8, int), w=noise(1, 3, 1, 1, 1)))
    for expected in (
        "Unheard node 'first': the operator is not supported",
        "Pad node 'second': the attribute mode='mirror' is not supported; the attribute colour",
        "Conv node 'third': a kernel of 4 axes",
        "Relu node 'fourth': its output 2 is not supported",
        "Relu node 'fifth': the operator of the domain vendor is not supported",
        "load(outputs=[...])",
        "load(operators={...})",
    ):
        assert expected in message


def test_nodes_with_one_fault_share_a_line_that_counts_them(tmp_path):
    chain = " ".join(f"x{i + 1} = Unheard (x{i})" for i in range(30))
    message = refusal(save(tmp_path, f"(float[3] x0) => (float[3] x30) {{ {chain} }}"))
    assert message.count("Unheard") == 1
    assert "Unheard node giving 'x1' (the first of 30)" in message


def test_a_bug_in_an_operator_is_not_blamed_on_the_input(tmp_path, device, monkeypatch):
    model = wgconv.load(
        save(tmp_path, "(float[n] x) => (float[n] y) { y = Relu (x) }"), device=device
    )
    monkeypatch.setattr(Builder, "apply", lambda *arguments: [][0])
    with pytest.raises(wgconv.ModelError, match="a bug in wgconv") as caught:
        model(noise(3))
    assert isinstance(caught.value.__cause__, IndexError)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(optional(float[3]) x) => (bool y) { y = OptionalHasElement (x) }", "not a tensor"),
        ("(float[3] x) => (int64 y) { y = SequenceLength (x) }", "a tensor and a sequence"),
        ("(float[3] x) => (float[3] x) { x = Relu (x) }", "which is there already"),
        ("(string[3] x) => (string[3] y) { y = Identity (x) }", "element type string"),
        ("(float[3] x) => (float[3] y) { y = Cast <to = 8> (x) }", "casting to string"),
        ("(float[3] x) => (float[3] y) { y = Add (x, z) }", "gives its input 'z'"),
        ("(float[3] x) => (float[3] y) { y = Add (x, y) }", "a cycle"),
        ("(float[3] x) => (float[3] z) { y = Relu (x) }", "nothing gives the output 'z'"),
        ("(float[3] x) => (float[3] y) { y = Abs (x) y = Neg (x) }", "2 nodes give 'y'"),
        (
            """(float[n, 1, w] x) => (float[] y) <float[1, 1, 1] k = {1}, float[2] b = {1, 2}>
               { y = Conv (x, k, b) }""",
            "expected a bias of shape (1,)",
        ),
        ("(float[3] x) => (float[3] y) { y = Add (x) }", "it lacks b"),
        ("(float[3] x) => (float[3] y) { y = Concat (x, x) }", "it lacks axis"),
        ('(float[3] x) => (float[3] y) { y = Elu <alpha = "a"> (x) }', "wrong type"),
        ("(float[3] x) => (float[3] y) { y = Softmax <axis = 4> (x) }", "no axis 4"),
        ("(float[2, 3] x) => (float[] y) { y = MatMul (x, x) }", "MatMul node giving 'y'"),
        ("(float[n, 1, 1, 1, 1, 1, 1, 1, 2] x) => (float[] y) { y = Relu (x) }", "rank 9"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_at_load(text, expected, tmp_path):
    assert expected in refusal(save(tmp_path, text))


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Conv <kernel_shape = [1, 2, 2]> (x, x)",
        "s = Shape (x)  big = Mul (s, s)  ones = ConstantOfShape (big)  y = Cos (ones)",
    ],
)
def test_nothing_is_refused_for_a_size_that_was_only_guessed(nodes, tmp_path, device):
    path = save(tmp_path, f"(float[n, c, d, h, w] x) => (float[?, ?, ?, ?, ?] y) {{ {nodes} }}")
    assert_agrees(wgconv.load(path, device=device), path, noise(2, 3, 1, 2, 2))


def test_what_is_unsupported_inside_a_branch_is_named(tmp_path):
    text = """(float[3] x) => (float[] y) {
        y = If (yes) <
            then_branch = first () => (float[] a) { [inner] a = Unheard (x) },
            else_branch = second () => (float[] b) { b = Identity (x) }
        >
    }"""
    assert "Unheard node 'inner'" in refusal(save(tmp_path, text, yes=True))


def test_an_input_that_does_not_fit_names_the_node(tmp_path, device):
    text = "(float[n, m] x) => (float[] y) { [head] y = MatMul (x, w) }"
    model = wgconv.load(save(tmp_path, text, w=noise(3, 2)), device=device)
    with pytest.raises(ValueError, match=r"x of shape \(1, 4\): MatMul node 'head'"):
        model(noise(1, 4))


def test_control_characters_in_names_are_escaped(tmp_path):
    model = parse("(float[3] x) => (float[3] y) { y = Relu (x) }")
    model.graph.node[0].op_type = "\x1b[2J"
    onnx.save(model, tmp_path / "model.onnx")
    assert "\\x1b[2J" in refusal(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, "is missing"),
        (b"", "is empty"),
        (LFS_POINTER.encode(), "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (parse(ADD, w=noise(300)).SerializeToString()[:500], "truncated"),
    ],
    ids=["missing", "empty", "pointer", "page", "truncated"],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(content, expected, tmp_path):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    assert str(path) in refusal(path)
    assert expected in refusal(path)


def test_other_kinds_of_file_and_old_opsets_are_refused(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"PK")
    assert "expected an .onnx or .mnn file" in refusal(tmp_path / "model.pt")
    assert "not a file" in refusal(tmp_path)
    assert "opset 6" in refusal(save(tmp_path, ADD, opset=6, w=noise(300)))


def test_a_declared_size_is_checked_against_the_file(tmp_path):
    model = parse(ADD, w=noise(300))
    model.graph.initializer[0].dims[:] = [1 << 40]
    onnx.save(model, tmp_path / "model.onnx")
    assert "does not have the size of its shape" in refusal(tmp_path / "model.onnx")


def test_a_huge_computed_constant_is_refused_before_it_is_made(tmp_path):
    text = "(float[n] x) => (float[] y) { zeros = ConstantOfShape (size) y = Add (zeros, zeros) }"
    assert "beyond" in refusal(save(tmp_path, text, size=np.array([1 << 20, 1 << 20])))


def test_external_data_is_read(tmp_path, device):
    model = wgconv.load(with_external_data(tmp_path), device=device)
    assert_close(model(noise(300, seed=1)), noise(300, seed=1) + noise(300))


def test_external_data_may_be_linked_together_with_its_model(tmp_path):
    (tmp_path / "blobs").mkdir()
    with_external_data(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights.data"):
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    assert wgconv.load(tmp_path / "snapshot/model.onnx").inputs[0].name == "x"


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_external_data_outside_the_folder_is_refused(way, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    location = {"parent": "../w.data", "absolute": tmp_path / "w.data", "link": "link/w.data"}[way]
    assert "outside the model's folder" in refusal(with_external_data(folder, location))


def test_damaged_external_data_is_named(tmp_path):
    path, data = with_external_data(tmp_path), tmp_path / "weights.data"
    data.write_bytes(data.read_bytes()[:-1])
    assert f"{data} is truncated" in refusal(path)
    data.write_text(LFS_POINTER)
    assert f"{data} is a Git LFS pointer" in refusal(path)
    data.unlink()
    assert f"{data} is missing" in refusal(path)


def test_a_damaged_file_only_ever_raises_model_error(tmp_path):
    text = """(float[1, 2, 4, 4] x) => (float[] y) {
        a = Conv <pads = [1, 1, 1, 1], strides = [1, 1], group = 1> (x, w)
        b = MaxPool <kernel_shape = [2, 2], auto_pad = "SAME_UPPER"> (a)
        scales = Constant <value = float[4] {1, 1, 2, 2}> ()
        c = Resize <mode = "linear"> (b, , scales)
        shape = Shape (c)
        d = Reshape (c, shape)
        e, f = Split <axis = 1> (d)
        y = Concat <axis = 2> (e, f)
    }"""
    clean = parse(text, w=noise(2, 2, 1, 1)).SerializeToString()
    random, refused = np.random.default_rng(0), 0
    for _ in range(400):
        data = bytearray(clean)
        data[random.integers(len(data))] = random.choice([0, 1, 2, 7, 127, random.integers(256)])
        (tmp_path / "model.onnx").write_bytes(data)
        try:
            wgconv.load(tmp_path / "model.onnx")
        except wgconv.ModelError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("name", [b"batch", b"image", b"inner", b"weight", b"author"])
def test_a_name_that_is_not_utf8_is_escaped(name, tmp_path, device):
    text = "(float[batch, 3] image) => (float[] y) { inner = Add (image, weight) y = Neg (inner) }"
    proto = parse(text, weight=noise(3))
    onnx.helper.set_model_props(proto, {"author": "author"})
    model = wgconv.load(proto.SerializeToString().replace(name, b"\xe4" + name[1:]), device=device)
    assert_close(model(noise(2, 3)), -noise(2, 3) - noise(3))
    assert "\\xe4" + name[1:].decode() in f"{model} {model.metadata}"


def test_without_onnx_the_error_says_what_to_install(tmp_path):
    script = "import sys, wgconv; sys.modules['onnx'] = None; wgconv.load(sys.argv[1])"
    command = [sys.executable, "-c", script, save(tmp_path, ADD, w=noise(300))]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "ModelError: this needs the extra 'onnx': pip install \"onnx" in result.stderr


def test_a_sparse_initializer_is_named(tmp_path):
    model = parse("(float[3] x) => (float[3] y) { y = Add (x, w) }")
    model.graph.sparse_initializer.add().values.name = "w"
    onnx.save(model, tmp_path / "model.onnx")
    assert "'w': a sparse initializer" in refusal(tmp_path / "model.onnx")
