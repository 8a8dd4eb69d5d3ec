import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tests.ops.rig import (
    NHWC4,
    SHORT_LOOPS,
    assert_rounded,
    both_layouts,
    check,
    every_storage,
    run,
    values,
)
from wgconv.ir import Layout
from wgconv.ops.resize import ROUNDINGS, TRANSFORMS, Resize

modes = pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])

# ONNX's reference lacks the first, and is a pixel off where the second comes close to a whole one.
TESTED_APART = {"tf_half_pixel_for_nn", "half_pixel_symmetric"}


def resized(op, x):
    """What ONNX's reference implementation gives, in float64."""
    feeds = {"x": x}
    if op.roi:
        feeds["roi"] = np.array(op.roi).T.ravel()
    feeds |= {"scales": np.array(op.scales)} if op.scales else {"sizes": np.array(op.size)}
    node = helper.make_node(
        "Resize",
        [name if name in feeds else "" for name in ("x", "roi", "scales", "sizes")],
        ["y"],
        mode=op.mode,
        coordinate_transformation_mode=op.transform,
        nearest_mode=op.rounding,
        cubic_coeff_a=op.cubic_a,
        antialias=int(op.antialias),
        exclude_outside=int(op.exclude_outside),
        extrapolation_value=op.fill,
    )
    return ReferenceEvaluator(node).run(None, feeds)[0]


@modes
@pytest.mark.parametrize("transform", sorted(set(TRANSFORMS) - TESTED_APART))
@given(st.data())
def test_every_option_agrees_with_the_specification(device, mode, transform, data):
    # Factors that are powers of two put ties where both sides round them alike.
    factors = [0.25, 0.5, 1, 2, 4] if mode == "nearest" else [0.15, 0.4, 0.5, 1, 1.3, 2, 3]
    scales = (1, 1, *data.draw(st.tuples(*[st.sampled_from(factors)] * 2)))
    x = values((2, 3, 7, 9))
    smooth = mode != "nearest"
    crop = ((0, 1), (0, 1), (0.25, 0.75), (-0.25, 1.5))
    op = Resize(
        tuple(int(size * scale) for size, scale in zip(x.shape, scales, strict=True)),
        mode,
        scales if not smooth or data.draw(st.booleans()) else None,
        transform,
        data.draw(st.sampled_from(sorted(ROUNDINGS))),
        data.draw(st.sampled_from([-0.75, -0.5])),
        antialias=smooth and data.draw(st.booleans()),
        exclude_outside=smooth and data.draw(st.booleans()),
        roi=crop if transform == "tf_crop_and_resize" else None,
        fill=2.5,
    )
    check(device, op, (x,), resized(op, x), NHWC4)


@modes
@every_storage
@pytest.mark.parametrize("size", [(2, 8, 10, 3), (2, 8, 5, 12), (2, 16, 5, 6), (4, 4, 10, 12)])
def test_any_axes_resize_in_any_storage(device, mode, storage, size):
    op, x = Resize(size, mode), values((2, 8, 5, 6))
    check(device, op, (x,), resized(op, x), storage)


@both_layouts
def test_a_filter_longer_than_the_loop_limit_is_cut_into_pieces(device, storage):
    op, x = Resize((1, 3, 2, 5), "cubic", antialias=True), values((1, 3, 45, 31))
    assert_rounded(run(device, op, x, storage=storage, **SHORT_LOOPS), resized(op, x))


def test_flooring_a_whole_coordinate_does_not_fall_short(device):
    x = np.arange(21.0)
    for size in range(1, 100):
        op = Resize((size,), transform="asymmetric", rounding="floor")
        np.testing.assert_array_equal(run(device, op, x), np.arange(size) * 21 // size)


def test_tensorflows_nearest_transform_shifts_by_half_an_output_pixel(device):
    op = Resize((4,), transform="tf_half_pixel_for_nn", rounding="floor")
    np.testing.assert_array_equal(run(device, op, np.arange(10.0)), [1, 3, 6, 8])


@pytest.mark.parametrize("scale", [0.5, 0.7, 1.3])
def test_the_symmetric_transform_keeps_the_centre_in_the_centre(device, scale):
    count = int(7 * scale)
    centres = 3.5 * (1 - count / (7 * scale)) + (np.arange(count) + 0.5) / scale - 0.5
    op = Resize((count,), "linear", (scale,), "half_pixel_symmetric")
    check(device, op, (np.arange(7.0),), centres.clip(0, 6))


@modes
def test_resizing_a_picture_keeps_it_packed(mode):
    layouts = Resize((1, 3, 8, 8), mode).layouts([(1, 3, 4, 4)], [Layout.NHWC4])
    assert (list(layouts[0]), layouts[1]) == ([Layout.NHWC4], Layout.NHWC4)


def test_an_unknown_mode_is_named_with_the_known_ones():
    with pytest.raises(ValueError, match="nearest, linear, cubic, but got 'area'"):
        Resize((1,), "area")


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_interpolated_bytes_are_rounded_and_saturated(device, mode):
    x = np.random.default_rng(0).choice(np.uint8([0, 7, 255]), (1, 3, 5, 6))
    op = Resize((1, 3, 9, 13), mode)
    exact = run(device, op, x.astype(np.float32))
    np.testing.assert_array_equal(
        run(device, op, x), exact.round().clip(0, 255).astype("u1"), strict=True
    )
