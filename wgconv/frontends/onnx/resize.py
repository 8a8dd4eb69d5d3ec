"""ONNX Resize, and Upsample before it."""

from functools import partial
from typing import Literal

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.frontends.onnx.table import Floats, Ints, operator
from wgconv.ir import Value
from wgconv.ops.resize import Resize

Transform = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@operator("Upsample", "Resize")
def upsample(
    g: Builder,
    x: Value,
    scales: Floats,
    *,
    mode: Literal["nearest", "linear", "bilinear"] = "nearest",
) -> Value:
    scaled = partial(resize, g, coordinate_transformation_mode="asymmetric")
    if mode != "nearest":
        return scaled(x, scales=scales, mode="linear")
    # These opsets leave the rounding open. onnxruntime rounds up along an axis that shrinks.
    if min(scales, default=1) < 1:
        x = scaled(x, scales=tuple(min(scale, 1.0) for scale in scales), nearest_mode="ceil")
    return scaled(x, scales=tuple(max(scale, 1.0) for scale in scales), nearest_mode="floor")


@operator("Resize", since=11)
def resize(
    g: Builder,
    x: Value,
    roi: Floats = (),
    scales: Floats = (),
    sizes: Ints = (),
    *,
    antialias: bool = False,
    axes: Ints = (),
    coordinate_transformation_mode: Transform = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> Value:
    resized = [axis_of(x, axis) for axis in axes] or range(len(x.shape))
    old = [x.shape[axis] for axis in resized]
    if len(sizes or scales) != len(old) or min(scales, default=1) <= 0:
        raise ValueError(f"expected {len(old)} sizes or positive scales, got {sizes or scales}")
    if not sizes:
        # In float32, as the scales are: 10 * 0.7 is then 7, which is what was exported.
        sizes = tuple(int(np.float32(n) * np.float32(s)) for n, s in zip(old, scales, strict=True))
    elif keep_aspect_ratio_policy == "stretch":
        # onnxruntime finds the nearest positions by the ratios in float32.
        ratios = np.array(sizes, np.float32) / np.maximum(old, 1, dtype=np.float32)
        scales = tuple(ratios.tolist()) if mode == "nearest" and min(sizes) > 0 else ()
    else:
        pick = min if keep_aspect_ratio_policy == "not_larger" else max
        scale = pick(new / size for new, size in zip(sizes, old, strict=True))
        scales, sizes = (scale,) * len(old), tuple(int(scale * size + 0.5) for size in old)

    shape, factors, box = list(x.shape), [1.0] * len(x.shape), [(0.0, 1.0)] * len(x.shape)
    crops = coordinate_transformation_mode == "tf_crop_and_resize" and bool(roi)
    for index, axis in enumerate(resized):
        shape[axis] = sizes[index]
        if scales:
            factors[axis] = scales[index]
        if crops:
            box[axis] = (roi[index], roi[index + len(old)])
    if tuple(shape) == x.shape and not crops:  # Whatever the scales, as in onnxruntime.
        return x
    op = Resize(
        tuple(shape),
        mode,
        tuple(factors) if scales else None,
        coordinate_transformation_mode,
        nearest_mode,
        cubic_coeff_a,
        antialias,
        exclude_outside,
        tuple(box) if crops else None,
        extrapolation_value,
    )
    return g.add(op, x)
