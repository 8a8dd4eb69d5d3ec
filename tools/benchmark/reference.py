"""What a description computes, in float64 NumPy."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from tools.benchmark.model import Layer, Model

CEILINGS = {"relu": np.inf, "relu6": 6}


def evaluate(model: Model, x: np.ndarray) -> np.ndarray:
    """The model's output for `x`, whose height and width need not be those described."""
    values = {model.input: x.astype(np.float64)}
    for layer in model.layers[1:]:
        y = _apply(layer, *(values[source] for source in layer.inputs))
        values[layer] = y.clip(0, CEILINGS[layer.activation]) if layer.activation else y
    return values[model.output]


def relative_error(got: np.ndarray, wanted: np.ndarray) -> float:
    """The largest difference as a share of the largest value; infinite where there is a NaN."""
    error = np.abs(got.reshape(wanted.shape) - wanted).max() / np.abs(wanted).max()
    return float(error) if np.isfinite(error) else np.inf


def _apply(layer: Layer, x: np.ndarray, other: np.ndarray | None = None) -> np.ndarray:
    scale = layer.stride
    match layer.kind:
        case "conv":
            return _conv(layer, x)
        case "deconv":
            return _deconv(layer, x)
        case "linear":
            return x.reshape(len(x), -1) @ layer.weight.T + layer.bias
        case "prelu":
            return np.where(x > 0, x, x * layer.weight[:, None, None])
        case "max_pool":
            return np.max([tap for _, _, tap in _taps(layer, x, -np.inf)], axis=0)
        case "average":
            return x.mean((2, 3), keepdims=True)
        case "add":
            return x + other
        case "maximum":
            return np.maximum(x, other)
        case "pixel_shuffle":
            n, _, h, w = x.shape
            blocks = x.reshape(n, -1, scale, scale, h, w)
            return blocks.transpose(0, 1, 4, 2, 5, 3).reshape(n, -1, h * scale, w * scale)
        case "upsample":
            return x.repeat(scale, 2).repeat(scale, 3)
    raise ValueError(f"no reference for {layer.kind}")


def _taps(layer: Layer, x: np.ndarray, fill: float) -> Iterator[tuple[int, int, np.ndarray]]:
    """For each place in the window, the input element that every output sees there."""
    h, w = x.shape[2:]
    x = np.pad(x, [(0, 0)] * 2 + [(layer.padding, layer.padding)] * 2, constant_values=fill)
    for i, j in product(range(layer.kernel), repeat=2):
        top, left = i * layer.dilation, j * layer.dilation
        yield i, j, x[..., top : top + h : layer.stride, left : left + w : layer.stride]


def _conv(layer: Layer, x: np.ndarray) -> np.ndarray:
    weight, bias = layer.folded()
    grouped = weight.reshape(layer.groups, -1, *weight.shape[1:])
    y = 0
    for i, j, tap in _taps(layer, x, 0):
        n, _, h, w = tap.shape
        y += grouped[..., i, j].astype(np.float64) @ tap.reshape(n, layer.groups, -1, h * w)
    return y.reshape(n, -1, h, w) + (0 if bias is None else bias[:, None, None])


def _deconv(layer: Layer, x: np.ndarray) -> np.ndarray:
    n, _, h, w = x.shape
    kernel, stride, cut = layer.kernel, layer.stride, layer.padding
    y = np.zeros((n, layer.shape[1], h * stride + kernel, w * stride + kernel))
    for i, j in product(range(kernel), repeat=2):
        term = np.einsum("nchw,cd->ndhw", x, layer.weight[..., i, j], optimize=True)
        y[..., i : i + h * stride : stride, j : j + w * stride : stride] += term
    return y[..., cut : cut + h * stride, cut : cut + w * stride] + layer.bias[:, None, None]
