import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.frontends.onnx.models import assert_agrees, run_onnxruntime, save


def suppression(folder, most, overlap, least):
    text = f"""(float[b, n, 4] boxes, float[b, c, n] scores) => (int64[k, 3] y) {{
        y = NonMaxSuppression
            (boxes, scores, most, overlap {"" if least is None else ", least"})
    }}"""
    numbers = {"overlap": np.float32([overlap]), "least": np.float32([least or 0])}
    return save(folder, text, most=np.int64([most]), **numbers)


def detections(images, classes, count, side=40):
    """Whole numbers, so that many scores are equal and many overlaps are exactly the threshold."""
    rng = np.random.default_rng(count)
    corner = rng.integers(0, side, (images, count, 2))
    boxes = np.concatenate([corner, corner + rng.integers(-6, 7, corner.shape)], -1)
    return boxes.astype(np.float32), np.float32(rng.integers(0, 64, (images, classes, count)) / 64)


@pytest.mark.parametrize(
    ("most", "overlap", "least", "shape", "options"),
    [
        (2**63 - 1, 1 / 3, None, (1, 1, 2000), {}),
        (150, 0.5, 0.25, (2, 3, 700), {"precision": "fp16"}),
        (150, 0.5, 0.25, (2, 9, 300), {"memory_budget": 100_000}),
        (9, 0.5, 2.0, (1, 2, 50), {}),
        (0, 0.5, None, (1, 2, 50), {}),
        (9, 0.5, None, (1, 2, 0), {}),
    ],
)
def test_the_same_boxes_survive_as_in_onnxruntime(
    tmp_path, device, most, overlap, least, shape, options
):
    path = suppression(tmp_path, most, overlap, least)
    assert_agrees(wgconv.load(path, device=device, **options), path, *detections(*shape))


def test_scores_that_are_nan_are_passed_over(tmp_path, device):
    path, (boxes, scores) = suppression(tmp_path, 500, 0.5, 0.25), detections(1, 1, 400)
    scores[..., ::2] = 0
    (wanted,) = run_onnxruntime(path, boxes, scores)
    scores[..., ::2] = np.nan
    assert_close(wgconv.load(path, device=device)(boxes, scores), wanted)
