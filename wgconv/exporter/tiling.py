"""The plans with which the player covers a picture of any size, and its rule for that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from wgconv.errors import ModelError
from wgconv.execution.network import Network
from wgconv.execution.ports import Port
from wgconv.exporter.borders import with_borders
from wgconv.exporter.graphs import shape_sets, static_graph
from wgconv.exporter.growth import GraphAt, Growth, Sides, find_growth
from wgconv.exporter.halos import exact_periods
from wgconv.exporter.pictures import picture_axes
from wgconv.ir import Graph, Shape, UnsupportedError
from wgconv.passes import optimize
from wgconv.rounding import ceil_div
from wgconv.text import printable

_USUAL_SIDE = 256
# Unless its size is given, a tile is at least so many times what its halos take of it.
_TILE_PER_HALOS = 3
_LEAST_PADDED_SIDE = 32


@dataclass(frozen=True)
class TiledPlans:
    graphs: list[Graph]
    """The tile's, then those of any further shapes."""

    padded: list[Graph]
    """For pictures that do not fill a tile, from the smallest."""

    description: dict[str, Any]
    """The Tiling of static/wgconv.d.ts."""


def plan_tiles(network: Network, shapes: Any) -> TiledPlans:
    """Raises ModelError if the network's tiles would not add up to its result."""
    try:
        return _plan(network, shapes)
    except UnsupportedError as error:
        message = f"{network._name} cannot be tiled: {error}. Export it for fixed shapes instead"
        raise ModelError(printable(message)) from None


def _plan(network: Network, shapes: Any) -> TiledPlans:
    if (len(network.inputs), len(network.outputs)) != (1, 1):
        counts = f"it has {len(network.inputs)} inputs and {len(network.outputs)} outputs"
        raise UnsupportedError(f"{counts}, and tiles need one of each (outputs= picks one)")
    (port,) = network.inputs
    given = [one[port.name] for one in shape_sets([Port(port.name)], shapes)] if shapes else []
    shape = given[0] if given else _usual_shape(port)
    axes = picture_axes(shape)
    if axes is None:
        raise UnsupportedError(f"its input's shape {shape} is not that of one picture")

    @cache
    def graph_at(sides: Sides) -> Graph:
        sizes = dict(zip(axes, sides, strict=False))
        resized = tuple(sizes.get(axis, size) for axis, size in enumerate(shape))
        return optimize(static_graph(network, {port.name: resized}))

    sides = shape[axes[0]], shape[axes[1]]
    growth = find_growth(graph_at, sides)
    _check_result(graph_at(sides), growth, last=axes[2] > axes[0])
    exact = exact_periods(graph_at, growth, sides)
    halos = max(n // growth.period - (r.stop - r.start) for n, r in zip(sides, exact, strict=True))
    if not given:
        more = max(_TILE_PER_HALOS * halos - sides[0] // growth.period, 0)
        sides, exact = growth.longer(sides, more), [range(r.start, r.stop + more) for r in exact]
    elif not all(exact):
        least = [
            n + (1 + r.start - r.stop) * growth.period for n, r in zip(sides, exact, strict=True)
        ]
        raise ValueError(
            f"tiles of {sides[0]}×{sides[1]} are all halo for this model: give a shape of at least "
            f"{least[0]}×{least[1]}, or none for a size that suits it"
        )
    further = [static_graph(network, {port.name: one}) for one in given[1:]]
    return _described(graph_at, growth, sides, exact, halos, further)


def _usual_shape(port: Port) -> Shape:
    """The declared shape, with a usual size for each that is open, and for the sides."""
    declared = port.shape or (None,) * 4
    is_last = declared[-1] in (1, 3, 4) and declared[-3:][0] not in (1, 3, 4)
    channels = declared[-1] if is_last else declared[-3:][0]
    count = channels if isinstance(channels, int) else 3
    picture = (_USUAL_SIDE, _USUAL_SIDE, count) if is_last else (count, _USUAL_SIDE, _USUAL_SIDE)
    return (1,) * (len(declared) - 3) + picture


def _check_result(graph: Graph, growth: Growth, last: bool) -> None:
    (result,) = graph.outputs.values()
    axes = tuple(stretch.axis for stretch in growth.of(graph).get(result, ()))
    if axes != (picture_axes(result.shape, last) or ())[:2] or not axes:
        raise UnsupportedError(f"its result of shape {result.shape} is no picture like its input")


def _described(
    graph_at: GraphAt,
    growth: Growth,
    sides: Sides,
    exact: Sequence[range],
    halos: int,
    further: list[Graph],
) -> TiledPlans:
    tile = graph_at(sides)
    # A mirror image needs room for all of it. Other borders go on as they began.
    room = max(halos, 1) if any(node.op.border() == "reflect" for node in tile.nodes) else 1
    padded = _padded_graphs(graph_at, growth, sides, room)
    stretches = growth.of(tile)
    (result,) = tile.outputs.values()
    axes = []
    for side, (_, step) in enumerate(stretches[result]):
        # Every tensor must keep a row and a column.
        fewer = min(ceil_div(v.shape[s[side].axis], s[side].step) - 1 for v, s in stretches.items())
        shortest = sides[side] - (fewer if padded else 0) * growth.period
        axes.append(
            {
                "period": growth.period,
                "step": step,
                "exact": (exact[side].start * step, exact[side].stop * step),
                "least": max(shortest - growth.period + 1, 1),
            }
        )
    plans = [
        {"plan": number, "sides": most, "room": room}
        for number, most in enumerate(padded, 1 + len(further))
    ]
    return TiledPlans([tile, *further], list(padded.values()), {"axes": axes, "padded": plans})


def _padded_graphs(graph_at: GraphAt, growth: Growth, tile: Sides, room: int) -> dict[Sides, Graph]:
    """By the largest picture that each takes: a quarter and a half of a tile's side, and a tile."""
    periods = min(tile) // growth.period
    smaller = (growth.longer(tile, periods // share - periods) for share in (4, 2))
    graphs = {}
    for sides in [*(one for one in smaller if min(one) >= _LEAST_PADDED_SIDE), tile]:
        try:
            graph = with_borders(graph_at(growth.longer(sides, room)), growth, room)
        except ValueError:
            if sides == tile:
                raise
            continue  # Layers without padding leave nothing of so small a picture.
        if graph is None:
            return {}
        graphs[sides] = graph
    return graphs
