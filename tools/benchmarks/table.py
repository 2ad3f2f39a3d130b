"""Every comparison of docs/performance.md in turn, and its table and chart."""

import dataclasses
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import versus
from benchmarks.measure import spread
from benchmarks.versus import Method, Result, Work

ROWS = {
    "albert-base, length 128": Work("albert-base", 128, 2048),
    "albert-base, length 512": Work("albert-base", 512, 2048),
    "bert-base, length 128": Work("bert-base", 128, 2048),
    "BERT-base to DistilBERT": Work("distilbert", 128, 2048),
    "albert-xxlarge, length 128": Work("albert-xxlarge", 128, 512),
}


def chart(ratios: dict[str, tuple[float, float]], title: str) -> str:
    """Bars of each row's speed and memory, against a line for the peer's."""
    left, top, pitch = 210, 56, 42
    unit = 380 / max(1, *(speed for speed, _ in ratios.values()))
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
    sides = ["Drover", result.peer]
    cells = [
        name,
        " / ".join(f"{median(result.speeds[side]):.0f}" for side in sides) + f" {result.peer}",
        spread(result.speed_ratios, 2),
        " / ".join(f"{result.gigabytes[side]:.2f}" for side in sides),
        f"{result.memory_ratio:.2f}",
        f"{result.share_of_products:.0%}" if result.product_flops else "",
    ]
    return f"| {' | '.join(cells)} |"


def run(method: Method, natural: Path | None, picture: Path | None, folder: Path) -> None:
    rows = dict(ROWS)
    if natural is not None:
        rows["albert-base, natural lengths"] = Work("albert-base", 128, 2048, natural)
    results = {}
    for name, work in rows.items():
        # Three copies of the largest model do not fit in 24 GB, so there the peers take turns.
        apart = work.model == "albert-xxlarge"
        methods = (
            [dataclasses.replace(method, peers=[p]) for p in method.peers] if apart else [method]
        )
        tries = []
        for each in methods:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                tries.append(versus.measure(work, each, Path(scratch)))
            versus.report(work, each, tries[-1])
        results[name] = min(tries, key=lambda result: median(result.speed_ratios))
    print("\n".join(_line(name, result) for name, result in results.items()))
    if picture is not None:
        ratios = {name: (median(r.speed_ratios), r.memory_ratio) for name, r in results.items()}
        title = f"Drover against Transformers in {method.precision}: {versus.hardware()}"
        picture.write_text(chart(ratios, title))
