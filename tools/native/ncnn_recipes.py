"""Recipes for ncnn's shaders, today's and those of 2020. No size is a multiple of a workgroup."""

from dataclasses import replace
from typing import Any

from tools.native.recipe import Recipe


def shapes(source: tuple[int, ...], result: tuple[int, ...], **more: Any) -> dict[str, Any]:
    """The width, height and (packed) channels of the input and the output, in ncnn's names."""
    values = dict(more)
    for prefix, (w, h, c) in (("", source), ("out", result)):
        sizes = {"dims": 3, "w": w, "h": h, "d": 1, "c": c, "cstep": (w * h + 7) // 8 * 8}
        values = {prefix + name: size for name, size in sizes.items()} | values
    return values


BOTH = "ncnn ncnn2020"
IMAGES = {"NCNN_image_shader": "1"}
TILED = {"NCNN_shader_local_memory": "1"}
LEAKY: dict[str, Any] = {"bias_term": 1, "activation_type": 2, "activation_param_0": 0.1}
WINDOW: dict[str, Any] = {"kernel_w": 3, "kernel_h": 2, "stride_w": 2, "stride_h": 1} | LEAKY
WINDOW |= {"dilation_w": 1, "dilation_h": 2}
PACK4 = {"elempack": 4, "out_elempack": 4, "num_input": 12, "num_output": 16}
PACK1 = {"elempack": 1, "out_elempack": 1, "num_input": 11, "num_output": 15, "outcstep": 4 * 56}
CONV = shapes((13, 11, 3), (6, 9, 4), **WINDOW)
DECONV = shapes((6, 9, 3), (13, 11, 4), **WINDOW)
DEPTHWISE = shapes((13, 11, 4), (6, 9, 4), **WINDOW, group=4) | {"activation_type": 4}
SAME = shapes((13, 11, 6), (13, 11, 6))
WINOGRAD = shapes((14, 10, 3), (12, 8, 3), **LEAKY, block_x=3, block_y=2)
POOL = shapes((15, 13, 3), (7, 6, 3), kernel_w=3, kernel_h=3, stride_w=2, stride_h=2)
POOL |= {"pad_left": 1, "pad_top": 1, "pad_right": 1, "pad_bottom": 1, "wtailpad": 0, "htailpad": 0}
POSITIVE = dict.fromkeys(("var", "sqsum", "square", "sum_workspace", "rms"), (0.1, 2.0))
ACCUMULATORS = {"bottom": (-90, 90)}
QUANTIZED = {"c": 5, "in_stride": 37, "out_stride": 40, "scale_data_size": 5, "bias_data_size": 5}
GEMM: dict[str, Any] = {"M": 37, "N": 45, "K": 29, "alpha": 0.5, "beta": 2.0, "broadcast_type_C": 4}
GEMM |= {"A_dims": 2, "B_dims": 2, "outdims": 2, "A_hstep": 29, "B_hstep": 48, "outhstep": 45}
GEMM |= {"A_elempack": 1, "B_elempack": 1, "out_elempack": 1}
ATTENTION: dict[str, Any] = {"M": 12, "N": 8, "K": 20, "B": 3, "attn_mask": 1, "attn_mask_dims": 2}
ATTENTION |= {"scale": 0.25, "num_heads_per_group": 1, "transB": 1}
ATTENTION |= dict.fromkeys(("A_cstep", "B_cstep", "out_cstep", "mask_cstep"), 256)
REDUCTION: dict[str, Any] = {
    "in_w": 31,
    "in_h": 19,
    "in_d": 1,
    "in_c": 12,
    "in_cstep": 592,
    "in_dims": 3,
}
REDUCTION |= {"out_w": 12, "out_h": 1, "out_d": 1, "out_c": 1, "out_dims": 1, "out_cstep": 12}
REDUCTION |= {"reduce_w": 1, "reduce_h": 1, "reduce_d": 0, "reduce_c": 0, "coeff": 0.5}
REDUCTION |= {"map_out_w": 0, "map_out_h": -1, "map_out_d": -1, "map_out_c": -1}
ROW: dict[str, Any] = {"threads": (256, 1, 1), "local_size": (64, 1, 1)}
TILES: dict[str, Any] = {"threads": (16, 16, 1), "local_size": (8, 8, 1)}

_BUFFER_RECIPES = [
    Recipe("convolution", "ncnn", "convolution_packed", CONV | PACK4),
    Recipe("convolution", "ncnn", "convolution_packed", CONV | PACK1 | {"activation_type": 5}),
    Recipe("convolution", "ncnn", "convolution_packed_gemm", CONV | PACK4, **TILES, defines=TILED),
    Recipe("convolution", "ncnn", "convolution_packed_gemm", CONV | PACK1, **TILES),
    Recipe(
        "convolution",
        "ncnn",
        "convolution_packed_1x1s1d1",
        shapes((12, 4, 11), (12, 4, 4), **LEAKY, **PACK4, size=12, outcstep_native=48),
        **TILES,
        defines=TILED,
    ),
    Recipe(
        "convolution",
        "ncnn",
        "convolution_packed_int8 convolutiondepthwise_*int8",
        DEPTHWISE | PACK4 | {"activation_type": 1, "num_output_g": 4, "num_input": 16},
        ranges={"descales": (1e-5, 1e-4)},
    ),
    Recipe(
        "convolution",
        "ncnn",
        "convolution1d_packed",
        shapes((25, 3, 1), (12, 4, 1), **WINDOW, **PACK4),
        **TILES,
    ),
    Recipe("convolution", "ncnn", "deconvolution_packed", DECONV | PACK4),
    Recipe("convolution", "ncnn", "deconvolution*_col2im", DECONV),
    Recipe("convolution", "ncnn2020", "convolution convolution_pack? convolution_pack?to?", CONV),
    Recipe("convolution", "ncnn2020", "deconvolution deconvolution_pack*", DECONV),
    Recipe(
        "convolution", "ncnn2020", "convolution*_1x1s1d1", shapes((8, 6, 5), (8, 6, 4), **LEAKY)
    ),
    Recipe("convolution", BOTH, "convolutiondepthwise convolutiondepthwise_pack?", DEPTHWISE),
    Recipe(
        "convolution",
        BOTH,
        "convolutiondepthwise_group convolutiondepthwise_group_pack[148] *depthwise_group_pack4to1",
        DEPTHWISE | {"group": 2, "activation_type": 3, "activation_param_1": 0.9},
    ),
    Recipe(
        "convolution",
        BOTH,
        "deconvolutiondepthwise deconvolutiondepthwise_pack?",
        DECONV | {"c": 4, "group": 4},
    ),
    Recipe("convolution", BOTH, "*_transform_input", WINOGRAD),
    Recipe("convolution", BOTH, "*_transform_output", WINOGRAD),
    Recipe(
        "convolution",
        "ncnn",
        "convolution*_3x3s1d1_winograd_gemm",
        {"batch": 4, "c": 11, "outc": 5, "cstep": 28, "outw": 28, "outcstep": 28},
        threads=(8, 8, 4),
        local_size=(8, 8, 1),
        defines=TILED,
    ),
    Recipe("convolution", "ncnn2020", "*winograd23_gemm", shapes((16, 8, 5), (16, 8, 3))),
    Recipe("matrix product", "ncnn", "gemm", GEMM, **TILES, defines=TILED),
    Recipe("matrix product", "ncnn", "gemm", GEMM | {"transB": 1, "B_hstep": 29}, **TILES),
    Recipe("matrix product", "ncnn", "sdpa_cross", ATTENTION, (8, 8, 3), (8, 8, 1), TILED),
    Recipe("matrix product", "ncnn", "multiheadattention_*", ATTENTION),
    Recipe(
        "matrix product",
        BOTH,
        "innerproduct innerproduct_pack*",
        shapes((23, 1, 1), (14, 1, 1), **LEAKY, dims=1, outdims=1),
    ),
    Recipe("pooling", BOTH, "pooling pooling_pack?", POOL | {"pooling_type": 0}),
    Recipe("pooling", BOTH, "pooling pooling_pack4", POOL | {"pooling_type": 1}),
    Recipe("pooling", "ncnn", "pooling_adaptive*", shapes((15, 13, 3), (4, 5, 3), pooling_type=1)),
    Recipe("pooling", "ncnn", "pooling_global_*", shapes((29, 2, 14), (8, 1, 14), size=58)),
    Recipe(
        "pooling", "ncnn2020", "pooling_global*", shapes((7, 5, 14), (14, 1, 1), pooling_type=1)
    ),
    *(
        Recipe("reduction", "ncnn", "reduction", REDUCTION | {"op": op}, (256, 12, 1), (256, 1, 1))
        for op in (0, 2, 4)
    ),
    Recipe(
        "reduction",
        BOTH,
        "instancenorm_reduce_sum4* layernorm_reduce_sum4* groupnorm_reduce_sum4*",
        shapes((29, 1, 6), (8, 1, 6)),
    ),
    Recipe(
        "reduction",
        BOTH,
        "normalize_reduce_sum4*",
        shapes((29, 1, 6), (8, 1, 6), across_spatial=1, across_channel=0),
    ),
    Recipe(
        "reduction",
        BOTH,
        "instancenorm_reduce_mean* groupnorm_reduce_mean* layernorm_reduce_mean*",
        shapes((3, 1, 14), (1, 1, 1), area=12.0, group=14, channels_g=1, group_size=12.0),
    ),
    Recipe("normalisation", BOTH, "batchnorm* instancenorm_norm* groupnorm_norm*", SAME),
    Recipe(
        "normalisation",
        BOTH,
        "*norm_sub_mean_square* rmsnorm_square* layernorm_norm* rmsnorm_norm*",
        SAME | {"channels_g": 2, "affine": 1, "affine_size": 13},
    ),
    Recipe(
        "normalisation",
        BOTH,
        "*norm_coeffs*",
        {"eps": 1e-3, "affine": 1, "channels_g": 2, "w": 14, "c": 5, "channels": 5}
        | {"num_groups_per_channel": 11},
        ranges=POSITIVE,
    ),
    Recipe(
        "normalisation",
        BOTH,
        "normalize_norm*",
        SAME | {"across_spatial": 1, "across_channel": 0, "scale_term": 1},
    ),
    Recipe(
        "normalisation",
        BOTH,
        "lrn_norm lrn_norm_across* lrn_square_pad lrn_square_pad_across*",
        SAME | {"local_size": 3, "alpha": 0.5, "beta": 0.75, "bias_constant": 1.0, "pad_head": 1},
        ranges=POSITIVE,
    ),
    *(
        Recipe("softmax", BOTH, "softmax_*", shapes((13, 11, 6), kept, axis=axis), ranges=POSITIVE)
        for axis, kept in ((0, (13, 11, 1)), (2, (11, 6, 1)))
    ),
    Recipe(
        "packing",
        "ncnn",
        "packing packing_pack?to?",
        {"cast_type_from": 1, "cast_type_to": 2, "n": 14, "c": 5, "stride": 16},
        **TILES,
    ),
    Recipe(
        "packing",
        "ncnn",
        "packing*_int8",
        {"cast_type_from": 4, "cast_type_to": 4, "n": 14, "c": 5, "stride": 16},
        **TILES,
    ),
    Recipe("packing", "ncnn2020", "packing packing_pack? packing_pack?to?", SAME),
    Recipe("packing", BOTH, "cast_*", SAME),
    Recipe(
        "packing",
        "ncnn",
        "quantize*",
        QUANTIZED,
        **ROW,
        ranges={"scale": (20, 200)},
    ),
    Recipe(
        "packing",
        "ncnn",
        "dequantize* requantize*",
        QUANTIZED | {"scale_in_data_size": 5, "scale_out_data_size": 5},
        **ROW,
        ranges=ACCUMULATORS,
    ),
    Recipe(
        "other",
        BOTH,
        "interp interp_pack?",
        shapes((7, 5, 3), (15, 11, 3), resize_type=2, scale_x=7 / 15, scale_y=5 / 11),
    ),
    Recipe(
        "other",
        BOTH,
        "interp_bicubic interp_bicubic_pack?",
        shapes((9, 9, 3), (15, 11, 3)),
        ranges={"ofs": (1, 6)},
    ),
    Recipe(
        "other",
        BOTH,
        "padding padding_pack? padding_int8",
        shapes((9, 7, 3), (14, 10, 3), type=2, left=2, top=1, front=0),
    ),
    Recipe(
        "other",
        "ncnn",
        "erf gelu mish softplus swish tanh selu",
        {"n": 201, "alpha": 1.7, "lambda": 1.1},
        **ROW,
    ),
    *(
        Recipe("other", "ncnn", "unaryop", {"n": 201, "op_type": op}, **ROW)
        for op in (7, 11, 12, 14)
    ),
]

# In 2020 the same files also built for images.
RECIPES = _BUFFER_RECIPES + [
    replace(recipe, sets="ncnn2020", defines=IMAGES)
    for recipe in _BUFFER_RECIPES
    if "ncnn2020" in recipe.sets and recipe.kind in ("convolution", "pooling", "softmax")
]
