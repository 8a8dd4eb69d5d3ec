"""Predictions as one CSV or JSON Lines file."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wgconv.cli.files import write_together
from wgconv.cli.run.classes import ClassScore, Prediction

TABLE_SUFFIXES = (".csv", ".jsonl")

_NOT_TEXT = re.compile(
    r"\s*[=+\-@]|[\t\r\n']|[\d\s.,:/%eE+\-]*\d[\d\s.,:/%eE+\-]*$|(?i:true|false)$"
)
"""What a spreadsheet would take for a formula, a number, a date or a truth value."""

_RANK_COLUMNS = ("class", "label", "score")


def is_table_name(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def write_table(target: Path, predictions: Sequence[Prediction]) -> None:
    if target.suffix.lower() == ".csv":
        # Excel reads UTF-8 only after a byte order mark. A file's name may be any bytes.
        data = _csv(predictions).encode("utf-8-sig", "surrogateescape")
    else:
        data = "".join(json.dumps(_record(item)) + "\n" for item in predictions).encode()
    write_together({target: data})


def read_table(path: Path) -> list[Prediction]:
    """The predictions that `write_table` wrote."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            if path.suffix.lower() == ".csv":
                return [_from_row(row) for row in csv.DictReader(file) if any(row.values())]
            return [_from_record(json.loads(line)) for line in file if line.strip()]
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error):
        raise ValueError(f"{path}: it is no table that wgconv wrote, so it cannot grow") from None


def _record(prediction: Prediction) -> dict[str, Any]:
    top = [{"class": c.index, "label": c.label, "score": c.score} for c in prediction.classes]
    return {"file": prediction.file, "item": prediction.item, "top": top}


def _from_record(record: Any) -> Prediction:
    classes = tuple(ClassScore(c["class"], c["label"], c["score"]) for c in record["top"])
    return Prediction(record["file"], record["item"], classes)


def _columns(rank: int) -> list[str]:
    return [name if rank == 1 else f"{name}_{rank}" for name in _RANK_COLUMNS]


def _csv(predictions: Sequence[Prediction]) -> str:
    ranks = max((len(prediction.classes) for prediction in predictions), default=1)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file", "item", *(n for rank in range(ranks) for n in _columns(rank + 1))])
    for prediction in predictions:
        row: list[object] = [_as_text(prediction.file), prediction.item]
        for entry in prediction.classes:
            row += [entry.index, _as_text(entry.label or ""), entry.score]
        writer.writerow(row)
    return text.getvalue()


def _from_row(row: dict[str, str]) -> Prediction:
    classes: list[ClassScore] = []
    while row.get((columns := _columns(len(classes) + 1))[0]):
        index, label, score = (row[name] for name in columns)
        classes.append(ClassScore(int(index), label.removeprefix("'") or None, float(score)))
    return Prediction(row["file"].removeprefix("'"), int(row["item"]), tuple(classes))


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
