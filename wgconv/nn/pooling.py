"""Maxima and averages over windows of height and width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Unpack

from wgconv.builder import Builder
from wgconv.builder.windows import Window, adaptive_pool, pool
from wgconv.ir import Value
from wgconv.nn.arguments import Ints, integer, pair, picture, several
from wgconv.nn.layer import Apply, Layer, LayerOptions


class MaxPool2d(Layer):
    """The stride defaults to the kernel's size."""

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        *,
        ceil_mode: bool = False,
        **options: Unpack[LayerOptions],
    ) -> None:
        window = _window(kernel_size, stride, padding, dilation)
        super().__init__(_pooling("max", window, ceil_mode), _shown(window), options)


class AvgPool2d(Layer):
    """The stride defaults to the kernel's size."""

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **options: Unpack[LayerOptions],
    ) -> None:
        window = _window(kernel_size, stride, padding)
        apply = _pooling("average", window, ceil_mode, count_include_pad)
        super().__init__(apply, _shown(window), options)


class _Adaptive(Layer):
    _kind: ClassVar[str]

    def __init__(
        self, output_size: int | Sequence[int | None], **options: Unpack[LayerOptions]
    ) -> None:
        wanted = [
            None if size is None else integer("output_size", size)
            for size in several("output_size", output_size, 2)
        ]
        kind = self._kind

        def apply(g: Builder, x: Value) -> Value:
            size = tuple(new or old for new, old in zip(wanted, picture(x)[2:], strict=True))
            return adaptive_pool(g, x, kind, size)

        super().__init__(apply, {"output_size": output_size}, options)


class AdaptiveAvgPool2d(_Adaptive):
    """Averages that give `output_size`, in which None keeps an axis. 1 is global pooling."""

    _kind = "average"


class AdaptiveMaxPool2d(_Adaptive):
    """Maxima that give `output_size`, in which None keeps an axis. 1 is global pooling."""

    _kind = "max"


def _window(kernel_size: Ints, stride: Ints | None, padding: Ints, dilation: Ints = 1) -> Window:
    kernel, pad = pair("kernel_size", kernel_size), pair("padding", padding, least=0)
    if any(2 * p > k for p, k in zip(pad, kernel, strict=True)):
        raise ValueError(f"expected padding of at most half the kernel_size {kernel}, got {pad}")
    step = kernel if stride is None else pair("stride", stride)
    return Window(kernel, step, pair("dilation", dilation), pad, pad)


def _pooling(kind: str, window: Window, ceil_mode: bool, count_padding: bool = False) -> Apply:
    def apply(g: Builder, x: Value) -> Value:
        picture(x)
        return pool(
            g, x, kind, window, ceil_mode=bool(ceil_mode), count_padding=bool(count_padding)
        )

    return apply


def _shown(window: Window) -> dict[str, object]:
    return {"kernel_size": window.kernel, "stride": window.stride, "padding": window.before}
