"""`export`: from a network to a folder that a web server can serve."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from wgconv.errors import ModelError
from wgconv.execution.network import PRECISIONS, Network
from wgconv.exporter import pictures, tasks
from wgconv.exporter.folder import ExportFolder
from wgconv.exporter.graphs import InputShapes, load_for_export, shape_sets, static_graph
from wgconv.exporter.pictures import Json
from wgconv.exporter.program import ProgramWriter
from wgconv.exporter.tiling import plan_tiles
from wgconv.exporter.variants import VARIANTS, WrittenProgram, distinct
from wgconv.exporter.weights import WeightPacker
from wgconv.frontends.loading import ModelSource
from wgconv.ir import Graph
from wgconv.version import __version__


def export(
    model: Network | ModelSource,
    folder: str | os.PathLike[str],
    shapes: InputShapes | Sequence[InputShapes] | None = None,
    *,
    tiled: bool = False,
    precision: str | None = None,
    outputs: Sequence[str] | None = None,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    bgr: bool = False,
    labels: Sequence[str] | None = None,
) -> Path:
    """Write a model for the browser, with its player and a page. It needs no GPU.

    model      a loaded model, an `nn` network, or what `load` takes
    shapes     the inputs' shapes by name, or one shape for all that are open; or a list of those
    tiled      take pictures of any size, in tiles of the first shape
    precision  "fp16" halves the weights; by default that of the network
    outputs    as for `load`
    mean, std  a picture's values, from 0 to 1, become (value - mean) / std
    bgr        the model takes blue first
    labels     the names of its classes, for the page

    Gives the path of model.json. Raises ModelError if sizes or branches depend on the data.
    """
    if not isinstance(model, Network):
        model = load_for_export(model, outputs, shapes)
    elif outputs is not None:
        raise TypeError("outputs is for a model's file: this network is loaded, so give it to load")
    precision = precision or model.precision
    if precision not in PRECISIONS:
        raise ValueError(f"expected a precision among {PRECISIONS}, got {precision!r}")
    colours = pictures.Normalization.of(mean, std, bgr)

    if tiled:
        tiles = plan_tiles(model, shapes)
        graphs, padded, tiling = tiles.graphs, tiles.padded, tiles.description
    else:
        graphs = [static_graph(model, one) for one in shape_sets(model.inputs, shapes)]
        padded, tiling = [], None
    ports = pictures.describe_ports(graphs, colours)
    task = tasks.task(*ports, labels)

    with ExportFolder(Path(folder)) as target:
        weights = WeightPacker(target)
        programs = _programs(graphs + padded, tiled, precision, weights, *ports)
        manifest = {
            "generator": f"wgconv {__version__}",
            "name": model._name,
            "precision": precision,
            "inputs": ports[0],
            "outputs": ports[1],
            "task": task,
            "labels": None if labels is None else [str(label) for label in labels],
            "tiling": tiling,
            "weights": weights.finish(),
            "variants": [
                {**needs, **target.add(needs["name"], ".json", text)} for needs, text in programs
            ],
        }
        return target.commit(manifest)


def _programs(
    graphs: Sequence[Graph],
    tiled: bool,
    precision: str,
    weights: WeightPacker,
    inputs: Sequence[Json],
    outputs: Sequence[Json],
) -> list[WrittenProgram]:
    """One for each variant that differs from the next."""
    written = {}
    # Those in float16 go first, so that the others find their weights.
    for variant in sorted(VARIANTS[precision], key=lambda variant: not variant.half):
        writer = ProgramWriter(variant, precision == "fp16", weights, inputs, outputs)
        for graph in graphs:
            writer.add_plan(graph, is_tile=tiled)
        written[variant.name] = writer.finish()
    programs = distinct([written[variant.name] for variant in VARIANTS[precision]])
    last, _ = programs[-1]
    if needs := [*last["features"], *last["limits"]]:
        raise ModelError(f"the model's kernels need more than WebGPU's defaults: {needs}")
    return programs
