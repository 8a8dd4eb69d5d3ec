"""Maxima and averages over windows of height and width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Unpack

from wgconv.builder.builder import Builder
from wgconv.ir import Value
from wgconv.nn.arguments import Ints, integer, pair, picture, several
from wgconv.nn.layer import Apply, Layer, Options
from wgconv.ops.pool import AdaptivePool, Pool
from wgconv.ops.reduce import Reduce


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
        **options: Unpack[Options],
    ) -> None:
        kernel, step, pad = _window(kernel_size, stride, padding)
        op = Pool("max", kernel, step, pad, pad, pair("dilation", dilation), bool(ceil_mode))
        super().__init__(_pooling(op), _shown(op), options)


class AvgPool2d(Layer):
    """The stride defaults to the kernel's size."""

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **options: Unpack[Options],
    ) -> None:
        kernel, step, pad = _window(kernel_size, stride, padding)
        op = Pool("average", kernel, step, pad, pad, None, bool(ceil_mode), bool(count_include_pad))
        super().__init__(_pooling(op), _shown(op), options)


class _Adaptive(Layer):
    _kind: ClassVar[str]
    _reduction: ClassVar[str]

    def __init__(self, output_size: int | Sequence[int | None], **options: Unpack[Options]) -> None:
        wanted = [
            None if size is None else integer("output_size", size)
            for size in several("output_size", output_size, 2)
        ]
        kind, reduction = self._kind, self._reduction

        def apply(g: Builder, x: Value) -> Value:
            size = tuple(new or old for new, old in zip(wanted, picture(x)[2:], strict=True))
            op = Reduce(reduction, (2, 3)) if size == (1, 1) else AdaptivePool(kind, size)
            return g.add(op, x)

        super().__init__(apply, {"output_size": output_size}, options)


class AdaptiveAvgPool2d(_Adaptive):
    """Averages that give `output_size`, in which None keeps an axis. 1 is global pooling."""

    _kind, _reduction = "average", "mean"


class AdaptiveMaxPool2d(_Adaptive):
    """Maxima that give `output_size`, in which None keeps an axis. 1 is global pooling."""

    _kind, _reduction = "max", "max"


def _window(kernel_size: Ints, stride: Ints | None, padding: Ints) -> list[tuple[int, int]]:
    kernel, pad = pair("kernel_size", kernel_size), pair("padding", padding, least=0)
    if any(2 * p > k for p, k in zip(pad, kernel, strict=True)):
        raise ValueError(f"expected padding of at most half the kernel_size {kernel}, got {pad}")
    return [kernel, kernel if stride is None else pair("stride", stride), pad]


def _pooling(op: Pool) -> Apply:
    def apply(g: Builder, x: Value) -> Value:
        picture(x)
        return g.add(op, x)

    return apply


def _shown(op: Pool) -> dict[str, object]:
    return {"kernel_size": op.kernel, "stride": op.stride, "padding": op.before}
