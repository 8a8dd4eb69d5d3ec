"""A chart of every case's speed against its section's first peers."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tools.benchmark.ratios import COMPARISONS, rows
from tools.benchmark.report import SECTIONS
from tools.benchmark.workers import Record

AHEAD, BEHIND = "#2b6cb0", "#c05621"
ROW_INCHES = 0.21


# Text stays text, and the same results give the same file.
@rc_context({"svg.fonttype": "none", "svg.hashsalt": "wgconv", "font.size": 9})
def write_chart(results: Record, path: Path) -> None:
    labels, ratios = [], {}
    for section, (title, _) in SECTIONS.items():
        peers = next(each.peers for each in COMPARISONS if each.section == section)
        if measured := [row for row in rows(results, section) if row.ratio(peers)]:
            labels.append(f"{title}, against {' or '.join(peers)}")
            ratios |= {len(labels) + i: row.ratio(peers) for i, row in enumerate(measured)}
            labels += [row.name for row in measured]

    figure = Figure(figsize=(9, 1 + ROW_INCHES * len(labels)), layout="constrained")
    axes = figure.subplots()
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios.values()]
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=3)
    axes.margins(x=0.1)
    axes.axvline(1, color="black", linewidth=0.8)
    for place, label in enumerate(axes.set_yticks(range(len(labels)), labels)):
        label.label1.set_fontweight("normal" if place in ratios else "bold")
    axes.set_ylim(len(labels), -1)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_title(results["hardware"]["adapter"])
    axes.set_xlabel("Times the speed of the peer, or of the better of two")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
