"""The page of docs/browser.md, in a real browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.cli.invoke import invoke
from wgconv import translate

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture(scope="module")
def page(chromium, tmp_path_factory):
    """The example, translated and opened as the docs say."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(EXAMPLES / "convolution.html", folder)
    options = ("--target", "browser", "--interface", "-o", folder)
    assert invoke("translate", EXAMPLES / "convolution.comp", *options).status == 0
    page = chromium.new_page()
    # Playwright answers every request from the folder, so nothing goes to a network.
    page.route("**/*", lambda route: route.fulfill(path=folder / Path(route.request.url).name))
    page.goto("http://localhost/convolution.html")
    return page


def test_a_convolution_bound_from_its_interface_alone_is_right_in_chromium(page):
    text = page.wait_for_selector("#result[data-done]", timeout=120_000).text_content()
    assert not text.startswith("Failed"), text
    shown = json.loads(text)
    source = np.reshape(shown["source"], shown["size"][::-1])
    windows = sliding_window_view(np.pad(source, 1), (3, 3))
    expected = (
        np.einsum("hwyx,yx->hw", windows, np.reshape(shown["weights"], (3, 3))) + shown["bias"]
    )
    assert (expected < 0).any()
    np.testing.assert_allclose(shown["result"], np.maximum(expected, 0).ravel(), atol=1e-5)


_RUN_ON_TWO_TEXELS = """async (code) => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const { TEXTURE_BINDING, STORAGE_BINDING, COPY_SRC, COPY_DST } = GPUTextureUsage;
  const usage = TEXTURE_BINDING | STORAGE_BINDING | COPY_SRC | COPY_DST;
  const [source, target] = [0, 1].map(() =>
    device.createTexture({ size: [2, 1], format: "r32uint", usage }));
  for (const texture of [source, target])
    device.queue.writeTexture({ texture }, new Uint32Array([1, 20]), {}, [2, 1]);
  const pipeline = device.createComputePipeline({
    layout: "auto", compute: { module: device.createShaderModule({ code }) },
  });
  const entries = [source, target].map((t, binding) => ({ binding, resource: t.createView() }));
  const encoder = device.createCommandEncoder(), pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(1);
  pass.end();
  const buffer = device.createBuffer({
    size: 8, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  encoder.copyTextureToBuffer({ texture: target }, { buffer }, [2, 1]);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  return [...new Uint32Array(buffer.getMappedRange())];
}"""


def test_outside_an_image_a_fetch_gives_zero_and_a_store_does_nothing(page):
    text = """#version 450
    layout(local_size_x = 1) in;
    layout(binding = 0) uniform usampler2D source;
    layout(binding = 1, r32ui) uniform uimage2D target;
    void main() {
        uvec4 sum = uvec4(300);
        for (int x = -2; x < 4; x++)
            sum += texelFetch(source, ivec2(x, 0), 0) + imageLoad(target, ivec2(x, 1));
        imageStore(target, ivec2(0), sum);
        imageStore(target, ivec2(2, 0), uvec4(9));
        imageStore(target, ivec2(-1, 0), uvec4(9));
    }"""
    assert page.evaluate(_RUN_ON_TWO_TEXELS, translate(text, target="browser").wgsl) == [321, 20]
