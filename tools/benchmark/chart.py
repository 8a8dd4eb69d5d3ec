"""A chart of every case's speed against the better portable peer."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tools.benchmark.ratios import PORTABLE, rows
from tools.benchmark.report import SECTIONS
from tools.benchmark.workers import Record

AHEAD, BEHIND = "#2b6cb0", "#c05621"
ROW_INCHES = 0.21


# Text stays text, and the same results give the same file.
@rc_context({"svg.fonttype": "none", "svg.hashsalt": "wgconv", "font.size": 9})
def write_chart(results: Record, path: Path) -> None:
    labels, ratios = [], {}
    for section, (title, _) in SECTIONS.items():
        if measured := [row for row in rows(results, section) if row.ratio(PORTABLE)]:
            labels.append(title)
            ratios |= {len(labels) + i: row.ratio(PORTABLE) for i, row in enumerate(measured)}
            labels += [row.name for row in measured]

    figure = Figure(figsize=(9, 1 + ROW_INCHES * len(labels)), layout="constrained")
    axes = figure.subplots()
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios.values()]
    bars = axes.barh(list(ratios), list(ratios.values()), color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0})
    axes.axvline(1, color="black", linewidth=0.8)
    for place, label in enumerate(axes.set_yticks(range(len(labels)), labels)):
        label.label1.set_fontweight("normal" if place in ratios else "bold")
    axes.set_ylim(len(labels), -1)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_title(results["hardware"]["adapter"])
    axes.set_xlabel("Times the speed of the better of ncnn Vulkan and onnxruntime WebGPU")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
