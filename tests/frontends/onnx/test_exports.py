"""Graphs as exporters write them, compared with onnxruntime."""

import numpy as np
import onnx
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse, run_onnxruntime, save
from wgconv.execution import kernels


def ints(*values):
    return np.array(values, np.int64)


def test_shape_arithmetic_is_folded_for_each_input_shape(tmp_path, device):
    text = """(float[n, 3, h, w] x) => (float[?, ?, ?] y) {
        features = Conv <pads = [1, 1, 1, 1]> (x, filters)
        shape = Shape (features)
        narrow = Cast <to = 6> (shape)
        wide = Cast <to = 7> (narrow)
        two = Constant <value_int = 2> ()
        height = Gather (wide, two)
        half = Div (height, two)
        rows = Unsqueeze (half, zero)
        batch = Slice (wide, zero, one)
        rest = Constant <value_ints = [-1]> ()
        target = Concat <axis = 0> (batch, rows, rest)
        y = Reshape (features, target)
    }"""
    path = save(tmp_path, text, filters=noise(4, 3, 3, 3), zero=ints(0), one=ints(1))
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, noise(1, 3, 6, 5))
    assert_agrees(model, path, noise(2, 3, 8, 7))


def test_a_detectors_grid_is_made_on_the_host(tmp_path, device):
    text = """(float[1, 8, h, w] x) => (float[?, ?, ?] y) {
        shape = Shape (x)
        last = Constant <value_int = 3> ()
        width = Gather (shape, last)
        limit = Cast <to = 1> (width)
        start = Constant <value_float = 0.5> ()
        step = Constant <value_float = 1.0> ()
        columns = Range (start, limit, step)
        plane = Shape <start = 2> (x)
        rank = Shape (plane)
        ones = ConstantOfShape <value = int64[1] {1}> (rank)
        open = Equal (plane, minus_one)
        size = Where (open, ones, plane)
        grid = Expand (columns, size)
        flat = Reshape (grid, minus_one)
        rows = Reshape (x, by_rows)
        boxes, scores = Split <axis = 1> (rows, shares)
        moved = Add (boxes, flat)
        likely = Sigmoid (scores)
        y = Concat <axis = 1> (moved, likely)
    }"""
    path = save(tmp_path, text, minus_one=ints(-1), by_rows=ints(0, 0, -1), shares=ints(3, 5))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 8, 4, 5))


@pytest.mark.parametrize("height", [1, 3])
def test_a_branch_on_a_shape_is_chosen_on_the_host(height, tmp_path, device):
    text = """(float[1, 4, h, 5] x) => (float[] y) {
        height = Shape <start = 2, end = 3> (x)
        flat = Equal (height, one)
        y = If (flat) <
            then_branch = squeezed () => (float[] a) {
                axes = Constant <value_ints = [2]> ()
                a = Squeeze (x, axes)
            },
            else_branch = kept () => (float[] b) { b = Identity (x) }
        >
    }"""
    path = save(tmp_path, text, one=ints(1))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 4, height, 5))


def test_attributes_of_opset_9_mean_what_later_inputs_do(tmp_path, device):
    text = """(float[1, 4, 5, 6] x) => (float[] y) {
        a = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.5> (x)
        b = Slice <starts = [1, -5], ends = [100, -1], axes = [2, 3]> (a)
        c = Clip <min = -1.0, max = 1.25> (b)
        d = Upsample <mode = "linear"> (c, scales)
        e, f = Split <axis = 1, split = [1, 3]> (d)
        g = ReduceSum <axes = [1]> (f)
        h = Sum (e, g, e)
        i = Squeeze <axes = [1]> (h)
        j = Unsqueeze <axes = [0]> (i)
        y = Softmax <axis = 2> (j)
    }"""
    path = save(tmp_path, text, opset=9, scales=np.float32([1, 1, 2, 1.5]))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 4, 5, 6))


@pytest.mark.parametrize("scales", [(0.6, 0.7), (1.7, 1.1), (3, 1 / 3)])
@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (10, "Resize (x, scales)"),
        (13, 'Resize <nearest_mode = "round_prefer_ceil"> (x, "", scales)'),
        (
            13,
            """Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">
                      (x, "", scales)""",
        ),
    ],
)
def test_nearest_picks_onnxruntimes_pixels_at_inexact_scales(opset, node, scales, tmp_path, device):
    text = f"(float[1, 1, 20, 21] x) => (float[] y) {{ y = {node} }}"
    path = save(tmp_path, text, opset, scales=np.float32([1, 1, *scales]))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 1, 20, 21))


@pytest.mark.parametrize("mode", ["round_prefer_ceil", "round_prefer_floor"])
def test_nearest_finds_the_ties_that_an_inexact_ratio_misses(mode, tmp_path, device):
    node = f'Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "{mode}">'
    text = f'(float[1, 1, 7, 13] x) => (float[] y) {{ y = {node} (x, "", "", sizes) }}'
    path = save(tmp_path, text, sizes=[1, 1, 8, 74])
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 1, 7, 13))


@pytest.mark.parametrize(
    ("node", "shape", "weight"),
    [
        ("Conv <strides = [2], pads = [2, 1], dilations = [2], group = 2>", (2, 4, 11), (6, 2, 3)),
        ('Conv <strides = [2, 3], auto_pad = "SAME_UPPER">', (1, 3, 8, 8), (5, 3, 3, 4)),
        ('Conv <auto_pad = "VALID">', (1, 3, 8, 8), (5, 3, 3, 4)),
        (
            "ConvTranspose <strides = [2], pads = [1, 0], output_padding = [1]>",
            (1, 4, 5),
            (4, 3, 3),
        ),
        ('ConvTranspose <strides = [2, 2], auto_pad = "SAME_LOWER">', (1, 4, 5, 4), (4, 2, 3, 3)),
        ("ConvTranspose <strides = [2, 2], output_shape = [10, 8]>", (1, 4, 5, 4), (4, 2, 3, 3)),
        ("ConvTranspose <strides = [2, 2], group = 2>", (1, 4, 5, 4), (4, 3, 2, 2)),
        (
            "Conv <strides = [2, 1, 1], pads = [2, 0, 1, 1, 1, 0], group = 2>",
            (2, 4, 6, 4, 5),
            (6, 2, 3, 2, 2),
        ),
        (
            "ConvTranspose <strides = [3, 1, 2], dilations = [2, 1, 1], group = 2>",
            (2, 4, 3, 4, 5),
            (4, 3, 2, 2, 2),
        ),
        ("PRelu", (2, 5, 3, 3), (5, 1, 1)),
        ("PRelu", (2, 3, 3, 3), (3,)),
        ("PRelu", (2, 5, 3, 3), (1,)),
        ("Mul", (2, 1, 3, 1, 2, 3), (4, 1, 2, 1, 3)),
        ("MatMul", (2, 3, 4, 5), (5, 7)),
        ("LayerNormalization <axis = -2>", (2, 3, 4, 5), (4, 5)),
    ],
)
def test_layers_with_stored_weights_agree(node, shape, weight, tmp_path, device):
    text = f"(float{list(shape)} x) => (float[] y) {{ y = {node} (x, w) }}"
    path = save(tmp_path, text, w=noise(*weight))
    assert_agrees(wgconv.load(path, device=device), path, noise(*shape))


@pytest.mark.parametrize("pads", ["", "pads = [0, 0, 0, 0],", "pads = [1, 0, 1, 0],"])
def test_an_average_counts_padding_and_never_its_overhang(pads, tmp_path, device):
    text = f"""(float[1, 2, 5, 7] x) => (float[] y) {{
        y = AveragePool <kernel_shape = [2, 2], strides = [2, 2], {pads}
                         ceil_mode = 1, count_include_pad = 1> (x)
    }}"""
    path = save(tmp_path, text, opset=19)
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 2, 5, 7))


def test_assignments_to_slices_and_constant_masks_run_on_the_device(tmp_path, device):
    text = """(float[1, 3, 4] x, float[1, 2, 4] rows) => (float[] y) {
        changed = ScatterND (x, at, rows)
        y = Where (mask, changed, fill)
    }"""
    at, mask = np.array([[[0, 2], [0, 0]]]), np.array([True, False, True, True])
    path = save(tmp_path, text, at=at, mask=mask, fill=np.float32(-9))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 3, 4), noise(1, 2, 4))


def test_weights_may_be_computed_from_other_constants(tmp_path, device):
    text = """(float[1, 3, 6, 6] x) => (float[] y) {
        full = Cast <to = 1> (stored)
        filters = Transpose <perm = [3, 2, 0, 1]> (full)
        norm = ReduceL2 <axes = [1, 2, 3]> (filters)
        unit = Div (filters, norm)
        y = Conv (x, unit)
    }"""
    path = save(tmp_path, text, stored=noise(3, 3, 3, 4).astype(np.float16))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 3, 6, 6))


def test_integer_division_of_sizes_rounds_toward_zero(tmp_path, device):
    text = """(float[8] x) => (float[] y) {
        start = Div (minus_seven, two)
        y = Slice (x, start, end)
    }"""
    path = save(tmp_path, text, minus_seven=ints(-7), two=ints(2), end=ints(2**63 - 1))
    x = noise(8)
    np.testing.assert_array_equal(wgconv.load(path, device=device)(x), x[-3:])


def test_a_picture_of_bytes_may_be_moved_and_cast(tmp_path, device):
    text = """(uint8[1, h, w, 3] x) => (uint8[] y) {
        planes = Transpose <perm = [0, 3, 1, 2]> (x)
        real = Cast <to = 1> (planes)
        dim = Mul (real, factor)
        y = Cast <to = 2> (dim)
    }"""
    path = save(tmp_path, text, factor=np.float32(0.75))
    x = np.random.default_rng(0).integers(0, 256, (1, 4, 5, 3), np.uint8)
    np.testing.assert_array_equal(wgconv.load(path, device=device)(x), run_onnxruntime(path, x)[0])


def test_a_bidirectional_lstm_agrees(tmp_path, device):
    text = """(float[t, 2, 5] x) => (float[] y, float[] h, float[] c) {
        y, h, c = LSTM <hidden_size = 4, direction = "bidirectional"> (x, w, r, b, , first, first)
    }"""
    weights = {"w": noise(2, 16, 5), "r": noise(2, 16, 4), "b": noise(2, 32)}
    path = save(tmp_path, text, first=noise(2, 2, 4), **weights)
    assert_agrees(wgconv.load(path, device=device), path, noise(3, 2, 5))


@pytest.mark.parametrize("open_size", [{"dim_param": "n"}, {"dim_value": -1}, {"dim_value": 0}, {}])
def test_a_size_is_open_however_the_exporter_says_so(open_size, tmp_path, device):
    model = parse("(float[1, 3] x) => (float[1, 3] y) { y = Neg (x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].CopyFrom(
        onnx.TensorShapeProto.Dimension(**open_size)
    )
    onnx.save(model, tmp_path / "model.onnx")
    assert_close(wgconv.load(tmp_path / "model.onnx", device=device)(noise(5, 3)), -noise(5, 3))


def test_nodes_may_be_out_of_order_and_unused_ones_unsupported(tmp_path, device):
    text = """(float[3] x) => (float[3] y) {
        y = Neg (size)
        unused = Unheard (x)
        size = Abs (x)
    }"""
    assert_close(wgconv.load(save(tmp_path, text), device=device)(noise(3)), -abs(noise(3)))


def test_a_models_own_functions_are_expanded(tmp_path, device):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17, "own": 1]>
        model (float[3] x) => (float[3] y) { y = own.Twice (x) }
        <domain: "own", opset_import: ["": 17]>
        Twice (a) => (b) { b = Add (a, a) }
    """)
    onnx.save(model, tmp_path / "model.onnx")
    assert_close(wgconv.load(tmp_path / "model.onnx", device=device)(noise(3)), 2 * noise(3))


def test_inputs_go_by_name_and_outputs_come_as_a_dict(tmp_path, device):
    text = """(float[n, 3] a, float[n, 3] b) => (float[n, 3] less, int64[2] shape) {
        [subtract] less = Sub (a, b)
        shape = Shape (a)
    }"""
    model = wgconv.load(save(tmp_path, text), device=device)
    result = model(b=noise(2, 3), a=noise(2, 3, seed=1))
    assert_close(result["less"], noise(2, 3, seed=1) - noise(2, 3))
    assert result["shape"].tolist() == [2, 3]
    assert "Sub subtract: a, b -> less" in str(model)


def test_each_value_of_a_shape_input_gets_its_own_plan(tmp_path, device):
    text = "(float[6] x, int64[2] shape) => (float[] y) { y = Reshape (x, shape) }"
    model = wgconv.load(save(tmp_path, text), device=device)
    assert [model(noise(6), ints(rows, -1)).shape for rows in (2, 3)] == [(2, 3), (3, 2)]


def test_folded_weights_are_shared_between_input_shapes(tmp_path):
    text = """(float[n, 600] x) => (float[] y) {
        turned = Transpose (w)
        y = MatMul (x, turned)
    }"""
    device, weight = wgconv.Device(), noise(600, 600)
    model = wgconv.load(save(tmp_path, text, w=weight), device=device)
    model(noise(2, 600))
    before = device.stats.bytes_allocated
    model(noise(3, 600))
    assert device.stats.bytes_allocated - before < weight.nbytes / 10


def test_normalising_in_fp16_bears_values_whose_squares_would_overflow(tmp_path, device):
    text = "(float[2, 3, 16] x) => (float[] y) { y = RMSNormalization (x, scale) }"
    path = save(tmp_path, text, opset=23, scale=noise(16))
    assert_agrees(wgconv.load(path, "fp16", device), path, 900 * noise(2, 3, 16), tolerance=2e-3)


@pytest.mark.parametrize(
    ("square", "axis", "size"),
    [("Pow (d, two)", -1, 900), ("Mul (d, d)", -1, 900), ("Mul (d, d)", 1, 1)],
)
def test_a_spelled_out_layer_norm_is_one_in_fp16_too(square, axis, size, tmp_path, device):
    """With a variance along another axis than the mean it is something else, and must stay so."""
    text = f"""(float[2, 3, 16] x) => (float[] y) {{
        mean = ReduceMean <axes = [-1]> (x)
        d = Sub (x, mean)
        squares = {square}
        variance = ReduceMean <axes = [{axis}]> (squares)
        shifted = Add (variance, epsilon)
        deviation = Sqrt (shifted)
        y = Div (d, deviation)
    }}"""
    path = save(tmp_path, text, 13, two=np.float32(2), epsilon=np.float32(0.1))
    assert_agrees(wgconv.load(path, "fp16", device), path, size * noise(2, 3, 16), tolerance=2e-3)


ATAN2 = """
    slope = Div (y, x)
    right = Atan (slope)
    above = Greater (y, zero)
    up = Add (right, pi)
    down = Sub (right, pi)
    left = Where (above, up, down)
    behind = Less (x, zero)
    angle = Where (behind, left, right)
"""
ANGLES = {"zero": np.float32(0), "pi": np.float32(np.pi)}


def test_an_exported_atan2_is_zero_at_the_origin_as_in_pytorch(tmp_path, device):
    path = save(tmp_path, f"(float[n] y, float[n] x) => (float[n] angle) {{ {ATAN2} }}", **ANGLES)
    y, x = np.float32([[0, 1, 1, -1, -2, 3], [0, 2, -2, -2, 1, 0]])
    assert_close(wgconv.load(path, device=device)(y, x), np.arctan2(y, x))


def test_the_phase_of_a_real_bin_is_pytorchs(tmp_path, device):
    text = f"""(float[1, n] signal) => (float[1, t, 11] angle) {{
        spectrum = STFT (signal, size, "", size)
        x = Gather <axis = 3> (spectrum, real)
        y = Gather <axis = 3> (spectrum, imaginary)
        {ATAN2}
    }}"""
    path = save(tmp_path, text, size=20, real=0, imaginary=1, **ANGLES)
    frames = noise(1, 9, 20)
    frames[0, 0] = 0
    wanted = np.angle(np.fft.rfft(frames.astype(float)))
    assert (wanted[..., [0, -1]] == np.pi).any(1).all()
    assert_close(wgconv.load(path, device=device)(frames.reshape(1, -1)), wanted)


def test_a_new_length_of_tokens_needs_no_new_kernel(tmp_path, device, monkeypatch):
    text = """(int64[1, n] ids, int64[1, n] mask) => (float[1, n, 8] y, float[1, n] bias) {
        y = Gather (table, ids)
        seen = Cast <to = 1> (mask)
        bias = Log (seen)
    }"""
    path = save(tmp_path, text, table=noise(50, 8))
    model, variants, kernel = wgconv.load(path, device=device), set(), kernels.kernel
    monkeypatch.setattr(kernels, "kernel", lambda *key: variants.add(str(key)) or kernel(*key))
    counts = set()
    for length in (8, 9, 32, 3):
        assert_agrees(model, path, np.arange(length)[None], np.ones((1, length), np.int64))
        counts.add(len(variants))
    assert len(counts) == 1


def test_like_nodes_on_constants_are_folded_by_their_own_attributes(tmp_path, device):
    text = """(float[a, b] x) => (int64[1] rows, int64[1] columns, int64[1] again) {
        size = Shape (x)
        rows = ReduceMin (size)
        columns = ReduceMax (size)
        scalar = ReduceMin <keepdims = 0> (size)
        again = Unsqueeze (scalar, first)
    }"""
    path = save(tmp_path, text, first=ints(0))
    assert_agrees(wgconv.load(path, device=device), path, noise(2, 5))


def test_in_fp16_a_text_that_is_all_padding_gives_no_nan(tmp_path, device):
    text = """(float[2, 4, 8] x, int64[2, 1, 4] mask) => (float[2, 4, 8] y, float[2, 4, 8] z) {
        seen = Cast <to = 1> (mask)
        hidden = Sub (one, seen)
        bias = Mul (hidden, lowest)
        keys = Transpose <perm = [0, 2, 1]> (x)
        s = MatMul (x, keys)
        biased = Add (s, bias)
        p = Softmax (biased)
        y = MatMul (p, x)
        t = MatMul (y, keys)
        again = Add (t, bias)
        q = Softmax (again)
        z = MatMul (q, y)
    }"""
    path = save(tmp_path, text, one=np.float32(1), lowest=np.finfo(np.float32).min)
    x, mask = noise(2, 4, 8) / 2, np.int64([[[1, 1, 1, 0]], [[0, 0, 0, 0]]])
    assert_agrees(wgconv.load(path, "fp16", device), path, x, mask, tolerance=5e-3)
