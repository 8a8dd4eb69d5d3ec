"""`AdapterInfo`: what an engine knows of a GPU before a device is opened on it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_KINDS = {"DiscreteGPU": "discrete GPU", "IntegratedGPU": "integrated GPU", "CPU": "CPU"}


class MatrixShape(NamedTuple):
    """A product that subgroup matrices can make: m × k times k × n, added to m × n."""

    m: int
    n: int
    k: int
    operand: str
    """The type of the factors: "f16", "f32", "i8", "u8", "i32" or "u32"."""
    result: str


@dataclass(frozen=True)
class AdapterInfo:
    """A GPU, or a driver that stands in for one, as one engine sees it."""

    name: str
    kind: str
    """One of "discrete GPU", "integrated GPU", "CPU" and "other"."""
    backend: str
    driver: str
    vendor_id: int
    """The vendor's PCI id, such as 0x10DE for NVIDIA."""
    engine: str
    limits: Mapping[str, int] = field(compare=False, repr=False)
    features: frozenset[str] = field(compare=False, repr=False)
    _native: Any = field(compare=False, repr=False)
    index: int = -1
    """Its place in `adapters()`, which tells identical cards apart; -1 if it was adopted."""
    matrix_shapes: tuple[MatrixShape, ...] = field(default=(), repr=False)
    """What its tensor cores can do. Only Dawn reaches them."""
    subgroup_sizes: tuple[int, int] | None = field(default=None, repr=False)
    """The smallest and the largest. Only Dawn tells."""
    uuid: str | None = field(default=None, repr=False)
    """Vulkan's and CUDA's id of the card, in hexadecimal. Only Dawn tells."""

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}) via {self.backend}"

    @property
    def max_loop_iterations(self) -> int | None:
        """Iterations, counted across nested loops, after which the driver ends them in silence."""
        # Mesa 22.3 does, and 26.2 does not. Those between are assumed to.
        mesa = re.search(r"Mesa (\d+)\.(\d+)", self.driver)
        old = mesa is not None and (int(mesa[1]), int(mesa[2])) < (26, 2)
        return 65535 if old and "llvmpipe" in self.name else None


def describe(adapter: Any, engine: str, features: frozenset[str]) -> AdapterInfo:
    """From a GPUAdapter of wgpu-py or of wgpudawn, which have the same attributes."""
    info = adapter.info
    return AdapterInfo(
        name=info["device"],
        kind=_KINDS.get(info["adapter_type"], "other"),
        backend=info["backend_type"],
        driver=info["description"],
        vendor_id=info["vendor_id"],
        engine=engine,
        limits=adapter.limits,
        features=features,
        _native=adapter,
    )
