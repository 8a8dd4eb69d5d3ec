"""A classifier's scores as its top classes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wgconv.cli.shapes import describe_shapes
from wgconv.execution.network import Port
from wgconv.ir import Array, Shape
from wgconv.text import printable

_QUANTIZED = ("uint8", "int8")
"""Wider integers are no scores, but the classes themselves."""


@dataclass(frozen=True)
class ClassScore:
    index: int
    label: str | None
    score: float


@dataclass(frozen=True)
class Prediction:
    """The top classes of one picture, of one frame of it, or of one item of an array's batch."""

    file: str
    item: int
    classes: tuple[ClassScore, ...]

    def __str__(self) -> str:
        lines = [printable(self.file) + (f" [{self.item}]" if self.item else "")]
        for entry in self.classes:
            label = printable(entry.label or "")
            lines.append(f"{entry.score:9.2%} {entry.index:5}  {label}".rstrip())
        return "\n".join(lines)


def scores_output(outputs: Sequence[Port], shapes: Mapping[str, Shape]) -> str:
    """The name of the first output that is a row of scores for each item."""
    for port in outputs:
        shape = shapes[port.name]
        holds_scores = port.dtype.kind == "f" or port.dtype.name in _QUANTIZED
        if holds_scores and shape and 0 not in shape and sum(size > 1 for size in shape[1:]) <= 1:
            return port.name
    raise ValueError(
        f"the model gives {describe_shapes(shapes)} and no scores of classes: "
        "name a picture, a .npy or .npz file, or a folder with -o"
    )


def score_rows(scores: Array) -> Array:
    """An output as (items, classes)."""
    return scores.reshape(len(scores) if scores.ndim > 1 else 1, -1)


def top_classes(scores: Array, top: int, labels: Sequence[str] | None) -> tuple[ClassScore, ...]:
    if labels is not None and len(labels) != len(scores):
        raise ValueError(f"the model has {len(scores)} classes, and --labels names {len(labels)}")
    probabilities = _probabilities(scores)
    best = np.argsort(-scores.astype(np.float64), kind="stable")[:top].tolist()
    return tuple(
        ClassScore(index, labels[index] if labels else None, float(f"{probabilities[index]:.6g}"))
        for index in best
    )


def _probabilities(scores: Array) -> Array:
    """Scores from 0 to 1 are probabilities already, as are bytes. Others are logits."""
    values = scores.astype(np.float64)
    if scores.dtype.name in _QUANTIZED:
        return np.asarray((values - np.iinfo(scores.dtype).min) / 255)
    if values.min() >= 0 and values.max() <= 1:
        return values
    if len(values) == 1:  # The logit of one class against the rest.
        return np.asarray((1 + np.tanh(values / 2)) / 2)
    powers = np.exp(values - values.max())
    return np.asarray(powers / powers.sum())


def read_labels(path: Path) -> tuple[str, ...]:
    """The names of the classes: one on each line, or in JSON a list or a table by index."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            return _json_labels(json.loads(text))
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not text in UTF-8") from None
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{path}: expected a JSON list of names, or names by index") from None
    return tuple(line.strip() for line in text.strip().split("\n"))


def _json_labels(document: object) -> tuple[str, ...]:
    if isinstance(document, dict):
        table = document.get("id2label", document)  # as in a config.json of Hugging Face
        document = [table[str(index)] for index in range(len(table))]
    if not isinstance(document, list):
        raise TypeError
    # Keras's imagenet_class_index.json has [WordNet id, name].
    return tuple(str(name[-1] if isinstance(name, list) else name) for name in document)
