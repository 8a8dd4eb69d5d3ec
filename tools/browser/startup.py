"""The bytes downloaded and the time to the first result in Chromium, beside onnxruntime-web.

python -m tools.browser.startup PACKAGE [--small] [--rounds N] [NETWORK...]

PACKAGE is the folder of the npm package onnxruntime-web, of which the smallest WebGPU build is
taken. Each round starts a new browser, and the files come from this machine. A time is the least,
from before the import to the result.
"""

import argparse
import gzip
import shutil
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
from playwright.sync_api import sync_playwright

import wgconv
from tools.benchmark.reference import relative_error
from tools.browser import networks

_FIRST_RESULTS = {
    "wgconv": """
        const { load } = await import("/export/wgconv.js");
        const { output } = await (await load("/export/model.json")).run({ input: data });
    """,
    "onnxruntime-web": """
        const ort = await import("/dist/ort.jspi.bundle.min.mjs");
        const options = { executionProviders: ["webgpu"] };
        const session = await ort.InferenceSession.create("/model.onnx", options);
        const { output } = await session.run({ input: new ort.Tensor(data, shape) });
    """,
}
_TIMED = """async (shape) => {
    const data = new Float32Array(shape.reduce((a, b) => a * b)).map((_, i) => (i % 251) / 251);
    const start = performance.now();
    FIRST_RESULT
    return [(performance.now() - start) / 1000, [...output.data.slice(0, 1000)]];
}"""


class CountingHandler(SimpleHTTPRequestHandler):
    def log_request(self, *_: object) -> None:
        self.server.served.add(Path(self.translate_path(self.path)))


def first_result(driver, folder: Path, side: str, shape: tuple[int, ...]):
    """The seconds, the first values of the output, and the files that were fetched."""
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(CountingHandler, directory=folder)
    ) as server:
        server.served = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        program = shutil.which("chromium")
        with driver.chromium.launch(
            executable_path=program, args=["--enable-unsafe-webgpu"]
        ) as one:
            page = one.new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/empty.html")
            script = _TIMED.replace("FIRST_RESULT", _FIRST_RESULTS[side])
            seconds, values = page.evaluate(script, list(shape))
        server.shutdown()
    return seconds, np.array(values), server.served


def compare(driver, folder: Path, name: str, small: bool, rounds: int) -> None:
    model, x = networks.build(name, np.float32, small)
    onnx.save(model, folder / "model.onnx")
    wgconv.export(model, folder / "export", x.shape)
    runs = [
        {side: first_result(driver, folder, side, x.shape) for side in _FIRST_RESULTS}
        for _ in range(rounds)
    ]
    for side, (_, _, files) in runs[0].items():
        weights = {file for file in files if file.suffix in (".bin", ".onnx")}
        code = [file.read_bytes() for file in files - weights]
        print(
            f"{name}, {side}: {min(run[side][0] for run in runs):.1f} s; "
            f"{sum(file.stat().st_size for file in weights) / 1e6:.1f} MB of weights and "
            f"{sum(map(len, code)) / 1e3:,.0f} kB more, "
            f"which gzip makes {sum(len(gzip.compress(one)) for one in code) / 1e3:,.0f} kB"
        )
    difference = relative_error(*(values for _, values, _ in runs[0].values()))
    print(f"{name}: the results differ by {difference:.0e} of the largest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("networks", nargs="*", default=networks.NAMES)
    parser.add_argument("--small", action="store_true", help="sizes for a software adapter")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        folder = Path(name)
        (folder / "dist").symlink_to(options.package.resolve() / "dist")
        (folder / "empty.html").write_text("<!doctype html><link rel=icon href=data:,>")
        for network in options.networks:
            compare(driver, folder, network, options.small, options.rounds)


if __name__ == "__main__":
    main()
