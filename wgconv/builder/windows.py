"""The geometry of a window that slides over the last axes of a tensor, and pooling with one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from wgconv.builder.builder import Builder
from wgconv.ir import Shape, UnsupportedError, Value
from wgconv.ops.pool import AdaptivePool, Pool


@dataclass(frozen=True)
class Window:
    """A kernel's size, steps and padding, each with one number for each spatial axis.

    A transposed convolution crops its padding from the result, and grows where that is negative.
    """

    kernel: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape

    def __post_init__(self) -> None:
        others = (self.stride, self.dilation, self.before, self.after)
        if any(len(each) != self.rank for each in others):
            raise UnsupportedError(
                f"its strides, dilations or pads do not suit the kernel {self.kernel}"
            )
        if min((*self.kernel, *self.stride, *self.dilation), default=0) < 1:
            raise UnsupportedError("its kernel sizes, strides and dilations should be positive")

    @staticmethod
    def of(kernel: Shape, stride: Shape = (), dilation: Shape = (), pads: Shape = ()) -> Window:
        """`pads` are those before each axis, then those after. Empty means the default."""
        rank = len(kernel)
        ones, pads = (1,) * rank, pads or (0,) * 2 * rank
        return Window(kernel, stride or ones, dilation or ones, pads[:rank], pads[rank:])

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def extent(self) -> Shape:
        """The positions from its first tap to its last."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def spatial_sizes(self, x: Value) -> Shape:
        """The sizes of `x` after its batch and its channels."""
        if len(x.shape) != self.rank + 2:
            raise ValueError(
                f"expected {self.rank + 2} axes for the kernel {self.kernel}, got {x.shape}"
            )
        return x.shape[2:]

    def travel(self, sizes: Shape) -> Shape:
        """How far it can move within the padded input. Negative where it does not fit."""
        axes = zip(sizes, self.before, self.after, self.extent, strict=True)
        return tuple(before + size + after - extent for size, before, after, extent in axes)

    def output_sizes(self, sizes: Shape) -> Shape:
        axes = zip(self.travel(sizes), self.stride, strict=True)
        return tuple(travel // stride + 1 for travel, stride in axes)

    def transposed_sizes(self, sizes: Shape) -> Shape:
        """The sizes that a transposed convolution gives."""
        axes = zip(sizes, self.stride, self.extent, self.before, self.after, strict=True)
        return tuple((n - 1) * s + extent - before - after for n, s, extent, before, after in axes)

    def as_row(self) -> Window:
        """With one more axis in front, along which it is one element wide."""
        pads = (0, *self.before, 0, *self.after)
        return Window.of((1, *self.kernel), (1, *self.stride), (1, *self.dilation), pads)

    def unpadded(self) -> Window:
        return Window.of(self.kernel, self.stride, self.dilation)

    def same_padded(self, sizes: Shape, more_after: bool = True) -> Window:
        """Padded to give ceil(size / stride) results. An odd total has more on one side."""
        axes = zip(sizes, self.stride, self.extent, strict=True)
        totals = (max(0, (size - 1) // s * s + extent - size) for size, s, extent in axes)
        return self._sharing(totals, more_after)

    def extended(self, extra: Sequence[int]) -> Window:
        """With more padding at the end of each axis."""
        return replace(self, after=tuple(a + e for a, e in zip(self.after, extra, strict=True)))

    def with_output_padding(self, extra: Sequence[int]) -> Window:
        """For a transposed convolution that gives more results at the end of each axis."""
        return self.extended([-count for count in extra])

    def cropped_to(self, sizes: Shape, wanted: Sequence[int], more_after: bool) -> Window:
        """For a transposed convolution that gives `wanted`. What is lacking is added at the end."""
        excess = [n - w for n, w in zip(self.transposed_sizes(sizes), wanted, strict=True)]
        shares = self._sharing((max(count, 0) for count in excess), more_after)
        before = tuple(a + b for a, b in zip(self.before, shares.before, strict=True))
        rest = [count - share for count, share in zip(excess, shares.before, strict=True)]
        return replace(self, before=before).extended(rest)

    def _sharing(self, totals: Iterable[int], more_after: bool) -> Window:
        less, more = zip(*((total // 2, total - total // 2) for total in totals), strict=True)
        before, after = (less, more) if more_after else (more, less)
        return replace(self, before=before, after=after)


def pool(
    g: Builder,
    x: Value,
    kind: str,
    window: Window,
    *,
    ceil_mode: bool = False,
    count_padding: bool = False,
    fill: float | None = None,
    truncates: bool = False,
) -> Value:
    """Pooling of the kind "max", "average" or "sum". The options are those of the operator."""
    geometry = (window.kernel, window.stride, window.before, window.after, window.dilation)
    return g.add(Pool(kind, *geometry, ceil_mode, count_padding, fill, truncates), x)


def global_pool(g: Builder, x: Value, kind: str) -> Value:
    """Pooling over all axes after the channels, each of which keeps a size of 1."""
    return g.reduce("max" if kind == "max" else "mean", x, range(2, len(x.shape)))


def adaptive_pool(g: Builder, x: Value, kind: str, sizes: Shape) -> Value:
    """Pooling to the given sizes of all axes after the channels."""
    return global_pool(g, x, kind) if set(sizes) == {1} else g.add(AdaptivePool(kind, sizes), x)
