"""The page of an export, used as a person would."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.browser import networks
from tests.compare import noise
from tests.frontends.onnx import models as onnx
from wgconv import nn

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
PIXELS = np.random.default_rng(0).integers(0, 256, (21, 33, 3), np.uint8)
X = PIXELS.transpose(2, 0, 1)[None] / 255


@pytest.fixture
def page(chromium):
    with chromium.new_page() as page:
        page.set_default_timeout(120_000)
        yield page


def try_picture(page, site, folder, pixels=PIXELS):
    Image.fromarray(pixels).save(folder / "photo.png")
    page.goto(site.url(folder, "index.html"))
    page.set_input_files("#file", folder / "photo.png")
    page.wait_for_selector("#save:enabled, #status.error")
    assert page.text_content("#status").startswith("Done in")


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value


@pytest.mark.slow
def test_a_picture_is_upscaled_and_saved_with_its_transparency(page, site):
    network = networks.upscaler()
    alpha = np.full((21, 33), 255, np.uint8)
    alpha[:, 25:] = 0
    folder = site.export(network, (1, 3, 16, 16), tiled=True)
    try_picture(page, site, folder, np.dstack([PIXELS, alpha]))
    file = saved(page)
    assert file.suggested_filename == "photo-result.png"
    got = np.asarray(Image.open(file.path()))
    wanted = 255 * network(X)[0].transpose(1, 2, 0).clip(0, 1)
    assert np.abs(got[:, :44, :3] - wanted[:, :44]).max() < 0.51
    assert not got[:, 56:, 3].any()


@pytest.mark.slow
def test_the_top_classes_are_shown_and_their_labels_stay_text(page, site):
    network, labels = networks.classifier(), [f"{n} {MARKUP}" for n in range(10)]
    try_picture(page, site, site.export(network, X.shape, labels=labels))
    best = np.argsort(-network(X)[0])[:5].tolist()
    assert page.locator("li span:first-child").all_text_contents() == [labels[n] for n in best]
    assert [entry["index"] for entry in json.loads(saved(page).path().read_text())] == best
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_a_mask_is_saved_in_the_colours_of_its_classes(page, site):
    network = nn.Conv2d(noise(2, 3, 1, 1), [0.1, 0])
    try_picture(page, site, site.export(network, X.shape, labels=["sky", "land"]))
    classes = network(X)[0].argmax(0)
    assert 0 < classes.mean() < 1
    np.testing.assert_array_equal(np.asarray(Image.open(saved(page).path()))[..., 0], 128 * classes)
    assert set(page.locator("li span:first-child").all_text_contents()) == {"sky", "land"}


def detector(folder, tables):
    """A model that gives these outputs for any picture of 64×32."""
    outputs = ", ".join(f"float[] {name}_out" for name in tables)
    sums = "  ".join(f"{name}_out = Add ({name}, zero)" for name in tables)
    text = f"""(float[1, 3, 32, 64] x) => ({outputs}) {{
        most = ReduceMax <keepdims = 0> (x)  zero = Sub (most, most)  {sums} }}"""
    return onnx.save(folder, text, **{name: np.float32([one]) for name, one in tables.items()})


def detector_outputs(form):
    """A cat, a repeat of it, and a dog in the same place, among faint candidates."""
    count = 3 * (32 + 8 + 2) if form == "objectness" else 100
    centres = np.tile([50.0, 20, 6, 4], (count, 1))
    centres[:3] = [16, 8, 16, 8], [17, 8, 16, 8], [16, 8, 16, 8]
    corners = np.hstack([centres[:, :2] - centres[:, 2:] / 2, centres[:, :2] + centres[:, 2:] / 2])
    scores = np.full((count, 3), 0.01)
    scores[[0, 1, 2], [2, 2, 1]] = 0.9, 0.8, 0.6
    shares = centres / [64, 32, 64, 32]
    best = np.c_[corners, scores.max(1), scores.argmax(1)]
    with_nothing = np.c_[scores, 1 - scores.sum(1)]
    return {
        "classes": {"y": np.hstack([centres, scores]).T},
        "objectness": {"y": np.c_[centres, np.full(count, 0.9), scores / 0.9]},
        "best": {"y": best},
        "filled": {"y": np.pad(best[:3], [(0, 297), (0, 0)])},
        "softmax": {"logits": np.log(with_nothing) + 5, "boxes": shares},
        "sigmoid": {"boxes": corners, "logits": np.log(scores / (1 - scores)).T},
    }[form]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["classes", "objectness", "best", "filled", "softmax", "sigmoid"])
def test_a_detectors_boxes_are_saved_in_the_pictures_pixels(page, site, tmp_path, form):
    model = detector(tmp_path, detector_outputs(form))
    folder = site.export(model, labels=["bird", "dog", "cat"])
    try_picture(page, site, folder, np.zeros((96, 128, 3), np.uint8))
    found = json.loads(saved(page).path().read_text())
    assert [(one["label"], round(one["score"], 4), one["box"]) for one in found] == [
        ("cat", 0.9, [16, 12, 48, 36]),
        ("dog", 0.6, [16, 12, 48, 36]),
    ]


def test_other_models_show_their_ports_as_text_and_a_time(page, site):
    model = onnx.parse("(int32[2] a) => (int32[2] b) { b = Neg (a) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = MARKUP
    model.graph.output[0].name = model.graph.node[0].output[0] = "__proto__"
    page.goto(site.url(site.export(model), "index.html"))
    page.wait_for_selector("#save:enabled, #status.error")
    assert "ms a run" in page.text_content("#status")
    cells = page.locator("td").all_text_contents()
    assert cells == [
        "input",
        MARKUP,
        "int32",
        "2",
        "",
        "output",
        "__proto__",
        "int32",
        "2",
        "-1, -1",
    ]
    assert page.locator("img").count() == 0
