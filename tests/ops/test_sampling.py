import numpy as np
import pytest

from tests.frontends.onnx.models import parse, run_onnxruntime
from tests.ops.rig import NHWC4, NHWC4_HALF, ROW_MAJOR, assert_rounded, check, run, values
from wgconv.ops.sampling import GridSample, RoiAlign, RoiPool

WILD = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e9, -1e9, 0]


def peer(node, *arrays):
    arrays = [a.astype(np.float32) if a.dtype.kind == "f" else a.astype(np.int64) for a in arrays]
    kinds = ["float" if array.dtype.kind == "f" else "int64" for array in arrays]
    ports = ", ".join(f"{kind}[] x{i}" for i, kind in enumerate(kinds))
    names = ", ".join(f"x{i}" for i in range(len(arrays)))
    model = parse(f"({ports}) => (float[] y) {{ y = {node} ({names}) }}", opset=20)
    return run_onnxruntime(model.SerializeToString(), *arrays)[0]


@pytest.mark.parametrize(
    ("mode", "padding", "corners", "storage", "shape"),
    [
        ("linear", "zeros", False, NHWC4, (2, 6, 5, 7)),
        ("linear", "border", True, NHWC4_HALF, (2, 3, 5, 1)),
        ("linear", "reflection", False, ROW_MAJOR, (2, 5, 3, 4, 5)),
        ("nearest", "reflection", True, ROW_MAJOR, (1, 1, 5, 7)),
        ("cubic", "reflection", False, NHWC4, (2, 1, 5, 7)),
        ("cubic", "zeros", True, ROW_MAJOR, (1, 4, 5, 7)),
    ],
)
def test_a_grid_samples_as_in_onnxruntime(device, mode, padding, corners, storage, shape):
    rank = len(shape) - 2
    x, grid = values(shape), values((shape[0], *(6, 4, 2)[:rank], rank), 1)
    options = f'mode = "{mode}", padding_mode = "{padding}", align_corners = {corners:d}'
    wanted = peer(f"GridSample <{options}>", x, grid)
    check(device, GridSample(mode, padding, corners), [x, grid], wanted, storage)


def test_offsets_from_far_origins_keep_their_fractions_in_float16(device):
    x = np.arange(3000.0).reshape(1, 1, 3000) % 2
    offsets, origins = np.full((1, 5, 1), 0.25), np.int32([[0], [1000], [2000], [2990], [2999]])
    wanted = np.float32([[[0.25, 0.25, 0.25, 0.25, 0.75]]])
    check(device, GridSample(), [x, offsets, origins], wanted, NHWC4_HALF)


@pytest.mark.parametrize("op", [GridSample(), GridSample("cubic", "reflection")], ids=str)
def test_no_position_reads_outside_the_images(device, op):
    grid = np.stack(np.meshgrid(WILD, WILD), -1)[None]
    got = run(device, op, np.ones((1, 1, 5, 7)), grid, storage=NHWC4)
    assert np.isfinite(got[..., 5:, 5:]).all()  # What lies past a buffer here is NaN.


@pytest.mark.parametrize(
    ("op", "storage"),
    [
        (RoiAlign((3, 2), 0.5), NHWC4),
        (RoiAlign((2, 2), 0.5, samples=2, half_pixel=False), ROW_MAJOR),
        (RoiAlign((2, 3), 0.5, maximum=True), ROW_MAJOR),
    ],
    ids=str,
)
def test_boxes_are_resampled_as_in_onnxruntime(device, op, storage):
    x, images = values((2, 6, 9, 11)), np.int32([0, 1, 1, 0, 1, 0])
    boxes = [[1, 2, 13, 14], [-9, -7, 40, 30], [5, 5, 5, 5], [3.3, 1, 4.1, 9], [50, 0, 70, 9]]
    boxes = np.float32([*boxes, [-300, -200, 500, 700]])
    transform = "half_pixel" if op.half_pixel else "output_half_pixel"
    options = f"""
        output_height = {op.size[0]}, output_width = {op.size[1]}, spatial_scale = {op.scale},
        sampling_ratio = {op.samples}, mode = "{"max" if op.maximum else "avg"}",
        coordinate_transformation_mode = "{transform}"
    """
    check(device, op, [x, boxes, images], peer(f"RoiAlign <{options}>", x, boxes, images), storage)


def test_boxes_are_pooled_as_in_onnxruntime(device):
    x, images = values((2, 6, 9, 11)), np.int32([0, 1, 1, 0, 1])
    boxes = np.float32(
        [[1, 3, 13, 14], [-9, -7, 40, 30], [5, 5, 5, 5], [9, 1, 4, 9], [50, 0, 70, 9]]
    )
    node = "MaxRoiPool <pooled_shape = [3, 2], spatial_scale = 0.5>"
    wanted = peer(node, x, np.column_stack([images, boxes]))
    check(device, RoiPool((3, 2), 0.5), [x, boxes, images], wanted, NHWC4)


@pytest.mark.parametrize("kind", [RoiAlign, RoiPool])
def test_a_box_of_any_size_ends_and_spoils_no_other(device, kind):
    boxes = np.float32([[-w, -w, w, w] for w in WILD] + [[1, 1, 3, 3]])
    images = np.int32([9, -9] + [0] * 7)
    got = run(device, kind((3, 2)), np.ones((1, 6, 9, 11)), boxes, images, storage=NHWC4)
    assert_rounded(got[-1], np.ones((6, 3, 2)))


def test_a_bin_with_more_samples_than_the_driver_allows_raises(device):
    inputs = np.ones((1, 1, 9, 9)), np.float32([[0, 0, 9, 9]]), np.int32([0])
    with pytest.raises(ValueError, match="more samples"):
        run(device, RoiAlign((1, 1)), *inputs, max_loop_iterations=100)
