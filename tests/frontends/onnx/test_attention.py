"""Attention as exporters and onnxruntime's optimiser write it, against onnxruntime."""

import numpy as np
import onnx
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse

LOWEST = np.finfo(np.float32).min
QKV = "float[2, 2, 6, 8] q, float[2, 2, 6, 8] k, float[2, 2, 6, 8] v"
SCALED = """
    s = Constant<value_float = 0.6>()
    kt = Transpose<perm = [0, 1, 3, 2]>(k)
    qs = Mul(q, s)
    ks = Mul(kt, s)
    products = MatMul(qs, ks)
"""
CAUSAL = np.triu(np.full((6, 6), -np.inf, np.float32), 1)


def inputs_of(model):
    return [noise(*port.shape, seed=seed) for seed, port in enumerate(model.inputs)]


def operators(model, *inputs):
    return [row.operator for row in model.profile(*inputs)]


def saved(folder, text, opset=17, **weights):
    proto = parse(text, opset, **weights)
    proto.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    onnx.save(proto, folder / "model.onnx")
    return folder / "model.onnx"


SPELLINGS = {
    "guarded, with a row hidden": (
        f"""({QKV}) => (float[2, 2, 6, 8] y) {{ {SCALED}
            scores = Add(products, mask)
            p = Softmax<axis = -1>(scores)
            bad = IsNaN(p)
            zero = Constant<value_float = 0.0>()
            good = Where(bad, zero, p)
            y = MatMul(good, v) }}""",
        {"mask": np.triu(np.full((6, 6), -np.inf, np.float32))},
    ),
    "a constant causal mask": (
        f"""({QKV}) => (float[2, 2, 6, 8] y) {{ {SCALED}
            scores = Add(products, mask)
            p = Softmax<axis = -1>(scores)
            y = MatMul(p, v) }}""",
        {"mask": CAUSAL},
    ),
    "nearly causal": (
        f"""({QKV}) => (float[2, 2, 6, 8] y) {{ {SCALED}
            scores = Where(mask, products, fill)
            p = Softmax<axis = -1>(scores)
            y = MatMul(p, v) }}""",
        {"mask": np.tri(6, dtype=bool) | np.eye(6, k=4, dtype=bool), "fill": LOWEST},
    ),
    "heads in the batch, and a mask between reshapes": (
        """(float[4, 6, 8] q, float[4, 8, 5] kt, float[4, 5, 3] v, float[2, 1, 1, 5] mask)
            => (float[4, 6, 3] y) {
            products = MatMul(q, kt)
            by_heads = Reshape(products, apart)
            scores = Add(by_heads, mask)
            flat = Reshape(scores, together)
            p = Softmax<axis = -1>(flat)
            y = MatMul(p, v) }""",
        {"apart": np.array([2, 2, 6, 5]), "together": np.array([4, 6, 5])},
    ),
}


@pytest.mark.parametrize(("text", "weights"), SPELLINGS.values(), ids=SPELLINGS)
def test_spelled_out_attention_becomes_one_operator(tmp_path, device, text, weights):
    path = saved(tmp_path, text, **weights)
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, *inputs_of(model))
    assert (
        {"Attention"}
        <= set(operators(model, *inputs_of(model)))
        <= {"Attention", "Reshape", "Transpose"}
    )


def test_weights_that_are_an_output_too_are_kept(tmp_path, device):
    text = f"""({QKV}) => (float[2, 2, 6, 8] y, float[2, 2, 6, 6] p) {{ {SCALED}
        p = Softmax<axis = -1>(products)
        y = MatMul(p, v) }}"""
    path = saved(tmp_path, text)
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, *inputs_of(model))


def test_a_block_takes_one_product_for_its_queries_keys_and_values(tmp_path, device):
    projections = " ".join(f"{n}0 = MatMul(x, w{n}) {n} = Add({n}0, b{n})" for n in "qkv")
    text = f"""(float[2, 6, 16] x) => (float[2, 6, 16] y) {{ {projections}
        y = Attention<q_num_heads = 2, kv_num_heads = 2>(q, k, v) }}"""
    weights = {f"w{n}": noise(16, 16, seed=i) / 4 for i, n in enumerate("qkv")}
    biases = {f"b{n}": noise(16, seed=i) for i, n in enumerate("qkv")}
    path = saved(tmp_path, text, 23, **weights, **biases)
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, noise(2, 6, 16))
    assert operators(model, noise(2, 6, 16)) == ["MatMul", "Attention"]


def test_memory_is_linear_in_the_length(device):
    text = """(float[1, 1, N, 4] x) => (float[1, 1, N, 4] y) {
        y = Attention<is_causal = 1>(x, x, x) }"""
    x = noise(1, 1, 2048, 4)
    before = device.stats.dispatches
    y = wgconv.load(parse(text, 23), device=device, memory_budget=16 * x.nbytes)(x)
    assert device.stats.dispatches - before <= 2
    weights = np.exp(0.5 * x[0, 0] @ x[0, 0, -1])
    assert_close(y[0, 0, -1], weights @ x[0, 0] / weights.sum(), 1e-4)


def ints(*numbers):
    return np.array(numbers, np.int32)


TABLES = {"cos": np.cos(noise(12, 8)), "sin": np.sin(noise(12, 8))}
PACKED = {"w": noise(16, 48) / 4, "b": noise(48)}
GROUPED = "GroupQueryAttention<num_heads = 4, kv_num_heads = 2"

FUSED = {
    "Attention with ends and starts": (
        "float[2, 6, 16] x",
        "y = com.microsoft.Attention<num_heads = 2>(x, w, b, mask)",
        PACKED | {"mask": ints(6, 4, 1, 0)},
    ),
    "causal Attention with a past": (
        "float[2, 6, 16] x, float[2, 2, 2, 3, 8] past",
        "y, present = com.microsoft.Attention<num_heads = 2, unidirectional = 1>"
        "(x, w, b, mask, past)",
        PACKED | {"mask": ints([1] * 9, [1] * 7 + [0] * 2)},
    ),
    "MultiHeadAttention across two lengths": (
        "float[2, 6, 16] q, float[2, 5, 16] k, float[2, 5, 16] v, float[1, 2, 6, 5] bias",
        "y = com.microsoft.MultiHeadAttention<num_heads = 2, scale = 0.2>(q, k, v, b, mask, bias)",
        {"b": noise(48), "mask": ints(5, 3)},
    ),
    "causal MultiHeadAttention of one query on a cache": (
        "float[2, 1, 16] q, float[2, 2, 5, 8] k, float[2, 2, 5, 8] v",
        "y = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, v)",
        {},
    ),
    "GroupQueryAttention on a prompt": (
        "float[2, 6, 128] packed",
        f"y, pk, pv = com.microsoft.{GROUPED}, do_rotary = 1, local_window_size = 3>"
        '(packed, "", "", "", "", last, total, cos, sin)',
        TABLES | {"last": ints(5, 5), "total": np.int32(6)},
    ),
    "GroupQueryAttention on one token": (
        "float[2, 1, 64] q, float[2, 1, 32] k, float[2, 1, 32] v, "
        "float[2, 2, 5, 16] ok, float[2, 2, 5, 16] ov",
        f"y, pk, pv = com.microsoft.{GROUPED}, do_rotary = 1, rotary_interleaved = 1>"
        "(q, k, v, ok, ov, last, total, cos, sin)",
        TABLES | {"last": ints(5, 3), "total": np.int32(6)},
    ),
    "GroupQueryAttention in both directions": (
        "float[2, 6, 128] packed",
        f'y, pk, pv = com.microsoft.{GROUPED}, causal = 0>(packed, "", "", "", "", last, total)',
        {"last": ints(5, 5), "total": np.int32(6)},
    ),
    "GroupQueryAttention on padding that is longer than its window": (
        "float[2, 6, 128] packed",
        f"y, pk, pv = com.microsoft.{GROUPED}, local_window_size = 2>"
        '(packed, "", "", "", "", last, total)',
        {"last": ints(5, 1), "total": np.int32(6)},
    ),
    **{
        f"GroupQueryAttention on another layer's cache, {rotary}": (
            "float[1, 2, 64] q, float[1, 2, 7, 16] ok, float[1, 2, 7, 16] ov",
            f"y, pk, pv = com.microsoft.{GROUPED}, {rotary}>"
            "(q, none, none, ok, ov, last, total, cos, sin)",
            TABLES | {"none": noise(1, 0, 32), "last": ints(4), "total": np.int32(5)},
        )
        for rotary in ("do_rotary = 0", "do_rotary = 1")
    },
    "GroupQueryAttention on a prompt with positions": (
        "float[2, 3, 128] packed",
        f"y, pk, pv = com.microsoft.{GROUPED}, do_rotary = 1>"
        '(packed, "", "", "", "", last, total, cos, sin, ids)',
        TABLES | {"last": ints(2, 2), "total": np.int32(3), "ids": [[5, 2, 9], [1, 1, 7]]},
    ),
    "GroupQueryAttention on later tokens with positions": (
        "float[1, 3, 128] packed, float[1, 2, 2, 16] ok, float[1, 2, 2, 16] ov",
        f"y, pk, pv = com.microsoft.{GROUPED}, do_rotary = 1>"
        '(packed, "", "", ok, ov, last, total, cos, sin, ids)',
        TABLES | {"last": ints(4), "total": np.int32(5), "ids": [[5, 2, 9]]},
    ),
    "RotaryEmbedding from a first position": (
        "float[2, 6, 32] x",
        "y = com.microsoft.RotaryEmbedding(x, first, cos, sin)",
        TABLES | {"first": np.array([3])},
    ),
}


@pytest.mark.parametrize(("inputs", "node", "weights"), FUSED.values(), ids=FUSED)
def test_onnxruntimes_fused_operators_agree_with_it(tmp_path, device, inputs, node, weights):
    ranks = {"y": 3, "pk": 4, "pv": 4, "present": 5}
    names = node.split(" = ")[0].split(", ")
    outputs = ", ".join(f"float[{', '.join('?' * ranks[name])}] {name}" for name in names)
    path = saved(tmp_path, f"({inputs}) => ({outputs}) {{ {node} }}", **weights)
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, *inputs_of(model))


def test_grouped_attention_normalises_heads_before_it_turns_them(tmp_path, device):
    """onnxruntime does that only on GPUs."""
    node = f"y, pk, pv = com.microsoft.{GROUPED}, do_rotary = 1, qk_norm_epsilon = 0.1>"
    node += '(q, k, v, "", "", last, total, cos, sin, "", "", "", "", "", qw, kw)'
    ports = "(float[1, 6, 64] q, float[1, 6, 32] k, float[1, 6, 32] v) => (float[1, 6, 64] y)"
    q, k, v = noise(1, 6, 64), noise(1, 6, 32, seed=1), noise(1, 6, 32, seed=2)
    weights = TABLES | {
        "last": ints(5),
        "total": np.int32(6),
        "qw": q[0, 0, :16],
        "kw": k[0, 0, :16],
    }

    def normalised(x, weight):
        heads = x.reshape(6, -1, 16)
        return (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 0.1) * weight).reshape(x.shape)

    def run(node, *inputs):
        return wgconv.load(saved(tmp_path, f"{ports} {{ {node} }}", **weights), device=device)(
            *inputs
        )

    plain = node.replace("qw, kw", '"", ""')
    wanted = run(plain, normalised(q, weights["qw"]), normalised(k, weights["kw"]), v)
    assert_close(run(node, q, k, v), wanted, 1e-5)
    with pytest.raises(wgconv.ModelError, match="its input 12 is not supported"):
        run(node.replace('"", "", "", qw', 'qw, "", "", qw'))
