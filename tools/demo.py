"""Translate and run a GLSL kernel, then find a picture's edges with a stack of convolutions."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

import wgconv
from wgconv import nn

HEIGHT, WIDTH = 360, 640
TOLERANCE = 1e-4

JULIA = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Picture { float planes[]; };
layout(push_constant) uniform Parameters { ivec2 size; } p;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, p.size))) return;
    // Count the steps until the point escapes.
    vec2 z = 2 * (at - 0.5 * p.size) / p.size.y;
    int steps = 0;
    for (; steps < 96 && dot(z, z) < 4; steps++)
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + vec2(-0.8, 0.156);
    for (int c = 0; c < 3; c++)
        planes[(c * p.size.y + at.y) * p.size.x + at.x] = 0.5 - 0.5 * cos(0.06 * steps + 0.6 * c);
}
"""


def draw_fractal() -> np.ndarray:
    shader = wgconv.translate(JULIA)
    print(f"A GLSL kernel, translated to WGSL:\n\n{shader.wgsl}")
    picture = wgconv.zeros((1, 3, HEIGHT, WIDTH))
    wgconv.Kernel(shader)(picture, push={"size": (WIDTH, HEIGHT)}, threads=(WIDTH, HEIGHT))
    return picture.numpy()


def edge_filters() -> list[np.ndarray]:
    """The weights of a blur, of the slopes in four directions, and of their sum."""
    bell = np.array([1, 4, 6, 4, 1]) / 16
    sobel = np.outer([1, 2, 1], [-1, 0, 1]) / 2
    blur = np.einsum("oi,y,x->oiyx", np.eye(3), bell, bell)
    slopes = np.array([sobel, -sobel, sobel.T, -sobel.T])[:, None].repeat(3, axis=1) / 3
    return [blur, slopes, np.ones((1, 4, 1, 1))]


def with_numpy(x: np.ndarray, filters: list[np.ndarray]) -> np.ndarray:
    for weight in filters:
        size = weight.shape[-1]
        padded = np.pad(x, [(0, 0)] * 2 + [(size // 2, size // 2)] * 2)
        windows = sliding_window_view(padded, (size, size), axis=(2, 3))
        x = np.einsum("nihwyx,oiyx->nohw", windows, weight).clip(min=0)
    return x


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, help="default: what the kernel draws")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/demo.png"))
    options = parser.parse_args()

    x = draw_fractal()
    if options.picture:
        photo = ImageOps.exif_transpose(Image.open(options.picture)).convert("RGB")
        x = np.asarray(photo, np.float32).transpose(2, 0, 1)[None] / 255

    filters = edge_filters()
    layers = [layer for w in filters for layer in (nn.Conv2d(w, padding="same"), nn.ReLU())]
    net = nn.Sequential(*layers)
    milliseconds = []
    for _ in range(6):
        start = time.perf_counter()
        edges = net(x)
        milliseconds.append(1000 * (time.perf_counter() - start))
    wanted = with_numpy(x, filters)
    error = np.abs(edges - wanted).max() / max(wanted.max(), np.finfo(np.float32).tiny)

    both = np.concatenate([x[0], edges[0].repeat(3, axis=0)], axis=2).transpose(1, 2, 0)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((255 * both.clip(0, 1)).round().astype(np.uint8)).save(options.output)

    print(f"Three convolutions with ReLU on a picture of {x.shape[3]}×{x.shape[2]}:\n")
    print(f"  adapter  {wgconv.tensor(x).device.name}")
    print(f"  error    {error:.1e} of the largest output, against NumPy in float64")
    print(f"  time     {min(milliseconds):.2f} ms ({milliseconds[0]:.0f} ms the first time)")
    print(f"  result   {options.output}")
    return not error <= TOLERANCE


if __name__ == "__main__":
    sys.exit(main())
