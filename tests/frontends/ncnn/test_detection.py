"""The layers that end detectors, beside ncnn on the CPU."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.ncnn.models import run_ncnn, save

ANCHORS = "4=10.0,14.0,23.0,27.0,37.0,58.0,81.0,82.0"
# The mask 2, 3, 0, 1, as the bits of floats.
V3 = f"0=3 1=2 2=0.3 {ANCHORS} -23305=4,1073741824,1077936128,0,1065353216 6=33.6,16.8"


def ssd(settings, priors="0=8.0, 1=14.0, 2=2.0, 9=40 10=30 13=0.5"):
    return [
        *("Input map 0 1 map", "Input offsets 0 1 offsets", "Input logits 0 1 logits"),
        f"PriorBox priors 1 1 map priors {priors}",
        "Softmax scores 1 1 logits scores 0=1 1=1",
        f"DetectionOutput y 3 1 offsets scores priors y {settings}",
    ]


def yolo(type, settings):
    return ["Input a 0 1 a", "Input b 0 1 b", f"{type} y 2 1 a b y {settings}"]


DETECTORS = {
    "ssd": (ssd("0=4 1=0.45 2=12 3=25 4=0.3"), [(1, 4, 5), (320,), (80, 4)]),
    "yolo": (
        yolo("YoloDetectionOutput", "0=3 1=2 2=0.3 4=1.1,1.2,2.4,3.4"),
        [(16, 3, 4), (16, 6, 8)],
    ),
    "yolov3": (yolo("Yolov3DetectionOutput", V3), [(16, 3, 4), (16, 6, 8)]),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_each_item_of_a_batch_has_ncnns_detections(name, tmp_path, device):
    lines, shapes = DETECTORS[name]
    path, inputs = save(tmp_path, lines), [noise(2, *shape) for shape in shapes]
    got = wgconv.load(path, device=device)(*inputs)
    wanted = [run_ncnn(path, *(x[i : i + 1] for x in inputs))["y"][0] for i in range(2)]
    assert got.shape[1] == max(map(len, wanted)) > 10
    for ours, theirs in zip(got, wanted, strict=True):
        assert_close(ours[: len(theirs)], theirs)
        assert (ours[len(theirs) :] == -1).all()


def test_mxnets_form_has_the_classes_first(tmp_path, device):
    lines = ssd("0=-233 1=0.45 4=0.3", "0=0.2,0.3 2=1.0,2.0 9=-233 10=-233 13=0.5")
    lines[3:] = [
        lines[3].replace("map priors", "map flat"),
        "Reshape priors 1 1 flat priors 0=4 1=-1",
        "Softmax scores 1 1 logits scores",
        lines[5],
    ]
    path, inputs = save(tmp_path, lines), [noise(1, 1, 4, 5), noise(1, 240), noise(1, 4, 60)]
    assert_close(wgconv.load(path, device=device)(*inputs), run_ncnn(path, *inputs)["y"])


def test_a_picture_without_detections_has_no_rows(tmp_path, device):
    lines, shapes = DETECTORS["yolov3"]
    model = wgconv.load(save(tmp_path, lines), device=device)
    assert model(*(np.full((1, *shape), -9) for shape in shapes)).shape == (1, 0, 6)


@pytest.mark.parametrize(
    "line",
    [
        "ROIPooling 0=3 1=2 2=0.5",
        "PSROIPooling 0=3 1=2 2=0.5 3=2",
        "ROIAlign 0=3 1=2 2=0.5",
        "ROIAlign 0=3 1=2 2=0.5 3=2 4=1",
    ],
)
def test_a_box_is_pooled_as_in_ncnn(line, tmp_path, device):
    lines = ["Input x 0 1 x", "Input box 0 1 box", line.replace(" ", " y 2 1 x box y ", 1)]
    # No bin starts exactly at a pixel, where ncnn's x86 build errs by its inexact division.
    boxes = np.float32([[1.3, 2.6, 15.1, 14.2], [-7.2, -3.4, 6.6, 7.1], [4.2, 5.1, 4.4, 5.6]])
    path, x = save(tmp_path, lines), noise(3, 12, 9, 11)
    assert_close(wgconv.load(path, device=device)(x, boxes), run_ncnn(path, x, boxes)["y"])


def test_proposals_are_ncnns(tmp_path, device):
    lines = [f"Input {name} 0 1 {name}" for name in ("scores", "offsets", "picture")]
    lines.append("Proposal y 3 2 scores offsets picture boxes best 2=150 3=60 4=0.5 5=40")
    inputs = abs(noise(1, 18, 9, 11)), noise(1, 36, 9, 11) / 2, np.float32([[144, 176, 1.5]])
    path = save(tmp_path, lines)
    got = wgconv.load(path, device=device)(*inputs)
    for name, expected in run_ncnn(path, *inputs).items():
        assert 5 < expected.shape[1] < 60
        assert_close(got[name], expected)
