"""Runs every comparison in the CPU's or GPU's speed table, and renders a table and a chart."""

import dataclasses
import os
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import gpu_rows, versus
from benchmarks.hardware import ON_GPU, device_name
from benchmarks.measure import spread
from benchmarks.versus import Method, Result
from benchmarks.work import Work, natural_work

ROWS = {
    "albert-base, length 128": Work("albert-base", 128, 2048),
    "albert-base, length 512": Work("albert-base", 512, 2048),
    "bert-base, length 128": Work("bert-base", 128, 2048),
    "BERT-base to DistilBERT": Work("distilbert", 128, 2048),
    "albert-xxlarge, length 128": Work("albert-xxlarge", 128, 512),
}


def chart(ratios: dict[str, tuple[float, float]], title: str) -> str:
    """Returns an SVG bar chart of each row's speed and memory ratios, with the peer's at 1."""
    left, top, pitch = max(210, 7 * max(map(len, ratios))), 56, 42
    unit = (590 - left) / max(1, *(speed for speed, _ in ratios.values()))
    bottom = top + pitch * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 8}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="22" font-weight="bold">{title}</text>',
        f'<path d="M{left + unit:.0f} {top - 6}V{bottom}" stroke="#444" stroke-dasharray="3"/>',
        f'<text x="{left + unit:.0f}" y="{top - 11}" text-anchor="middle">Transformers</text>',
    ]
    for row, (name, pair) in enumerate(ratios.items()):
        y = top + row * pitch
        parts.append(f'<text x="{left - 10}" y="{y + 21}" text-anchor="end">{name}</text>')
        for ratio, what, colour in zip(
            pair, ["speed", "memory"], ["#1f6fb2", "#e69f00"], strict=True
        ):
            width = round(ratio * unit)
            parts.append(f'<rect x="{left}" y="{y}" width="{width}" height="16" fill="{colour}"/>')
            parts.append(f'<text x="{left + width + 6}" y="{y + 13}">{ratio:.2f} {what}</text>')
            y += 17
    return "\n".join([*parts, "</svg>\n"])


def _line(name: str, result: Result) -> str:
    sides = ["Drover", result.peer] if result.has_peer else ["Drover"]
    speeds = " / ".join(f"{median(result.speeds[side]):.0f}" for side in sides)
    shares = [result.mfu] if result.mfu else []
    if result.gemm_flops:
        shares = [result.share_of_gemms(summary) for summary in versus.GEMM_SUMMARIES.values()]
    cells = [
        name,
        " ".join([speeds, *sides[1:], *(f"({peer} failed)" for peer in result.failures)]),
        spread(result.speed_ratios, 2) if result.has_peer else "",
        " / ".join(f"{result.gigabytes[side]:.2f}" for side in sides),
        f"{result.memory_ratio:.2f}" if result.has_peer else "",
        " / ".join(f"{share:.0%}" for share in shares),
    ]
    return f"| {' | '.join(cells)} |"


def choose_rows(natural: Path | None, mrpc: Path | None, folder: Path) -> dict[str, Work]:
    rows, tokens = dict(ROWS), 2048
    if ON_GPU:
        workloads = gpu_rows.Workloads(folder, Path(os.environ["DROVER_PREFIX"]), mrpc)
        rows = {workloads.label(row): workloads.work(row) for row in gpu_rows.ROWS.values()}
        tokens = gpu_rows.TOKENS
    if natural is not None:
        rows["albert-base, natural lengths"] = natural_work("albert-base", 128, tokens, natural)
    return rows


def _measure_row(work: Work, method: Method, folder: Path) -> Result:
    # Three copies of the largest model do not fit in 24 GB, so on a CPU Drover is compared with one
    # peer at a time.
    methods = [method]
    if work.model == "albert-xxlarge" and method.peers and not ON_GPU:
        methods = [dataclasses.replace(method, peers=[peer]) for peer in method.peers]
    tries = []
    for each in methods:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            tries.append(versus.measure(work, each, Path(scratch)))
        versus.report(work, each, tries[-1])
    compared = [result for result in tries if result.has_peer]
    worst = min(compared, key=lambda result: median(result.speed_ratios), default=tries[0])
    worst.failures = {peer: text for result in tries for peer, text in result.failures.items()}
    return worst


def run(rows: dict[str, Work], method: Method, picture: Path | None, folder: Path) -> list[Result]:
    results = {name: _measure_row(work, method, folder) for name, work in rows.items()}
    print("\n".join(_line(name, result) for name, result in results.items()))
    ratios = {n: (median(r.speed_ratios), r.memory_ratio) for n, r in results.items() if r.has_peer}
    if picture is not None and ratios:
        title = f"Drover against Transformers in {method.precision}: {device_name()}"
        picture.write_text(chart(ratios, title))
    return list(results.values())
