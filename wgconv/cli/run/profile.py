"""The table that `--profile` prints."""

from wgconv.cli.shapes import describe_shape
from wgconv.execution.profile import Profile
from wgconv.text import printable


def profile_table(profile: Profile) -> str:
    """A row for each layer, then one for each operator."""
    total = profile.milliseconds

    def time(milliseconds: float) -> str:
        return f"{milliseconds:10.3f} {milliseconds / (total or 1):6.1%}"

    lines = [f"{'ms':>10} {'share':>6}  {'operator':<16} {'output':<20} layer"]
    for row in profile:
        cells = f"{row.operator:<16} {describe_shape(row.shape):<20} {printable(row.name)}"
        lines.append(f"{time(row.milliseconds)}  {cells}")
    for name, totals in profile.totals().items():
        lines.append(f"{time(totals.milliseconds)}  {name:<16} total")
    return "\n".join([*lines, f"{total:10.3f} total"])
