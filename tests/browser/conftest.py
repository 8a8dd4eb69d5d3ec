"""Headless Chromium, and a server on this machine for what it loads."""

import shutil
import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.browser.site import QuietHandler, Site


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("needs Chromium")
        yield driver.chromium.launch(executable_path=program, args=["--enable-unsafe-webgpu"])


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield Site(chromium.new_page(), root, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
