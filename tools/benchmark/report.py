"""A run's results as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from tools.benchmark.ratios import PORTABLE, UNCAPTURED, Row, outcomes, rows
from tools.benchmark.sides import MODULES
from tools.benchmark.workers import Record

MICROSECONDS, MILLISECONDS = ("µs per layer", 1e6), ("ms", 1e3)
SECTIONS = {
    "six": ("Six layers, fp32", MICROSECONDS),
    "six-fp16": ("Six layers, fp16", MICROSECONDS),
    "networks": ("Networks, fp32", MILLISECONDS),
    "upscaler": ("Upscaler, fp16", MILLISECONDS),
    "twenty": ("Twenty other layers, fp32", MICROSECONDS),
    "lavapipe": ("On lavapipe, fp32", MILLISECONDS),
}
PEAK_NOTE = "A share of the peak counts a direct convolution's arithmetic: Winograd can pass 100%."
LARGE_LAYER_FLOPS = 2e8
COLD_GOAL, WARM_GOAL, MEMORY_GOAL = 5.0, 2.0, 1.5
MIB = 1 << 20


def report(results: Record) -> str:
    parts = [_runtimes(results), _failures(results)]
    parts += [_section(results, section) for section in SECTIONS]
    if any("Of peak" in part for part in parts):
        parts.append(PEAK_NOTE)
    parts += [_goals(results), _startup(results.get("startup", {}))]
    if results["small"]:
        parts.append(
            "The inputs were shrunk (--small), so these figures and verdicts mean nothing."
        )
    return "\n\n".join(part for part in parts if part)


def _runtimes(results: Record) -> str:
    hardware = results["hardware"]
    lines = [f"Adapter: {hardware['identity']}", f"Host: {results['host']}"]
    if hardware.get("clock_held"):
        lines.append("An idle CUDA context kept the GPU from its idle clock, for all sides")
    if "peak_flops" in hardware:
        lines.append(
            f"Peak: {_number(hardware['peak_flops'] / 1e12)} TFLOP/s of fp32 multiply-adds"
        )
    lines += dict.fromkeys(
        f"{m['side']}: {m['runtime']}" for _, m in _measurements(results) if "runtime" in m
    )
    return "\n".join(f"- {line}" for line in lines)


def _failures(results: Record) -> str:
    failed = [
        (m["side"], m["failure"].splitlines()[0][:160], _where(case, m))
        for case, m in _measurements(results)
        if "failure" in m
    ]
    failed += [
        ("wgconv", results[part]["failure"], part)
        for part in ("hardware", "startup")
        if "failure" in results.get(part, {})
    ]
    counts = Counter(failure[:2] for failure in failed)
    example = {(side, why): where for side, why, where in failed}
    return "\n".join(
        f"- Failed: {side}, {count} × such as {example[side, why]}: {why}"
        for (side, why), count in counts.items()
    )


def _where(case: Record, measurement: Record) -> str:
    where = f"{case['name']} [{measurement['setting']}]"
    if "seconds" not in measurement:
        return where
    milliseconds = _number(measurement["seconds"], 1e3)
    return f"{where} ({milliseconds} ms, error {measurement['error']:.1e})"


def _measurements(results: Record) -> Iterator[tuple[Record, Record]]:
    return ((case, m) for case in results["cases"] for m in case["measurements"])


def _section(results: Record, section: str) -> str:
    title, (unit, scale) = SECTIONS[section]
    table = rows(results, section)
    peak = results["hardware"].get("peak_flops") if section != "lavapipe" else None
    columns = {f"{title} ({unit})": [row.name for row in table]}
    for side in [*MODULES, UNCAPTURED]:
        columns[side] = [_number(row.seconds(side), scale) for row in table]
    columns["Ratio"] = [_number(row.ratio(PORTABLE)) for row in table]
    columns["To cuDNN"] = [_number(row.ratio(("cudnn",))) for row in table]
    columns["Of peak"] = [_share(row, peak) for row in table]
    columns["Error"] = [
        f"{row.best['wgconv']['error']:.0e}" if "wgconv" in row.best else "" for row in table
    ]
    columns = {head: cells for head, cells in columns.items() if any(cells)}
    return _table(list(columns), list(zip(*columns.values(), strict=True))) if columns else ""


def _share(row: Row, peak: float | None) -> str:
    seconds = row.seconds("wgconv")
    if not peak or not seconds or row.flops < LARGE_LAYER_FLOPS:
        return ""
    return f"{row.flops / seconds / peak:.0%}"


def _goals(results: Record) -> str:
    body = [
        [
            o.goal.title,
            "better of " + " and ".join(o.goal.peers) if o.goal.peers[1:] else o.goal.peers[0],
            _number(o.mean),
            _number(min(o.ratios)),
            f"{o.goal.mean}, none under {o.goal.lowest}" if o.goal.lowest else str(o.goal.mean),
            o.verdict,
            _number(geometric_mean(o.uncaptured_ratios)) if o.uncaptured_ratios else "",
        ]
        for o in outcomes(results)
    ]
    head = ["Work", "Against", "Geometric mean", "Lowest", "Goal", "", "Without graph capture"]
    return _table(head, body)


def _startup(startup: Record) -> str:
    if "peak_bytes" not in startup:
        return ""
    weights, live, peak = (startup[f"{part}_bytes"] / MIB for part in ("weight", "live", "peak"))
    memory = (
        f"Device memory ({peak:.0f} MiB) over weights ({weights:.0f}) and activations ({live:.0f})"
    )
    figures = [
        ("Seconds to the first result, empty caches", startup["cold_seconds"], COLD_GOAL),
        ("Seconds to the first result, full caches", startup["warm_seconds"], WARM_GOAL),
        (memory, peak / (weights + live), MEMORY_GOAL),
    ]
    body = [
        [title, _number(value), f"under {goal}", "met" if value < goal else "short"]
        for title, value, goal in figures
    ]
    return _table(["ResNet-50", "Measured", "Goal", ""], body)


def _number(value: float | None, scale: float = 1.0) -> str:
    """Three significant digits, and no exponent."""
    if value is None:
        return ""
    value *= scale
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def _table(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    if not body:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(head, *body, strict=True)]
    lines = [head, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
