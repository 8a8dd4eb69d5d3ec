"""The table that `--profile` prints."""

from collections.abc import Sequence

from wgconv.cli.run.arrays import describe_shape
from wgconv.execution.network import LayerTime
from wgconv.text import printable


def profile_table(rows: Sequence[LayerTime]) -> str:
    total = sum(row.milliseconds for row in rows)
    lines = [f"{'ms':>10} {'share':>6}  {'operator':<16} {'output':<20} layer"]
    for row in rows:
        share = row.milliseconds / total if total else 0
        cells = f"{row.operator:<16} {describe_shape(row.shape):<20} {printable(row.name)}"
        lines.append(f"{row.milliseconds:10.3f} {share:6.1%}  {cells}")
    return "\n".join([*lines, f"{total:10.3f} total"])
