"""ONNX operators on signals and their frames. The windows come from ONNX's own functions."""

import numpy as np
from onnx import TensorProto

from wgconv.builder import Builder, axis_of
from wgconv.builder.folding import check_size, fold
from wgconv.builder.signal import col2im, stft
from wgconv.builder.windows import Window
from wgconv.frontends.onnx.logic import cast
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import FLOAT, Array, Value
from wgconv.ops.fourier import Dft


def _dft(since: int, default_axis: int) -> None:
    @operator("DFT", since=since)
    def dft(
        g: Builder,
        x: Value,
        dft_length: int | None = None,
        axis: int = default_axis,
        *,
        inverse: bool = False,
        onesided: bool = False,
    ) -> Value:
        axis = axis_of(x, axis)
        if dft_length is None:
            dft_length = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
        return g.add(Dft(axis, dft_length, inverse, onesided), x)


_dft(17, 1)
_dft(20, -2)


@operator("STFT")
def stft_(
    g: Builder,
    signal: Value,
    frame_step: int,
    window: Value | None = None,
    frame_length: int | None = None,
    *,
    onesided: bool = True,
) -> Value:
    # PyTorch leaves out the axis of parts for a real signal.
    signal = g.unsqueeze(signal, [-1]) if len(signal.shape) == 2 else signal
    if frame_length is None:
        frame_length = window.size if window else signal.shape[axis_of(signal, -2)]
    return stft(g, signal, frame_length, frame_step, window, onesided)


@operator("MelWeightMatrix")
def mel_weight_matrix(
    g: Builder,
    num_mel_bins: int,
    dft_length: int,
    sample_rate: int,
    lower_edge_hertz: float,
    upper_edge_hertz: float,
    *,
    output_datatype: int = TensorProto.FLOAT,
) -> Value:
    check_size((dft_length // 2 + 1, num_mel_bins))
    edges = (lower_edge_hertz, upper_edge_hertz)
    if sample_rate < 1 or not 0 <= lower_edge_hertz <= upper_edge_hertz:
        raise ValueError(f"there is no band {edges} at a sample rate of {sample_rate}")
    filters = fold(_mel_filters, num_mel_bins, dft_length, sample_rate, edges)
    return cast(g, filters, to=output_datatype)


def _mel_filters(count: int, length: int, rate: int, edges: tuple[float, float]) -> Array:
    """Triangles whose corners are whole bins. As ONNX has it, the last ends short of the edge."""
    low, high = np.log1p(np.divide(edges, 700))
    hertz = 700 * np.expm1(np.linspace(low, high, count + 2, endpoint=False))
    corners = (length + 1) * hertz // rate
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    slopes = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return np.where(bins == peak, 1, slopes.clip(0, 1)).astype(FLOAT)


@operator("Col2Im")
def col2im_(
    g: Builder,
    columns: Value,
    image_shape: Ints,
    block_shape: Ints,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    if len(image_shape) != len(block_shape):
        raise ValueError(f"blocks of {block_shape} do not suit images of {image_shape}")
    return col2im(g, columns, image_shape, Window.of(block_shape, strides, dilations, pads))
