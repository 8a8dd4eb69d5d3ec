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
