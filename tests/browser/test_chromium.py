"""The page of docs/browser.md, in a real browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.cli.invoke import invoke

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def text_of_page(folder, name):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("needs Chromium")
        browser = driver.chromium.launch(executable_path=program, args=["--enable-unsafe-webgpu"])
        page = browser.new_page()
        # Playwright answers every request from the folder, so nothing goes to a network.
        page.route("**/*", lambda route: route.fulfill(path=folder / Path(route.request.url).name))
        page.goto(f"http://localhost/{name}")
        return page.wait_for_selector("#result[data-done]", timeout=120_000).text_content()


def test_a_convolution_bound_from_its_interface_alone_is_right_in_chromium(tmp_path):
    shutil.copy(EXAMPLES / "convolution.html", tmp_path)
    shader = EXAMPLES / "convolution.comp"
    assert (
        invoke("translate", shader, "--target", "browser", "--interface", "-o", tmp_path).status
        == 0
    )

    text = text_of_page(tmp_path, "convolution.html")
    assert not text.startswith("Failed"), text
    page = json.loads(text)
    source = np.reshape(page["source"], page["size"][::-1])
    windows = sliding_window_view(np.pad(source, 1), (3, 3))
    expected = np.einsum("hwyx,yx->hw", windows, np.reshape(page["weights"], (3, 3))) + page["bias"]
    assert (expected < 0).any()
    np.testing.assert_allclose(page["result"], np.maximum(expected, 0).ravel(), atol=1e-5)
