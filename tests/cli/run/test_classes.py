import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import RANDOM, pixels_of, refusal, run, unchanged
from tests.frontends.onnx import models as onnx

NAMES = ["red, warm", "=green()", "bleu é"]


@pytest.fixture
def classifier(models):
    """Its logits are twice the means of red, green and blue."""
    text = """(float[n, 3, 8, 8] x) => (float[n, 3] y) {
        mean = ReduceMean <axes = [2, 3], keepdims = 0> (x)
        y = Add (mean, mean)
    }"""
    Path("labels.txt").write_text("\n".join(NAMES), encoding="utf-8")
    return onnx.save(models, text)


def paint(name, colour):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (20, 12), colour).save(name, "PNG")
    return name


def test_the_top_classes_are_printed_as_probabilities(classifier):
    out = run(classifier, paint("a.png", "blue"), "--labels", "labels.txt", "--top", "2").out
    best, other = np.exp([2, 0]) / (np.exp(2) + 2)
    assert [line.split(None, 2) for line in out.splitlines()] == [
        ["a.png"],
        [f"{best:.2%}", "2", "bleu é"],
        [f"{other:.2%}", "0", "red, warm"],
    ]


def test_probabilities_are_not_put_through_a_second_softmax(models):
    model = onnx.save(models, "(float[n, 3] x) => (float[n, 3] y) { y = Softmax (x) }")
    np.save("x.npy", np.log([[0.2, 0.7, 0.1], [0.5, 0.25, 0.25]]))
    words = run(model, "x.npy", "--top", "1").out.split()
    assert words == ["x.npy", "70.00%", "1", "x.npy", "[1]", "50.00%", "0"]


@pytest.mark.parametrize("size", [(500, 375), (333, 1000), (256, 256), (40, 30)])
def test_the_crop_is_the_centre_224_of_a_shorter_side_of_256(size, models):
    image = Image.fromarray(RANDOM.integers(0, 256, (*size[::-1], 3), np.uint8))
    image.save("in.bmp")
    options = ("--size", "224", "--crop", "--mean", "0.5", "--std", "0.5,0.25,2")
    run(unchanged(models), "in.bmp", "-o", "out.npy", *options)
    width, height = (int(256 * side / min(size)) for side in size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    whole = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
    seen = np.load("out.npy")[0].transpose(1, 2, 0) * [0.5, 0.25, 2] + 0.5
    np.testing.assert_allclose(seen * 255, whole[top : top + 224, left : left + 224], atol=1.01)


def test_a_classifier_does_not_see_the_sides_of_a_wide_picture(classifier):
    wide = Image.new("RGB", (200, 20), "red")
    wide.paste("lime", (85, 0, 115, 20))
    wide.save("in.png")
    assert run(classifier, "in.png", "--top", "1").out.split()[-1] == "1"
    assert run(classifier, "in.png", "--top", "1", "--no-crop").out.split()[-1] == "0"


def test_a_folder_gives_one_table_in_which_names_stay_text(classifier):
    paint("@a.png", "lime")
    paint("sub/b.png", "red")
    run(classifier, ".", "-o", "out.csv", "--labels", "labels.txt", "--recursive")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["file"], row["class"], row["label"]) for row in csv.DictReader(file)]
    assert rows == [("'@a.png", "1", "'=green()"), ("sub/b.png", "0", "red, warm")]
    run(classifier, ".", "-o", "out.jsonl", "--labels", "labels.txt")
    record = json.loads(Path("out.jsonl").read_text())
    assert (record["file"], record["top"][0]["label"]) == ("@a.png", "=green()")


@pytest.mark.parametrize("table", ["out.csv", "out.jsonl"])
def test_a_table_is_resumed(table, classifier):
    options = ("--labels", "labels.txt", "--skip-existing")
    paint("=a.png", "lime")
    run(classifier, ".", "-o", table, *options)
    paint("b.png", "red")
    assert "1 done, 0 failed, 1 skipped" in run(classifier, ".", "-o", table, *options).err
    run(classifier, ".", "-o", f"whole-{table}", *options)
    assert Path(table).read_bytes() == Path(f"whole-{table}").read_bytes()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "\ufeffr\r\ng \r\nb\r\n\r\n"),
        ("labels.json", '["r", "g", "b"]'),
        ("labels.json", '{"1": ["n2", "g"], "0": ["n1", "r"], "2": ["n3", "b"]}'),
        ("config.json", '{"id2label": {"0": "r", "1": "g", "2": "b"}, "size": 8}'),
    ],
)
def test_labels_are_read_as_people_keep_them(name, text, classifier):
    Path(name).write_bytes(text.encode())
    out = run(classifier, paint("a.png", (255, 128, 0)), "--labels", name).out
    assert [line.split()[-1] for line in out.splitlines()[1:]] == ["r", "g", "b"]


def test_labels_of_another_number_are_refused(classifier):
    Path("labels.txt").write_text("background\nr\ng\nb")
    assert "3 classes" in refusal(classifier, paint("a.png", "red"), "--labels", "labels.txt")


def test_a_model_that_gives_no_scores_needs_an_output(doubler):
    assert "-o" in refusal(doubler, paint("a.png", "red"))


@pytest.mark.parametrize(
    ("scores", "options"),
    [("Concat <axis = 1> (small, dark)", ()), ("Relu (small)", ("--mask",))],
)
def test_a_segmenter_writes_a_mask_of_the_pictures_size(scores, options, models):
    text = f"""(float[1, 3, h, w] x) => (float[] y) {{
        small = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (x)
        dark = Neg (small)
        y = {scores}
    }}"""
    classes = np.repeat([[0, 2, 1]], 4, 1).repeat(6, 0)
    Image.fromarray(np.eye(3, dtype=np.uint8)[classes] * 255).save("in.png")
    model = onnx.save(models, text)
    for name in ("out.png", "out.tif"):
        assert "class 2 33%" in run(model, "in.png", "-o", name, *options).out
        np.testing.assert_array_equal(pixels_of(name, "P"), classes)
    run(model, "in.png", "-o", "out.bmp", *options)
    colours = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]])
    for name in ("out.png", "out.tif", "out.bmp"):
        np.testing.assert_array_equal(pixels_of(name), colours[classes])
