"""The ONNX models that are measured, with random weights, and an input for each."""

import numpy as np
import onnx
import onnx.parser

from tools.benchmark import networks
from tools.benchmark.onnx_writer import to_onnx

NAMES = ("resnet50", "mobilenet_v2", "vit", "upscaler")
PATCH = 16

_BLOCK = """
    a{n} = LayerNormalization (x{n}, ones, norm{n})
    b{n} = MatMul (a{n}, qkv{n})                c{n} = Add (b{n}, qkv_bias{n})
    d{n} = Reshape (c{n}, by_head)              e{n} = Transpose <perm = [2, 0, 3, 1, 4]> (d{n})
    q{n} = Gather (e{n}, zero)  k{n} = Gather (e{n}, one)  v{n} = Gather (e{n}, two)
    f{n} = Transpose <perm = [0, 1, 3, 2]> (k{n})  g{n} = Mul (q{n}, scale)
    h{n} = MatMul (g{n}, f{n})                  i{n} = Softmax (h{n})
    j{n} = MatMul (i{n}, v{n})                  l{n} = Transpose <perm = [0, 2, 1, 3]> (j{n})
    m{n} = Reshape (l{n}, by_token)             o{n} = MatMul (m{n}, out{n})
    p{n} = Add (o{n}, out_bias{n})              r{n} = Add (x{n}, p{n})
    s{n} = LayerNormalization (r{n}, ones, second_norm{n})
    t{n} = MatMul (s{n}, up{n})                 u{n} = Add (t{n}, up_bias{n})
    w{n} = Gelu (u{n})                          y{n} = MatMul (w{n}, down{n})
    z{n} = Add (y{n}, down_bias{n})             x{next} = Add (r{n}, z{n})
"""
_VIT = """<ir_version: 9, opset_import: ["": 20]>
vit ({type}[1, 3, {side}, {side}] input) => ({type}[1, 1000] output) {{
    patches = Conv <strides = [{patch}, {patch}]> (input, embedding, embedding_bias)
    columns = Reshape (patches, by_channel)     rows = Transpose <perm = [0, 2, 1]> (columns)
    tokens = Concat <axis = 1> (first, rows)    x0 = Add (tokens, positions)
    {blocks}
    normed = LayerNormalization (x{depth}, ones, last_norm)
    summary = Gather <axis = 1> (normed, zero)  output = Gemm (summary, head)
}}"""


def build(name: str, dtype: type, small: bool) -> tuple[onnx.ModelProto, np.ndarray]:
    """A name may also be that of an ONNX file, in float32, with one input of a fixed shape."""
    if name.endswith(".onnx"):
        model = onnx.load(name)
        sizes = [axis.dim_value for axis in model.graph.input[0].type.tensor_type.shape.dim]
        return model, np.random.default_rng(0).random(sizes, np.float32)
    side = 32 if small else 224
    shape = (1, 3, 18, 32) if small else (1, 3, 360, 640)
    if name != "upscaler":
        shape = (1, 3, side, side)
    x = np.random.default_rng(0).random(shape, np.float32)
    if name == "vit":
        return vit(side, 32, 2, 2, dtype) if small else vit(side, 768, 12, 12, dtype), x
    return to_onnx(getattr(networks, name)(shape), dtype), x


def give_float32_ends(model: onnx.ModelProto) -> None:
    """Cast a float16 model's input and output, as converters do that keep the types of those."""
    graph, types = model.graph, onnx.TensorProto
    (source,), (result,) = graph.input, graph.output
    graph.node.insert(0, onnx.helper.make_node("Cast", ["x32"], [source.name], to=types.FLOAT16))
    graph.node.append(onnx.helper.make_node("Cast", [result.name], ["y32"], to=types.FLOAT))
    for port, name in ((source, "x32"), (result, "y32")):
        port.name, port.type.tensor_type.elem_type = name, types.FLOAT


def keep_first_element(model: onnx.ModelProto) -> None:
    """Let a model compute all of its output, and give only the first element."""
    graph, helper = model.graph, onnx.helper
    (result,) = graph.output
    sizes = result.type.tensor_type.shape.dim
    for name, value in (("starts", 0), ("ends", 1)):
        graph.initializer.append(onnx.numpy_helper.from_array(np.full(len(sizes), value), name))
    graph.node.append(helper.make_node("Slice", [result.name, "starts", "ends"], ["first_element"]))
    result.name = "first_element"
    for size in sizes:
        size.dim_value = 1


def vit(side: int, width: int, heads: int, depth: int, dtype: type) -> onnx.ModelProto:
    """A vision transformer. ViT-B/16 has a side of 224, a width of 768, and 12 heads and blocks."""
    random = np.random.default_rng(0)

    def normal(*shape: int, scale: float = 0.1) -> np.ndarray:
        return (random.standard_normal(shape, np.float32) * scale).astype(dtype)

    tokens = (side // PATCH) ** 2 + 1
    arrays = {
        "embedding": normal(width, 3, PATCH, PATCH, scale=0.03),
        "embedding_bias": normal(width),
        "first": normal(1, 1, width),
        "positions": normal(1, tokens, width),
        "ones": np.ones(width, dtype),
        "last_norm": normal(width),
        "head": normal(width, 1000),
        "scale": dtype((width // heads) ** -0.5),
        "by_channel": np.int64([1, width, tokens - 1]),
        "by_head": np.int64([1, tokens, 3, heads, width // heads]),
        "by_token": np.int64([1, tokens, width]),
        **{name: np.int64(index) for index, name in enumerate(("zero", "one", "two"))},
    }
    for n in range(depth):
        arrays |= {f"norm{n}": normal(width), f"second_norm{n}": normal(width)}
        for name, inputs, outputs in (("qkv", 1, 3), ("out", 1, 1), ("up", 1, 4), ("down", 4, 1)):
            rows, columns = inputs * width, outputs * width
            arrays[f"{name}{n}"] = normal(rows, columns, scale=rows**-0.5)
            arrays[f"{name}_bias{n}"] = normal(columns)
    blocks = "".join(_BLOCK.format(n=n, next=n + 1) for n in range(depth))
    kind = "float" if dtype is np.float32 else "float16"
    text = _VIT.format(type=kind, side=side, patch=PATCH, blocks=blocks, depth=depth)
    model = onnx.parser.parse_model(text)
    tensors = (onnx.numpy_helper.from_array(np.asarray(a), name) for name, a in arrays.items())
    model.graph.initializer.extend(tensors)
    return model
