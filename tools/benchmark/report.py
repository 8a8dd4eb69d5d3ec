"""A run's results as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tools.benchmark.ratios import PORTABLE, UNCAPTURED, Row, outcomes, rows
from tools.benchmark.sides import MODULES
from tools.benchmark.workers import Record

MICROSECONDS, MILLISECONDS = ("µs per layer", 1e6), ("ms", 1e3)
SECTIONS = {
    "seven-fp16": ("Seven networks, fp16", MILLISECONDS),
    "seven": ("Seven networks, fp32", MILLISECONDS),
    "deployed": ("Detection and embeddings, fp32", MILLISECONDS),
    "six": ("Six layers, fp32", MICROSECONDS),
    "six-fp16": ("Six layers, fp16", MICROSECONDS),
    "networks": ("Three networks, fp32", MILLISECONDS),
    "upscaler": ("Upscaler, fp16", MILLISECONDS),
    "twenty": ("Twenty other layers, fp32", MICROSECONDS),
    "lavapipe": ("On lavapipe, fp32", MILLISECONDS),
}
PEAK_NOTE = "A share of the peak counts a direct convolution's arithmetic: Winograd can pass 100%."
LARGE_LAYER_FLOPS = 2e8
MIB = 1 << 20


def report(results: Record) -> str:
    parts = [_runtimes(results), _failures(results)]
    parts += [_section(results, section) for section in SECTIONS]
    if any("Of peak" in part for part in parts):
        parts.append(PEAK_NOTE)
    parts += [_summary(results), _startup(results.get("startup", []))]
    if results["small"]:
        parts.append("The inputs were shrunk (--small), so these figures mean nothing.")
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
    others = [results["hardware"], *results.get("startup", []), *results.get("exports", [])]
    failed += [
        ("set-up", each["failure"], each.get("name")) for each in others if "failure" in each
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
    columns["To PyTorch"] = [_number(row.ratio(("pytorch",))) for row in table]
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


def _summary(results: Record) -> str:
    body = [
        [
            SECTIONS[outcome.comparison.section][0],
            " or ".join(outcome.comparison.peers),
            f"{len(outcome.ratios)} of {outcome.cases}",
            _number(outcome.mean),
            _number(min(outcome.ratios)),
        ]
        for outcome in outcomes(results)
    ]
    return _table(["Work", "Against", "Cases", "Geometric mean", "Lowest"], body)


def _startup(records: Sequence[Record]) -> str:
    body = [
        [
            record["name"],
            _number(record["cold_seconds"]),
            _number(record["warm_seconds"]),
            _number(record["peak_bytes"] / MIB),
            _number(record["needed_bytes"] / MIB),
        ]
        for record in records
        if "failure" not in record
    ]
    first = "s to the first result"
    head = ["ResNet-50", f"{first}, empty caches", "Full caches", "Device MiB", "Of which needed"]
    return _table(head, body)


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
